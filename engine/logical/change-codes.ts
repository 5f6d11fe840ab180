// DataStage's Change Capture says what happened to a row by a number.
import * as z from 'zod';
import { INT8 } from '../../config/data-type.ts';
import { count, flag } from '../../config/options.ts';
import { callerFor } from '../expression/checker.ts';
import { constant } from '../expression/expression.ts';
import { requireDistinctNames } from './columns.ts';
import { passedThrough } from './derivations.ts';
import { derive } from './derive.ts';
import type { Link } from './link.ts';
import type { Planner } from './planner.ts';

export const CODE_COLUMN = 'change_code';

const code = (usual: number) =>
  count()
    .refine((value) => value <= 127, { error: 'expected a number from 0 to 127' })
    .default(usual);

const chosenCodes = z
  .strictObject({ copy: code(0), insert: code(1), delete: code(2), edit: code(3) })
  .refine((codes) => new Set(Object.values(codes)).size === 4, { error: 'the four codes must differ' });

export type Codes = z.output<typeof chosenCodes>;

export const usualCodes = (): Codes => chosenCodes.parse({});

export const codesOption = z
  .union([flag(), chosenCodes], { error: 'expected true, or {copy, insert, delete, edit}' })
  .transform((given) => (given === true ? usualCodes() : given || undefined))
  .optional();

/** Each change's letter, and its code. */
export function codePairs(codes: Codes): [letter: string, code: string][] {
  return Object.entries({ C: codes.copy, I: codes.insert, D: codes.delete, U: codes.edit }).map(
    ([letter, number]) => [letter, String(number)],
  );
}

/** Replaces a compare's last column. */
export function withCodes(planner: Planner, changes: Link, codes: Codes): Link {
  const call = callerFor(planner);
  const columns = passedThrough(changes.schema);
  const letters = columns.pop()!.expression;
  const [[, copy], ...others] = codePairs(codes);
  const expression = others.reduce(
    (rest, [letter, number]) =>
      call('If', call('=', letters, constant(letter)), constant(number, INT8), rest),
    constant(copy, INT8),
  );
  const rows = derive(planner, changes, [...columns, { name: CODE_COLUMN, expression }]);
  requireDistinctNames(rows.schema, 'Rename or drop it before this stage.');
  return rows;
}
