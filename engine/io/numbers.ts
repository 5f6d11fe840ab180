// The source of the `generate` stage.
import { INT64 } from '../../config/data-type.ts';
import { newBatch, setPlace } from '../../partitions/batch/batch.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { defineOperator } from '../contract/operator.ts';
import type { Link } from '../logical/link.ts';
import type { Io } from './io.ts';

const SPLIT_ROWS_MIN = 64 * 1024;
const SPLITS_MAX = 1024;
const GUESSED_CELL_BYTES = 16;

const countSource = defineOperator<{ originBase: number }, { first: number; end: number }>(
  'count up',
  ({ originBase }, task, [output]) => {
    const { columns, places } = newBatch(1);
    return {
      read({ first, end }) {
        for (let start = first; start < end; start += task.batchRows) {
          const count = Math.min(task.batchRows, end - start);
          for (let row = 0; row < count; row++) {
            f64[(columns[0] >> 3) + row] = start + row + 1;
            setPlace(places, row, start + row, 0, originBase + start + row);
          }
          output.push({ count, columns, places });
        }
      },
    };
  },
);

/** The numbers from 1, for rows of which so many columns will be made. */
export function scanNumbers(io: Io, rows: number, width: number): Link {
  const schema = [{ name: '@INROWNUM', type: INT64, nullable: false }];
  const splitRows = io.job.tuning.splitBytes ?? Math.max(SPLIT_ROWS_MIN, Math.ceil(rows / SPLITS_MAX));
  const originBase = io.addOrigin({ name: `${io.name}'s rows`, size: rows });
  return io.scan({
    operator: countSource,
    label: 'number the rows',
    outputs: [{ schema, span: rows, bytes: () => GUESSED_CELL_BYTES * rows }],
    config: () => ({ originBase }),
    splits: () =>
      Array.from({ length: Math.ceil(rows / splitRows) }, (_, index) => {
        const data = { first: index * splitRows, end: Math.min(rows, (index + 1) * splitRows) };
        return { data, bytes: GUESSED_CELL_BYTES * width * (data.end - data.first) };
      }),
  })[0];
}
