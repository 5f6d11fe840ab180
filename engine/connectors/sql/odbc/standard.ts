// A database that is not known, of which only standard SQL is asked.
import { asShortText, plainNumber, TYPES } from './columns.ts';
import type { Product } from './product.ts';

export const standard: Product = {
  dialect: {},
  // No driver says that a number is unsigned, and some would wrap it round.
  columnOf: ({ dataType }, usual) =>
    usual.type.kind === 'integer' && dataType !== TYPES.bit
      ? { ...usual, output: asShortText, respell: plainNumber }
      : usual,
  // A driver may leave out the blanks that pad a text.
  lengths: [
    (value) => `CHAR_LENGTH(TRIM(TRAILING FROM ${value}))`,
    (value) => `CHAR_LENGTH(RTRIM(CAST(${value} AS VARCHAR)))`,
  ],
};
