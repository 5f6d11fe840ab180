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
    .describe(
      "How a copybook's records are framed: variable ones have an RDW, and blocked ones a BDW too. Unset: fixed.",
    ),
  machine: z
    .enum(['mainframe', 'unix', 'intel'])
    .optional()
    .describe(
      "Whose COMP-1, COMP-2 and COMP-5 a copybook's records have. Unset: the mainframe's, if they are in EBCDIC.",
    ),
  group: someNames().optional().describe('Items of a copybook to take in place of those that they redefine.'),
};

const recordType = z.strictObject({
  starts: text().optional().describe('What such a record starts with.'),
  where: text().optional().describe('A condition on its columns.'),
  schema: readOptions.schema.describe("Unset: the stage's, or else the one column `record`."),
  group: copybookOptions.group,
  ...rowsOption,
  carry: someNames()
    .optional()
    .describe('Columns to add from the latest record of another type, each as TYPE.COLUMN.'),
});

export const textReadOptions = {
  ...dialectOptions,
  ...spellingOptions,
  ...trimOption,
  escape: text()
    .optional()
    .describe(
      'backslash, or another character that makes text of a quote, a delimiter, a line end or itself. Unset: none.',
    ),
  ...streamOptions,
  ...skipOptions,
  control: controlOption,
  ...copybookOptions,
  ...rowsOption,
  recordTypes: z
    .record(z.string(), recordType)
    .optional()
    .describe(
      'The [kinds of record](deliveries.md#several-kinds-of-record) in the file. Each is an output, and a record is of the first that it fits.',
    ),
};

/** A schema that lays its fields out takes none of these. */
export const delimitedOptions = {
  quoteAll: flag()
    .optional()
    .describe("Quotes every value, numbers too, and the header's names. Nulls stay bare."),
  unquoted: names().optional().describe('With quoteAll: columns whose values are quoted only where needed.'),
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
  ...delimitedOptions,
  ...compressionOption,
  ...copybookOptions,
};

export type CopybookOptions = OptionsOf<typeof copybookOptions>;
export type TextReadOptions = OptionsOf<typeof textReadOptions>;
export type TextWriteOptions = OptionsOf<typeof textWriteOptions> & FileWriteOptions;
