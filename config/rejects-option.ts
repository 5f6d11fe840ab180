// A job's setting `rejects`.
import * as z from 'zod';
import { settingsIn } from './document.ts';
import { someNames, text } from './options.ts';

export const rejectsOption = z
  .union([text(), z.strictObject({ path: text(), from: someNames() })], {
    error: 'expected a path, or {path, from}',
  })
  .optional()
  .describe(
    "A path for the bad rows of every read, with `*` for the stage's name; or `{path, from}`, for those of the stages in `from`.",
  );

/** The stages for which a path alone stands. */
export const readsAmong = (stages: Record<string, unknown>): string[] =>
  Object.keys(stages).filter((name) => settingsIn(stages[name]).type === 'read');
