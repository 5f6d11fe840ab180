// What a condition demands of single columns, so that a source can tell from a block's bounds that none of its rows passes.
import { holdsBytes } from '../../config/data-type.ts';
import { ALL_ROWS, newBatch } from '../../partitions/batch/batch.ts';
import { type Bounds, compareBounds } from '../../partitions/batch/bounds.ts';
import { endAt, isNullAt, numberAt, startAt } from '../../partitions/batch/cells.ts';
import { Arena } from '../../partitions/kernels/arena.ts';
import { u8 } from '../../partitions/kernels/heap.ts';
import type { Task } from '../contract/operator.ts';
import { derivation, newFrame } from '../expression/derivation.ts';
import type { Expression } from '../expression/expression.ts';
import { space } from '../expression/text-space.ts';

export type Comparison = '=' | '<' | '<=' | '>' | '>=';

/** A comparison's `value` reads no row. */
export type BoundsTest =
  { kind: 'and' | 'or'; parts: BoundsTest[] } | { kind: Comparison; column: number; value: Expression };

export const columnsTested = (test: BoundsTest): number[] =>
  'parts' in test ? [...new Set(test.parts.flatMap(columnsTested))] : [test.column];

type Value = Bounds[number];
type MayHold = (boundsOf: (column: number) => Bounds | undefined) => boolean;

/** Each takes how the least and the greatest value compare with the given one. */
const MAY_HOLD: Record<Comparison, (least: number, greatest: number) => boolean> = {
  '=': (least, greatest) => least <= 0 && greatest >= 0,
  '<': (least) => least < 0,
  '<=': (least) => least <= 0,
  '>': (_, greatest) => greatest > 0,
  '>=': (_, greatest) => greatest >= 0,
};

/** Undefined where it is null, or bad. */
function valueOf(task: Task, expression: Expression): Value | undefined {
  space.arena = new Arena();
  const derive = derivation(task, [], expression);
  const column = derive({ ...newBatch(0), count: 1 }, ALL_ROWS, 1, newFrame(task), () => undefined);
  if (isNullAt(column, 0)) return undefined;
  return holdsBytes(expression.type) ? u8.slice(startAt(column, 0), endAt(column, 0)) : numberAt(column, 0);
}

function compile(task: Task, test: BoundsTest): MayHold | undefined {
  if ('parts' in test) {
    const parts = test.parts.map((part) => compile(task, part)!);
    if (!parts.every(Boolean)) return undefined;
    return (boundsOf) => parts[test.kind === 'and' ? 'every' : 'some']((part) => part(boundsOf));
  }
  const value = valueOf(task, test.value);
  if (value === undefined) return undefined;
  return (boundsOf) => {
    const bounds = boundsOf(test.column);
    return !bounds || MAY_HOLD[test.kind](compareBounds(bounds[0], value), compareBounds(bounds[1], value));
  };
}

/** Returns a function that says whether rows within some bounds may pass. With a bad value they all may, so that the filter meets it. */
export const mayHoldBy = (task: Task, test: BoundsTest): MayHold => compile(task, test) ?? (() => true);
