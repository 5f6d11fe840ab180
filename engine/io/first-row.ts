import type { Schema } from '../../config/schema.ts';
import { originOf } from '../../partitions/batch/batch.ts';
import { cellText } from '../../partitions/batch/cells.ts';
import { defineOperator } from '../contract/operator.ts';
import type { Link } from '../logical/link.ts';
import type { Io } from './io.ts';

export interface FirstRow {
  cells: (string | null)[];
  origin: number;
}

const firstRowSink = defineOperator<{ schema: Schema; columns: number[] }, never, FirstRow | undefined>(
  'first row',
  ({ schema, columns }) => {
    let first: FirstRow | undefined;
    return {
      push(batch) {
        for (let row = 0; row < batch.count; row++) {
          const origin = originOf(batch, row);
          if (first && first.origin <= origin) continue;
          const cells = columns.map((index) => cellText(batch.columns[index], row, schema[index].type));
          first = { cells, origin };
        }
      },
      end: () => first,
    };
  },
);

/** Once the rows have flowed, it gives some cells of the one that came first in its source. */
export function planFirstRow(io: Io, link: Link, columns: number[]): () => FirstRow | undefined {
  const { results } = io.custom([link], {
    role: 'sink',
    operator: firstRowSink,
    label: 'note the first row',
    ignoresOrdinals: true,
    uses: columns,
    config: () => ({ schema: link.schema, columns }),
  });
  return () => results.filter((row) => row !== undefined).sort((a, b) => a.origin - b.origin)[0];
}
