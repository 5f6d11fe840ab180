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

/** Rows that were appended night after night may be whole all the same, which a job says by setting its own limit. */
export function requireSnapshot(
  { provenance }: Link,
  name: string,
  { deletes, maxDeletes }: Pick<DiffRules, 'deletes' | 'maxDeletes'>,
): void {
  if (deletes && maxDeletes === undefined && provenance?.isIncrement)
    throw jobError(
      `${name} has only the rows that are past a watermark, so all other keys would be deleted`,
      {
        hint: 'Set deletes: false. If the rows are a whole snapshot after all, set maxDeletes.',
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
