// Rejects the values that a table's columns would cut or round.
import type { DataType } from '../../../../config/data-type.ts';
import { showValue } from '../../../../config/diagnostics.ts';
import type { Schema } from '../../../../config/schema.ts';
import { type Column, Gatherer } from '../../../../partitions/batch/batch.ts';
import { cellText, endAt, isNullAt, numberAt, startAt } from '../../../../partitions/batch/cells.ts';
import { u8 } from '../../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { remainder } from '../../../../partitions/values/exact.ts';
import { defineOperator } from '../../../contract/operator.ts';
import type { RejectPolicy } from '../../../logical/rules.ts';
import { Rejects } from '../../../operators/rejects.ts';
import { type Capacity, lossOf } from '../driver/capacity.ts';

export interface Limited {
  index: number;
  name: string;
  capacity: Capacity;
}

const [POINT, ZERO, NINE] = Buffer.from('.09');

/** False where a time surely has no more digits after its point. */
function mayBeFiner(column: Column, row: number, { kind }: DataType, digits: number): boolean {
  if (kind === 'time' || kind === 'timestamp')
    return remainder(numberAt(column, row), 10 ** (6 - digits)) !== 0;
  if (kind !== 'text') return true;
  for (let at = startAt(column, row), last = endAt(column, row) - digits - 1; at < last; at++)
    if (u8[at] === POINT && u8[at + digits + 1] >= ZERO && u8[at + digits + 1] <= NINE) return true;
  return false;
}

export const capacityOperator = defineOperator<{ schema: Schema; limited: Limited[]; policy: RejectPolicy }>(
  'check capacities',
  ({ schema, limited, policy }, task, [output, rejected]) => {
    const [rejects, gatherer] = [new Rejects(policy, task, rejected), new Gatherer()];
    return {
      push(batch) {
        for (const { index, name, capacity } of limited) {
          const [column, { type }] = [batch.columns[index], schema[index]];
          for (let row = 0; row < batch.count; row++) {
            if (isNullAt(column, row)) continue;
            // Times are common, so nearly all pass with no string made of them.
            if (capacity.kind === 'seconds' && !mayBeFiner(column, row, type, capacity.digits)) continue;
            if (
              'most' in capacity &&
              type.kind === 'text' &&
              endAt(column, row) - startAt(column, row) <= capacity.most
            )
              continue;
            const text = cellText(column, row, type)!;
            const loss = lossOf(capacity, text);
            if (loss) rejects.add(row, name, new BadValue(`${showValue(text)} ${loss}`));
          }
        }
        const good = gatherer.filter(batch, (row) => !rejects.has(row));
        rejects.flush(batch);
        output.push(good);
      },
    };
  },
);
