// The functions that a window's expressions may call.
import { showType } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import type { Call } from '../../expression/checker.ts';
import { typeOfChoice } from '../../expression/coercion.ts';
import type { Expression } from '../../expression/expression.ts';
import { unmasked } from '../../logical/derive.ts';
import { measureNamed, ONE, type States } from '../../logical/measures.ts';
import type { Frame, Ranking } from '../../logical/rules.ts';
import type { Windowing } from '../../logical/window.ts';

type Planning = (args: Expression[]) => Expression;

const RANKINGS = new Map<string, Ranking>([
  ['row_number', 'number'],
  ['rank', 'rank'],
  ['dense_rank', 'denseRank'],
]);
const DIRECTIONS = new Map([
  ['lag', -1],
  ['lead', 1],
]);

function rowCount(name: string, given: Expression): number {
  const text = given.kind === 'constant' ? (given.text ?? '') : '';
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw jobError(`the second argument of ${name} must be a constant whole number, 0 or more`);
}

function requireSuitableDefault(name: string, value: Expression, otherwise: Expression): void {
  try {
    typeOfChoice(value, otherwise);
  } catch {
    throw jobError(
      `the default of ${name} is ${showType(otherwise.type)}, but its value is ${showType(value.type)}`,
    );
  }
}

/** `otherwise` is for a row that the group lacks, and not for a null in one that it has. */
function shifted(
  windowing: Windowing,
  call: Call,
  value: Expression,
  offset: number,
  otherwise?: Expression,
): Expression {
  if (offset === 0) return unmasked(value, call);
  const other = windowing.shifted(value, offset);
  if (!otherwise) return other;
  const isLacking = call('IsNull', value.nullable ? windowing.shifted(ONE, offset) : other);
  return { ...call('If', isLacking, otherwise, other), nullable: value.nullable || otherwise.nullable };
}

function statesOver(frame: Frame, windowing: Windowing, call: Call): States {
  return {
    state(way, value) {
      if (way === 'distinct')
        throw jobError('a window cannot count distinct values', {
          hint: 'Count them in an aggregate, and join that.',
        });
      if (way === 'last' && frame !== 'whole') return unmasked(value, call);
      if (typeof frame !== 'number') return windowing.folded(way, value, frame);
      if (way === 'first')
        return shifted(windowing, call, value, 1 - frame, windowing.folded(way, value, 'running'));
      if ((way === 'least' || way === 'greatest') && frame > limits.extremeFrameRowsMax)
        throw jobError(`the frame of a min or a max may have at most ${limits.extremeFrameRowsMax} rows`);
      return windowing.folded(way, value, frame);
    },
  };
}

export function windowFunction(
  spelling: string,
  arity: number,
  frame: Frame,
  windowing: Windowing,
  call: Call,
): Planning | undefined {
  const name = spelling.toLowerCase();
  const [ranking, direction] = [RANKINGS.get(name), DIRECTIONS.get(name)];
  if (ranking) {
    if (arity > 0)
      throw jobError(`${spelling} takes no arguments`, { hint: "It goes by the stage's order." });
    return () => windowing.ranking(ranking);
  }
  if (!direction) return measureNamed(spelling, arity, statesOver(frame, windowing, call), call);
  if (arity < 1 || arity > 3)
    throw jobError(`${spelling} takes a value, and then perhaps a number of rows and a default`);
  return ([value, rows = ONE, otherwise]) => {
    if (otherwise) requireSuitableDefault(spelling, value, otherwise);
    return shifted(windowing, call, value, direction * rowCount(spelling, rows), otherwise);
  };
}
