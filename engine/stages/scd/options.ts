import * as z from 'zod';
import { flag, names, someNames, text } from '../../../config/options.ts';
import { driftOption } from '../../io/files/options.ts';
import { duplicatesOption, maxDeletesOption } from '../../logical/diff-options.ts';
import { maxRejects } from '../stage.ts';

export const scdOptions = z.strictObject({
  from: text().describe("The business date's snapshot."),
  dimension: text()
    .optional()
    .describe('The history so far. On a first load it may be absent. Required, unless there is a `table`.'),
  connection: text().optional().describe("The table's database."),
  table: text()
    .optional()
    .describe(
      'In place of `dimension`: a table that the stage reads, and sends its changes to. A first load creates it.',
    ),
  key: someNames().describe('The business key.'),
  date: text().describe('The business date, as 20260301 or 2026-03-01.'),
  type1: names()
    .optional()
    .describe(
      'Columns whose change overwrites the current version. Default: those not in `type2`, if that is given.',
    ),
  type2: names()
    .optional()
    .describe('Columns whose change starts a new version. Default: those not in `type1`.'),
  everyVersion: names()
    .default([])
    .describe("Type 1 columns whose change overwrites all of a key's versions."),
  deletes: flag()
    .default(true)
    .describe(
      'Whether a key that the snapshot lacks is closed. Turn it off if the input holds only changes.',
    ),
  validFrom: text().default('VALID_FROM').describe("The column of a version's first day."),
  validTo: text().default('VALID_TO').describe('The column of the day after its last.'),
  current: text().default('IS_CURRENT').describe('The column that is 1 while a version is open, and then 0.'),
  openEnd: text().optional().describe("An open version's `validTo`, such as 9999-12-31. Default: null."),
  version: text().optional().describe("A column that numbers each key's versions from 1."),
  surrogate: z
    .strictObject({ column: text(), domain: text() })
    .optional()
    .describe(
      '`{column, domain}`: adds a surrogate key for each version, made from its business key and its first day.',
    ),
  infer: z
    .strictObject({
      from: text(),
      key: someNames().optional(),
      flag: text().default('IS_INFERRED'),
      start: text().default('1900-01-01'),
      values: z.record(z.string(), text()).default({}),
    })
    .optional()
    .describe(
      '`{from, key, flag, start, values}`: adds a [placeholder](reference/stages/scd.md#late-members) for each key that a link of facts has, and the dimension lacks.',
    ),
  drift: driftOption(
    'What to do with a column that the dimension lacks: `fail`, `ignore` it, or `add` it. Default: `fail`; but `add` if a read before it or a write after it has that.',
  ),
  duplicates: duplicatesOption(),
  maxDeletes: maxDeletesOption(),
  maxRejects: maxRejects(),
});

export type ScdOptions = z.output<typeof scdOptions>;
