import { holdsBytes } from '../../../config/data-type.ts';
import { allColumns, type Schema } from '../../../config/schema.ts';
import { newColumn } from '../../../partitions/batch/batch.ts';
import { heapView, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Link } from '../../logical/link.ts';
import type { Io } from '../io.ts';

/** The same for the same rows in any order. */
export interface RowDigest {
  rows: number;
  digest: string;
}

type Sums = [rows: number, low: number, high: number];

const digestSink = defineOperator<{ schema: Schema }, never, Sums>('digest rows', ({ schema }) => {
  const digests = newColumn();
  let [rows, low, high] = [0, 0, 0];
  return {
    push({ columns, count }) {
      u8.fill(0, digests, digests + 8 * count);
      schema.forEach(({ type }, index) =>
        kernels.digestCells(columns[index], holdsBytes(type), count, digests),
      );
      for (let at = digests; at < digests + 8 * count; at += 8) {
        low = (low + heapView.getInt32(at, true)) | 0;
        high = (high + heapView.getInt32(at + 4, true)) | 0;
      }
      rows += count;
    },
    end: () => [rows, low, high],
  };
});

export function planRowDigest(io: Io, input: Link): { links: Link[]; result(): RowDigest } {
  const { links, results } = io.custom([input], {
    role: 'sink',
    operator: digestSink,
    label: 'digest the rows',
    ignoresOrdinals: true,
    uses: allColumns(input.schema),
    config: () => ({ schema: input.schema }),
  });
  const sum = (index: number): number => results.reduce((total, sums) => total + sums[index], 0);
  const word = (index: number): string => (sum(index) >>> 0).toString(16).padStart(8, '0');
  return { links, result: () => ({ rows: sum(0), digest: word(2) + word(1) }) };
}
