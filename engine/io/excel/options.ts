import { text } from '../../../config/options.ts';
import {
  dialectOptions,
  type OptionsOf,
  skipOptions,
  spellingOptions,
  trimOption,
} from '../files/options.ts';

export const writeOptions = {
  sheet: text()
    .optional()
    .describe(
      "A sheet's name, or its position from 1. Default: the first visible sheet when reading; `Sheet1` when writing.",
    ),
  header: dialectOptions.header,
};
export const readOptions = {
  ...writeOptions,
  nulls: dialectOptions.nulls,
  ...spellingOptions,
  ...trimOption,
  ...skipOptions,
};

export type SheetReadOptions = OptionsOf<typeof readOptions>;
export type SheetWriteOptions = OptionsOf<typeof writeOptions>;
