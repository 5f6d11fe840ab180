import { count, flag, names, text } from '../../../config/options.ts';
import {
  compressionOption,
  dialectOptions,
  type FileWriteOptions,
  momentOptions,
  type OptionsOf,
  spellingOptions,
  streamOptions,
} from '../files/options.ts';
import { controlOption } from './control.ts';

export const textReadOptions = {
  ...dialectOptions,
  ...spellingOptions,
  trim: flag()
    .optional()
    .describe('Takes spaces and tabs off both ends of each field. Those inside quotes stay.'),
  escape: text()
    .optional()
    .describe(
      'backslash, or another character that makes text of a quote, a delimiter, a line end or itself. Unset: none.',
    ),
  ...streamOptions,
  skipHead: count().optional().describe('Lines to pass over at the start.'),
  skipFoot: count().optional().describe('Lines to pass over at the end, not counting blank ones.'),
  control: controlOption,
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
};

export type TextReadOptions = OptionsOf<typeof textReadOptions>;
export type TextWriteOptions = OptionsOf<typeof textWriteOptions> & FileWriteOptions;
