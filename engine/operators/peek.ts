import type { Schema } from '../../config/schema.ts';
import { showKey } from '../../partitions/batch/show-key.ts';
import { defineOperator } from '../contract/operator.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { defineStep, type StepFor } from './step.ts';

const peekSink = defineOperator<{ schema: Schema; columns: number[] }, never, string[]>(
  'show rows',
  ({ schema, columns }) => {
    const lines: string[] = [];
    return {
      push(batch) {
        for (let row = 0; row < batch.count; row++) lines.push(showKey(batch, row, schema, columns));
      },
      end: () => lines,
    };
  },
);

export const peekStep: StepFor<NodeKinds['peek']> = ({ columns, rows }, [{ schema }], run) => {
  let left = rows;
  return defineStep({
    role: 'sink',
    operator: peekSink,
    label: 'show the rows',
    uses: columns,
    config: () => ({ schema, columns }),
    finish(results) {
      const lines = results.flat().slice(0, left);
      left -= lines.length;
      run.show(lines);
    },
  });
};
