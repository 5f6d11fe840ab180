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

const rankSource = defineOperator<{ inputs: InputConfig[] }, Bucket>('rank', ({ inputs }, task, [output]) => {
  const [unpacker, ranks, changes] = [new RowUnpacker(inputs[0].shape), newColumn(), keyChangeTest()];
  return {
    read: bucketReader(task, inputs, [], ([rows]) => {
      const sorter = new Sorter(task);
      rows.read((addresses, count) => sorter.addPacked(addresses, count));
      let next = 0;
      sorter.drain((addresses, count) => {
        const keys = unpacker.keysOf(addresses, count);
        for (let row = 0; row < count; row++) {
          if (changes(keys, row)) next = 0;
          f64[(ranks >> 3) + row] = next++;
        }
        const batch = unpacker.unpack(addresses, count);
        output.push({ ...batch, columns: [...batch.columns, ranks] });
      });
    }),
  };
});

export const rankStep: StepFor<NodeKinds['rank']> = ({ key }, inputs, run) => {
  const buckets = bucketsOf(run, inputs, [key]);
  return defineStep({
    role: 'source',
    operator: rankSource,
    label: `number the rows of each ${showColumns(inputs[0].schema, key.columns)}`,
    needs: [{ byKey: key }],
    gives: SCATTERED,
    config: () => ({ inputs: buckets.inputs() }),
    splits: buckets.splits,
  });
};
