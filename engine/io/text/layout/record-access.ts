import type { Schema } from '../../../../config/schema.ts';
import type { Split } from '../../../contract/operator.ts';
import type { DigestRequest } from '../../../operators/scan.ts';
import type { InputFile } from '../../files/input-file.ts';
import { FileRecords } from '../../files/record-access.ts';
import type { Io } from '../../io.ts';
import { laidOutDigests } from './digests.ts';
import type { RecordRange } from './framer.ts';
import { fieldsOfColumns, type Layout, positionsOf } from './layout.ts';
import { hasTables } from './walker.ts';

/** For fixed records whose fields never move. */
export function laidOutAccess(
  io: Io,
  layout: Layout,
  schema: Schema,
  inputs: InputFile[],
  splits: () => Split<RecordRange>[],
): FileRecords<RecordRange> | undefined {
  const [positions, own] = [positionsOf(layout), fieldsOfColumns(layout)];
  if (layout.framing !== 'fixed' || !positions || layout.intact || hasTables(layout.shape)) return undefined;
  const spansOf = (columns: number[]): number[][] =>
    columns.map((column) => [
      positions[own[column]],
      positions[own[column]] + layout.fields[own[column]].width!,
    ]);
  const meaningOf = ({ columns }: Pick<DigestRequest, 'columns'>): string =>
    JSON.stringify(
      columns.map((column) => ({ ...layout.fields[own[column]], name: '', position: 0, skip: 0 })),
    );
  return new FileRecords(io, {
    schema,
    inputs,
    splits,
    meaningOf,
    layoutOf: ({ columns }) => JSON.stringify(spansOf(columns)),
    digesting: (key) => ({ operator: laidOutDigests, config: () => ({ layout, schema, key }) }),
    piecesOf(_, { columns, inRanges }) {
      if (!inRanges) return spansOf(columns).flat();
      const edges = spansOf(columns)
        .sort(([a], [b]) => a - b)
        .flat();
      return edges.filter((edge, at) => edge !== edges[at + (at % 2 === 0 ? -1 : 1)]);
    },
    factsOf: (_, key) => [layout.length, layout.terminator, spansOf(key.columns), meaningOf(key)],
  });
}
