// Makes what is known of each row's place into columns, so that a combination can choose rows by it.
import type { Schema } from '../../config/schema.ts';
import { BRANCH, newColumn, NULLS, ORDINAL, placeAt } from '../../partitions/batch/batch.ts';
import { type Key, KeyEncoder } from '../../partitions/batch/key-encoder.ts';
import { f64, u8 } from '../../partitions/kernels/heap.ts';
import { FLAGS_AT } from '../../partitions/kernels/layout.ts';
import { defineOperator } from '../contract/operator.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { defineStep, type StepFor } from './step.ts';

/** The result lists the task's splits. */
const placeOperator = defineOperator<{ schema: Schema; ranking?: Key }, never, number[]>(
  'places',
  ({ schema, ranking }, _, [output]) => {
    const encoder = ranking && new KeyEncoder(schema, ranking);
    const [ordinals, branches, splitNumbers, numbers] = [newColumn(), newColumn(), newColumn(), newColumn()];
    const splits: number[] = [];
    let seen = 0;
    return {
      begin(split) {
        splits.push(split);
        f64.fill(split, splitNumbers >> 3, (splitNumbers + FLAGS_AT) >> 3);
        seen = 0;
      },
      push(batch) {
        for (let row = 0; row < batch.count; row++) {
          f64[(ordinals >> 3) + row] = f64[placeAt(batch.places, row) + ORDINAL];
          f64[(branches >> 3) + row] = f64[placeAt(batch.places, row) + BRANCH];
          f64[(numbers >> 3) + row] = seen++;
        }
        const ranks = encoder?.encode(batch) ?? NULLS;
        if (encoder) u8.fill(0, ranks + FLAGS_AT, ranks + FLAGS_AT + batch.count);
        output.push({
          ...batch,
          columns: [...batch.columns, ranks, ordinals, branches, splitNumbers, numbers],
        });
      },
      end: () => splits,
    };
  },
);

export const placesStep: StepFor<NodeKinds['places']> = ({ ranking }, [{ schema }]) =>
  defineStep({
    role: 'operator',
    operator: placeOperator,
    label: "note each row's place",
    uses: ranking?.columns,
    config: () => ({ schema, ranking }),
  });
