import { runError } from '../../config/diagnostics.ts';
import type { Schema } from '../../config/schema.ts';
import { originOf } from '../../partitions/batch/batch.ts';
import { isNullAt, numberAt } from '../../partitions/batch/cells.ts';
import { showKey } from '../../partitions/batch/show-key.ts';
import { defineOperator } from '../contract/operator.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { defineStep, type StepFor } from './step.ts';

const refuseSeconds = defineOperator<{ schema: Schema; key: number[]; name: string }>(
  'refuse second rows',
  ({ schema, key, name }) => {
    let before = -1;
    return {
      push(batch) {
        for (let row = 0; row < batch.count; before = originOf(batch, row++)) {
          if (numberAt(batch.columns[schema.length - 1], row) === 0) continue;
          if (key.some((index) => isNullAt(batch.columns[index], row))) continue;
          throw runError(`${name} has the key ${showKey(batch, row, schema, key)} twice`, {
            origins: [originOf(batch, row), before],
            hint: 'To choose one, put a dedupe before this stage.',
          });
        }
      },
    };
  },
);

export const requireUniqueStep: StepFor<NodeKinds['requireUnique']> = ({ key, name }, [{ schema }]) =>
  defineStep({
    role: 'sink',
    operator: refuseSeconds,
    label: `check that ${name} has no key twice`,
    uses: [...key, schema.length - 1],
    config: () => ({ schema, key, name }),
  });

const refuseRows = defineOperator<NodeKinds['refuse']>('refuse rows', ({ message, hint, whereNull }) => ({
  push(batch) {
    for (let row = 0; row < batch.count; row++) {
      if (whereNull?.some((column) => isNullAt(batch.columns[column], row)) ?? true)
        throw runError(message, { origins: [originOf(batch, row)], hint });
    }
  },
}));

export const refuseStep: StepFor<NodeKinds['refuse']> = ({ message, hint, whereNull }) =>
  defineStep({
    role: 'sink',
    operator: refuseRows,
    label: whereNull ? 'check that rejected rows have keys' : 'check that no row was rejected',
    uses: whereNull,
    config: () => ({ message, hint, whereNull }),
  });

const discard = defineOperator<null>('discard', () => ({ push: () => undefined }));

export const discardStep: StepFor = () =>
  defineStep({
    role: 'sink',
    operator: discard,
    label: 'keep nothing',
    ignoresOrdinals: true,
    config: () => null,
  });
