import type { Arena } from '../../../partitions/kernels/arena.ts';
import type { Framed } from '../../logical/rules.ts';
import { End, Extreme } from './choices.ts';
import type { WindowConfig } from './config.ts';
import type { Fold, Saved } from './fold.ts';
import type { RowRanks } from './ranks.ts';
import { ExactSum, FloatSum } from './sums.ts';

/** All that other rows need to know of a piece of their group. */
export interface Summary {
  ranks: RowRanks;
  /** For each of the functions. */
  states: Saved[];
}

export interface FunctionFold {
  /** Its function's number. */
  index: number;
  column: number;
  fold: Fold;
}

function foldFor({ kind, column, frame }: Framed, { shape }: WindowConfig, arena: Arena): Fold {
  const { type } = shape.schema[column];
  if (kind === 'sum') return new ExactSum(arena);
  if (kind === 'terms') return new FloatSum(arena);
  if (kind === 'first' || kind === 'last') return new End(type, arena, kind === 'first');
  return new Extreme(type, arena, kind === 'least', typeof frame === 'number' ? frame : undefined);
}

/** Folds for some of the functions, which go on from the group's earlier pieces. */
export function foldsFor(
  config: WindowConfig,
  arena: Arena,
  isWanted: (own: Framed) => boolean,
  earlier: Summary[] = [],
): FunctionFold[] {
  return config.functions.flatMap((own, index) => {
    if (!('frame' in own) || !isWanted(own)) return [];
    const fold = foldFor(own, config, arena);
    if (typeof own.frame !== 'number') for (const { states } of earlier) fold.resume(states[index]);
    return { index, column: own.column, fold };
  });
}
