import * as z from 'zod';
import { flag, someNames, text } from '../../../config/options.ts';
import type { Drift } from '../drift.ts';
import {
  driftOption,
  keyOption,
  type OptionsOf,
  placeReadOptions,
  placeWriteOptions,
  spellingOptions,
  wordsOption,
  type WriteOptions,
} from '../files/options.ts';

export const statements = () =>
  z.union([text(), z.array(text())], { error: 'expected SQL, or a list of statements' });

export const tableReadOptions = {
  ...placeReadOptions,
  table: text()
    .optional()
    .describe(
      'A table or a view, as `NAME` or `SCHEMA.NAME`. Required for a database, unless there is a `query`.',
    ),
  columns: someNames().optional().describe('The columns to read. Default: all.'),
  query: text().optional().describe('A `SELECT`, in place of `table`.'),
  where: text().optional().describe('A condition in SQL on the rows of the table or the query.'),
  watermark: text()
    .optional()
    .describe(
      'A column that grows with each change, such as a time. Each night then reads [only the new rows](reference/connectors/databases.md#watermarks).',
    ),
  overlap: text()
    .optional()
    .describe(
      'How far before the watermark a row may still arrive: a time such as `10m`, or for a column of numbers, a number. Default: 0.',
    ),
  splitBy: text()
    .optional()
    .describe('A column to [split the read](reference/connectors/databases.md#parallel-reads) by.'),
  ...wordsOption,
  ...spellingOptions,
};

export const tableWriteOptions = {
  ...placeWriteOptions,
  table: text().optional().describe('A table, as `NAME` or `SCHEMA.NAME`. Required for a database.'),
  ...keyOption,
  drift: driftOption(
    'What to do with a column that the table lacks: `fail`, `ignore` it, or `add` it to the table. Default: `fail`.',
  ),
  create: flag()
    .optional()
    .describe("Creates a missing table from the rows' types, with `key` as its primary key."),
  inWords: flag()
    .optional()
    .describe(
      'Loads the text `true` and `false` into number columns as 1 and 0. Converts between text and bytes by UTF-8, not as hexadecimal.',
    ),
  each: statements()
    .optional()
    .describe(
      'SQL to run [for each row](reference/connectors/databases.md#sql-for-each-row), in place of `mode`.',
    ),
  otherwise: statements()
    .optional()
    .describe('SQL for a row whose `each` matched no row or, as an `INSERT`, met a key that is there.'),
  repeatable: flag().optional().describe('Says that `each` does no harm if a night runs it again.'),
  before: statements().optional().describe('SQL to run first, in the same transaction.'),
  after: statements().optional().describe('SQL to run last, in the same transaction.'),
  suspendConstraints: flag().optional().describe('Checks foreign keys only once all the rows are in.'),
  exceptions: text()
    .optional()
    .describe('A table for the rows that break a constraint. It is created if need be.'),
};

export type TableReadOptions = OptionsOf<typeof tableReadOptions> & { drift?: Drift };
export type TableWriteOptions = OptionsOf<typeof tableWriteOptions> & WriteOptions;
