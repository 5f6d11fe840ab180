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
import { callsOf, constant, type Expression, rewritten } from './expression.ts';
import { knownText } from './formats.ts';
import { NEXT_KEY } from './functions/planned.ts';
import { loadFunctions } from './loading.ts';
import { space } from './text-space.ts';

const NO_NAMES = { find: () => undefined, names: () => [] };
const ALONE = { partition: 0, partitions: 1, lasting: (_, build) => build() } as Task;

/** Gives the id for the nth call of KeyMgtGetNextValue in an expression. */
type NextKey = (domain: string, number: number) => Promise<string>;

async function withKeys(expression: Expression, nextKey: NextKey): Promise<Expression> {
  const argumentsOf = (call: Expression): string[] =>
    'args' in call ? call.args.map((own) => knownText(own)!) : [];
  const ids = new Map<string, string>();
  for (const [domain, call] of callsOf(expression, NEXT_KEY).map(argumentsOf))
    if (!ids.has(call)) ids.set(call, await nextKey(domain, ids.size));
  return rewritten(expression, (node) =>
    node.kind === 'call' && node.name === NEXT_KEY && !node.module
      ? constant(ids.get(argumentsOf(node)[1])!, node.type)
      : undefined,
  );
}

/** As text, where null is empty. A test gives 0, 1 or nothing. */
export async function evaluate(
  surroundings: Surroundings & { nextKey: NextKey },
  text: string,
  setting: Path,
  isTest = false,
): Promise<string> {
  const checker = new Checker(surroundings);
  const checked = asText(
    isTest
      ? checker.call('Not', checker.call('Not', checker.checkCondition(text, setting, NO_NAMES)))
      : checker.check(text, setting, NO_NAMES),
  );
  const expression = await withKeys(checked, surroundings.nextKey);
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
