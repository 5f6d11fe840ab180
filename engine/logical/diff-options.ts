import * as z from 'zod';
import { jobError } from '../../config/diagnostics.ts';
import { text } from '../../config/options.ts';
import type { Link } from './link.ts';
import type { DiffRules } from './rules.ts';

export const duplicatesOption = () =>
  z
    .enum(['fail', 'first', 'last', 'reject'])
    .default('fail')
    .describe('What to do with a key that is twice on one side.');

export const maxDeletesOption = () =>
  text()
    .refine((limit) => /^(\d+|\d+(\.\d+)?%)$/.test(limit), {
      error: 'expected a count, or a share such as 20%',
    })
    .optional()
    .describe(
      'How many keys may be gone: a count, or a share such as `20%`. Default: 10% of the keys or 100, whichever is more; and never all of them.',
    );

/** For the input of a stage that deletes the keys which it lacks. */
export function requireSnapshot({ provenance }: Link, name: string): void {
  if (provenance?.isIncrement)
    throw jobError(
      `${name} has only the rows that are past a watermark, so all other keys would be deleted`,
      {
        hint: 'Set deletes: false. For a whole snapshot, upsert the rows into a table, and read that.',
      },
    );
}

/** `before` and `after` name the sides, for messages. */
export interface DiffOptions extends Pick<DiffRules, 'duplicates' | 'deletes' | 'copies' | 'maxDeletes'> {
  before?: string;
  after: string;
  key: string[];
  ignore?: string[];
  keep?: string[];
  previous?: string[];
  /** In place of _OLD. */
  previousSuffix?: string;
  drift: 'fail' | 'common' | 'changed';
}
