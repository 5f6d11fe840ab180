import * as z from 'zod';
import { flag, names, someNames, text } from '../../../config/options.ts';
import {
  compressionOption,
  dialectOptions,
  type FileWriteOptions,
  momentOptions,
  type OptionsOf,
  readOptions,
  rowsOption,
  skipOptions,
  spellingOptions,
  streamOptions,
  trimOption,
} from '../files/options.ts';
import { controlOption } from './control.ts';

export const copybookOptions = {
  records: z
    .enum(['fixed', 'variable', 'blocked', 'lines'])
    .optional()
    .describe("How a copybook's records are framed. Default: `fixed`."),
  machine: z
    .enum(['mainframe', 'unix', 'intel'])
    .optional()
    .describe(
      'How `COMP-1`, `COMP-2` and `COMP-5` are stored. Default: `mainframe` for EBCDIC; otherwise required if there are such items.',
    ),
  group: someNames()
    .optional()
    .describe(
      'Items of a copybook to take in place of those that they redefine. Default: the first of each `REDEFINES`.',
    ),
};

export const tableOptions = {
  ...rowsOption,
  keepEmpty: flag()
    .optional()
    .describe(
      "With a copybook's `rows`: whether a table with no occurrence gives a row with nulls. Default: `false`.",
    ),
};

const recordType = z.strictObject({
  starts: text().optional().describe('The text that such a record starts with.'),
  where: text().optional().describe('A condition on its columns.'),
  schema: readOptions.schema.describe(
    "The record's columns. Default: the stage's schema, or else the one column `record`.",
  ),
  group: copybookOptions.group,
  ...tableOptions,
  carry: someNames()
    .optional()
    .describe('Columns to add from the latest record of another type, each as TYPE.COLUMN.'),
});

const restOption = {
  lastTakesRest: flag()
    .optional()
    .describe(
      'Whether the last field runs to the end of the record, so that it may hold delimiters unquoted.',
    ),
};

export const textReadOptions = {
  ...dialectOptions,
  ...spellingOptions,
  ...trimOption,
  ...restOption,
  escape: text()
    .optional()
    .describe('`backslash`, or another character that escapes a quote, a delimiter, a line end or itself.'),
  ...streamOptions,
  ...skipOptions,
  control: controlOption,
  ...copybookOptions,
  ...tableOptions,
  recordTypes: z
    .record(z.string(), recordType)
    .optional()
    .describe('The [types of record](reference/formats/record-types.md) in the file. Each is an output.'),
};

const stylingOptions = {
  quoteAll: flag()
    .optional()
    .describe("Quotes every value, numbers too, and the header's names. Nulls stay bare."),
  unquoted: names()
    .optional()
    .describe(
      'With `quoteAll`: columns whose values are quoted only where needed. Their names are still quoted.',
    ),
  padDecimals: flag()
    .optional()
    .describe(
      'Writes decimals as DataStage does: a space or a minus, zeros up to the precision, and always a point.',
    ),
};

export const textWriteOptions = {
  ...dialectOptions,
  ...momentOptions,
  decimalSeparator: spellingOptions.decimalSeparator,
  ...restOption,
  ...stylingOptions,
  ...compressionOption,
  ...copybookOptions,
};

export type CopybookOptions = OptionsOf<typeof copybookOptions>;
export type TextReadOptions = OptionsOf<typeof textReadOptions>;
export type TextWriteOptions = OptionsOf<typeof textWriteOptions> & FileWriteOptions;
