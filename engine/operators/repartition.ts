// The partitioning that a job asks for by name.
import { newColumn } from '../../partitions/batch/batch.ts';
import { chunksOf } from '../../partitions/exchange/buckets.ts';
import { type RowShape, RowUnpacker } from '../../partitions/exchange/packed-rows.ts';
import { bytesOf, type Chunk, readRows } from '../../partitions/exchange/run-file.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { defineOperator } from '../contract/operator.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { blocksOf } from './exchange.ts';
import { carriedBy, defineStep, type StepFor } from './step.ts';

export const chunkSource = defineOperator<{ shape: RowShape }, Chunk[]>(
  'read chunks',
  ({ shape }, task, [output]) => {
    const unpacker = new RowUnpacker(shape);
    return {
      read: (chunks) =>
        readRows(task, chunks, (addresses, count) => output.push(unpacker.unpack(addresses, count))),
    };
  },
);

const partitionOperator = defineOperator<null>('mark partitions', (_, { partition }, [output]) => {
  const column = newColumn();
  return {
    push(batch) {
      f64.fill(partition, column >> 3, (column >> 3) + batch.count);
      output.push({ ...batch, columns: [...batch.columns, column] });
    },
  };
});

export const repartitionStep: StepFor<NodeKinds['repartition']> = ({ method, key }, [input], run) => {
  const count = run.nodes.length;
  return defineStep({
    role: 'source',
    operator: chunkSource,
    label: `read ${method} partitions`,
    needs: [{ order: true, exchange: { method: method === 'entire' ? 'single' : method, key, count } }],
    gives: {
      ordered: method === 'single' || count === 1,
      partitioning: { method, key: key.columns, count, isExplicit: true },
    },
    config: () => ({ shape: carriedBy(input) }),
    splits: () =>
      run.nodes.map((_, partition) => {
        const data = chunksOf(blocksOf(input), method === 'entire' ? 0 : partition);
        return { data, partition, bytes: bytesOf(data) };
      }),
  });
};

/** Adds a column with the number of the partition that each row is in. */
export const markPartitionsStep: StepFor = () =>
  defineStep({
    role: 'operator',
    operator: partitionOperator,
    label: "note each row's partition",
    grouping: 'partition',
    config: () => null,
  });
