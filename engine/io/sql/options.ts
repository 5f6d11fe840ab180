import * as z from 'zod';
import { flag, someNames, text } from '../../../config/options.ts';
import {
  keyOption,
  type OptionsOf,
  placeReadOptions,
  placeWriteOptions,
  spellingOptions,
  type WriteOptions,
} from '../files/options.ts';

const statements = () =>
  z.union([text(), z.array(text())], { error: 'expected SQL, or a list of statements' }).optional();

export const tableReadOptions = {
  ...placeReadOptions,
  table: text().optional().describe('A table or a view, with its schema and a dot before it if need be.'),
  columns: someNames().optional().describe('Those of its columns to read. Unset: all.'),
  query: text().optional().describe('A SELECT, in place of a table.'),
  where: text().optional().describe('A condition in SQL on the rows of the table or the query.'),
  splitBy: text().optional().describe('A column by whose ranges the nodes read side by side.'),
  inWords: z
    .union([z.literal('booleans'), flag()], { error: 'expected true, false or booleans' })
    .optional()
    .describe(
      'Reads the booleans of PostgreSQL and MySQL as true or false, and their bytes as UTF-8 text. With booleans, bytes stay bytes.',
    ),
  ...spellingOptions,
};

export const tableWriteOptions = {
  ...placeWriteOptions,
  table: text().optional().describe('A table, with its schema and a dot before it if need be.'),
  ...keyOption,
  create: flag().optional().describe('Creates the table if there is none.'),
  inWords: flag()
    .optional()
    .describe(
      "Loads the text true and false into a table's numbers as 1 and 0, and turns text and bytes into each other by UTF-8.",
    ),
  before: statements().describe('SQL to run first, in the same transaction.'),
  after: statements().describe('SQL to run last, in the same transaction.'),
  suspendConstraints: flag().optional().describe('Checks foreign keys only once all the rows are in.'),
  exceptions: text()
    .optional()
    .describe('A table for the rows that break a constraint. It is created if need be.'),
};

export type TableReadOptions = OptionsOf<typeof tableReadOptions>;
export type TableWriteOptions = OptionsOf<typeof tableWriteOptions> & WriteOptions;
