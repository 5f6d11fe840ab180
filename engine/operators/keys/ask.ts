// Keys are made in three phases. Each row asks its shard for an id; each shard answers in key order, in one
// transaction; and the rows are replayed past the answers.
import { STRING } from '../../../config/data-type.ts';
import type { Schema } from '../../../config/schema.ts';
import { newColumn, newPlaces, setPlace } from '../../../partitions/batch/batch.ts';
import { i32 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { defineOperator } from '../../contract/operator.ts';
import { columnsOf } from '../../expression/expression.ts';
import type { KeyRequest } from '../../logical/rules.ts';
import { defineStep, type StepFor } from '../step.ts';
import { NaturalKeys } from './natural-keys.ts';

/** A question is an encoded natural key alone. Its ordinal is its split, and its branch is its row there. */
export const QUESTION: Schema = [{ name: 'shard', type: STRING, nullable: false }];

const askOperator = defineOperator<{ schema: Schema; request: KeyRequest }, never, number[]>(
  'ask for keys',
  ({ schema, request }, task, [output]) => {
    const naturalKeys = new NaturalKeys(task, schema, request);
    const [chosen, places] = [newColumn(), newPlaces()];
    const splits: number[] = [];
    let seen = 0;
    return {
      begin(split) {
        splits.push(split);
        seen = 0;
      },
      push(batch) {
        naturalKeys.evaluate(batch, () => undefined);
        const keys = naturalKeys.encode();
        const [{ rows, count }, split] = [naturalKeys, splits.at(-1)!];
        const isWhole = count === batch.count;
        if (!isWhole) kernels.gatherColumn(keys, rows, count, chosen);
        for (let index = 0; index < count; index++)
          setPlace(places, index, split, seen + i32[(rows >> 2) + index], 0);
        output.push({ count, columns: [isWhole ? keys : chosen], places });
        seen += batch.count;
      },
      end: () => splits,
    };
  },
);

export const askKeysStep: StepFor<{ request: KeyRequest }> = ({ request }, [{ schema }]) =>
  defineStep({
    role: 'operator',
    operator: askOperator,
    label: `ask for ${request.name}`,
    uses: request.parts.flatMap(columnsOf),
    config: () => ({ schema, request }),
  });
