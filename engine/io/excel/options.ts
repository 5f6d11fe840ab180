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
      "A workbook's sheet, by its name or its place from 1. Unset: the first that is not hidden is read, and Sheet1 written.",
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
