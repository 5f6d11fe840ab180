// Finds the changes that were rejected after they had been sent: by where their rows came from, or else by their keys.
import { indexOfColumn } from '../../../config/schema.ts';
import { originOf } from '../../../partitions/batch/batch.ts';
import { batchFormatter } from '../../../partitions/batch/column-text.ts';
import { looseKeyAt } from '../../../partitions/batch/loose-key.ts';
import { batchesOf, type OpenDataset, openDatasetFiles } from '../../../partitions/dataset/open-dataset.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { withScope } from '../../../partitions/kernels/heap.ts';
import type { RejectedRow } from '../../contract/night.ts';
import type { Changes } from '../../contract/provenance.ts';
import { derivedShape, type Link } from '../../logical/link.ts';
import type { Io } from '../io.ts';
import { hasNoRows, readKept } from './kept-rows.ts';
import { keepKeys } from './rejected-changes.ts';

/** The loose keys of the rejected rows. Undefined if any of them is none of the rows that were sent. */
function keysOf(sent: OpenDataset, key: number[], rejected: RejectedRow[]): number[] | undefined {
  const { schema, segments, nodes } = sent.descriptor;
  const bases = new Map(segments[0].origins.map(({ name, base }) => [checksumOf(name), base]));
  const originIn = ([file, offset]: RejectedRow): number => (bases.get(file!) ?? NaN) + offset;
  const [origins, named] = [new Set(rejected.map(originIn)), new Set(rejected.map(([, , own]) => own))];
  const [keyAt, found] = [new Map<number, number>(), new Set<number | null>()];
  const asText = batchFormatter(schema, key);
  for (const partition of nodes.keys()) {
    for (const batch of batchesOf(sent, partition, key)) {
      const { columns } = asText(batch);
      for (let row = 0; row < batch.count; row++) {
        const own = looseKeyAt(columns, row);
        if (origins.has(originOf(batch, row))) keyAt.set(originOf(batch, row), own);
        if (named.has(own)) found.add(own);
      }
    }
  }
  const keys = rejected.map((row) => keyAt.get(originIn(row)) ?? (found.has(row[2]) ? row[2]! : NaN));
  return keys.includes(NaN) ? undefined : keys;
}

/** Those of the rows at `path` that any job rejected. Where some cannot be named, all of them. */
export async function rejectedAmong(
  io: Io,
  path: string,
  { log, attempt, key }: Omit<Changes, 'delivered'>,
): Promise<Link | undefined> {
  const note = (io.job.night ?? io.job.look?.ledger)?.recall('rejected', log);
  const lists = note?.attempt === attempt ? [...Object.values(note.byStage), ...note.earlier] : [];
  if (lists.every((rows) => rows !== true && rows.length === 0)) return undefined;
  const all = await readKept(io, path);
  if (hasNoRows(io, all)) return undefined;
  const { schema } = all;
  const columns = key.map((name) => indexOfColumn(schema, name));
  let keys: number[] | undefined;
  if (!lists.includes(true) && !columns.includes(-1)) {
    const sent = await openDatasetFiles(path);
    io.onEnd(() => sent.close());
    keys = withScope(() => keysOf(sent, columns, (lists as RejectedRow[][]).flat()));
  }
  if (!keys) {
    io.job.tell(
      "all of the last night's changes go out again, because rows were rejected whose keys are not known",
    );
    return all;
  }
  return io.custom(
    [all],
    {
      role: 'operator',
      operator: keepKeys,
      label: 'keep the changes that were rejected',
      uses: columns,
      config: () => ({ schema, key: columns, keys }),
    },
    [derivedShape(all)],
  ).links[0];
}
