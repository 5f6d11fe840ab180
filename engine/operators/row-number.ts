import { newColumn } from '../../partitions/batch/batch.ts';
import { RowUnpacker } from '../../partitions/exchange/packed-rows.ts';
import { Sorter } from '../../partitions/exchange/sorter.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { defineOperator } from '../contract/operator.ts';
import { showColumns } from '../logical/columns.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { type Bucket, bucketReader, bucketsOf, type InputConfig } from './buckets.ts';
import { keyChangeTest } from './key-change.ts';
import { defineStep, SCATTERED, type StepFor } from './step.ts';

const numberSource = defineOperator<{ inputs: InputConfig[] }, Bucket>(
  'row number',
  ({ inputs }, task, [output]) => {
    const [unpacker, numbers, changes] = [new RowUnpacker(inputs[0].shape), newColumn(), keyChangeTest()];
    return {
      read: bucketReader(task, inputs, { inputs: [] }, ([rows]) => {
        const sorter = new Sorter(task);
        rows.read((addresses, count) => sorter.addPacked(addresses, count));
        let next = 0;
        sorter.drain((addresses, count) => {
          const keys = unpacker.keysOf(addresses, count);
          for (let row = 0; row < count; row++) {
            if (changes(keys, row)) next = 0;
            f64[(numbers >> 3) + row] = next++;
          }
          const batch = unpacker.unpack(addresses, count);
          output.push({ ...batch, columns: [...batch.columns, numbers] });
        });
      }),
    };
  },
);

export const rowNumberStep: StepFor<NodeKinds['rowNumber']> = ({ key }, inputs, run) => {
  const buckets = bucketsOf(run, inputs, [key]);
  return defineStep({
    role: 'source',
    operator: numberSource,
    label: `number the rows of each ${showColumns(inputs[0].schema, key.columns)}`,
    needs: [{ byKey: key }],
    gives: SCATTERED,
    config: () => ({ inputs: buckets.inputs() }),
    splits: buckets.splits,
  });
};
