// The value of an expression that reads no row, as sequences have them.
import { STRING } from '../../config/data-type.ts';
import { runError } from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import { ALL_ROWS, newBatch } from '../../partitions/batch/batch.ts';
import { cellText } from '../../partitions/batch/cells.ts';
import type { Refuse } from '../../partitions/batch/column-text.ts';
import { Arena } from '../../partitions/kernels/arena.ts';
import { withScope } from '../../partitions/kernels/heap.ts';
import type { Task } from '../contract/operator.ts';
import { Checker, type Surroundings } from './checker.ts';
import { asText } from './coercion.ts';
import { derivation, newFrame } from './derivation.ts';
import { loadFunctions } from './loading.ts';
import { space } from './text-space.ts';

const NO_NAMES = { find: () => undefined, names: () => [] };
const ALONE = { partition: 0, partitions: 1, lasting: (_, build) => build() } as Task;

/** As text, where null is empty. A test gives 0, 1 or nothing. */
export async function evaluate(
  surroundings: Surroundings,
  text: string,
  setting: Path,
  isTest = false,
): Promise<string> {
  const checker = new Checker(surroundings);
  const expression = asText(
    isTest
      ? checker.call('Not', checker.call('Not', checker.checkCondition(text, setting, NO_NAMES)))
      : checker.check(text, setting, NO_NAMES),
  );
  await loadFunctions([...surroundings.job.loads]);
  return withScope(() => {
    space.arena = new Arena();
    const fail: Refuse = (_, { reason }) => {
      throw runError(reason, { at: surroundings.position(setting) });
    };
    const derive = derivation(ALONE, [], expression);
    const column = derive({ ...newBatch(0), count: 1 }, ALL_ROWS, 1, newFrame(ALONE), fail);
    return cellText(column, 0, STRING) ?? '';
  });
}
