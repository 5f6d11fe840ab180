import type { Schema } from '../../config/schema.ts';
import { type Column, newColumn } from '../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../partitions/batch/cells.ts';
import { type Key, KeyEncoder } from '../../partitions/batch/key-encoder.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { kernels } from '../../partitions/kernels/kernels.ts';
import { Region } from '../../partitions/kernels/region.ts';
import { defineOperator } from '../contract/operator.ts';
import { showColumns } from '../logical/columns.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { carryingState, defineStep, type StepFor } from './step.ts';

/** Returns a function that tells whether a key differs from the one that it was last given. */
export function keyChangeTest(): (keys: Column, row: number) => boolean {
  const last = new Region();
  let lastEnd = last.address;
  return (keys, row) => {
    const [start, end] = [startAt(keys, row), endAt(keys, row)];
    if (kernels.compareBytes(start, end, last.address, lastEnd) === 0) return false;
    lastEnd = kernels.copyBytes(last.reserve(end - start), start, end - start);
    return true;
  };
}

const keyChangeOperator = defineOperator<{ schema: Schema; key: Key }>(
  'mark key changes',
  ({ schema, key }, _, [output]) => {
    const [encoder, changes, marks] = [new KeyEncoder(schema, key), keyChangeTest(), newColumn()];
    return {
      push(batch) {
        const keys = encoder.encode(batch);
        for (let row = 0; row < batch.count; row++) f64[(marks >> 3) + row] = Number(changes(keys, row));
        output.push({ ...batch, columns: [...batch.columns, marks] });
      },
    };
  },
);

export const markKeyChangesStep: StepFor<NodeKinds['markKeyChanges']> = ({ key }, [{ schema }]) =>
  defineStep({
    ...carryingState('all'),
    role: 'operator',
    operator: keyChangeOperator,
    label: `mark where ${showColumns(schema, key.columns)} changes`,
    uses: key.columns,
    config: () => ({ schema, key }),
  });
