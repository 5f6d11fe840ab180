// From what a driver says of a column to its type here, and to the form in which its values are fetched.
import { sqlType } from '../types.ts';
import type { ColumnFacts } from './link.ts';
import type { OdbcColumn } from './product.ts';

/** ODBC's codes of types. */
export const TYPES = {
  ...{ char: 1, varchar: 12, longChar: -1, wideChar: -8, wideVarchar: -9, longWideChar: -10 },
  ...{ bit: -7, tinyint: -6, smallint: 5, integer: 4, bigint: -5, numeric: 2, decimal: 3 },
  ...{ real: 7, float: 6, double: 8, date: 91, time: 92, timestamp: 93 },
  ...{ oldDate: 9, oldTime: 10, oldTimestamp: 11, binary: -2, varbinary: -3, longBinary: -4 },
};

/** The rest is text. A TINYINT may be unsigned. */
const SPELLINGS = new Map(
  Object.entries({
    ...{ boolean: [TYPES.bit], smallint: [TYPES.tinyint, TYPES.smallint], integer: [TYPES.integer] },
    ...{ bigint: [TYPES.bigint], decimal: [TYPES.numeric, TYPES.decimal], real: [TYPES.real] },
    ...{ double: [TYPES.float, TYPES.double], date: [TYPES.date, TYPES.oldDate] },
    ...{ time: [TYPES.time, TYPES.oldTime], timestamp: [TYPES.timestamp, TYPES.oldTimestamp] },
    blob: [TYPES.binary, TYPES.varbinary, TYPES.longBinary],
  }).flatMap(([spelling, codes]) => codes.map((code) => [code, spelling])),
);
const LONG_TYPES = [TYPES.longChar, TYPES.longWideChar, TYPES.longBinary];
const SHORT_TEXT_LENGTH = 200;
export const CHARACTER_BYTES_MAX = 4;

export const SHORT_TEXT = `VARCHAR(${SHORT_TEXT_LENGTH})`;
export const asShortText = (value: string): string => `CAST(${value} AS ${SHORT_TEXT})`;

/** Some databases leave out the zero before the point, pad with zeros, or have a comma for the point. */
export function plainNumber(text: string): string {
  if (/^-?[1-9]\d*(\.\d+)?$/.test(text)) return text;
  return text
    .trim()
    .replace(',', '.')
    .replace(/^(?:\+|(-))?0*(?=[\d.])/, '$1')
    .replace(/^-?(?=\.)/, '$&0')
    .replace(/\.$/, '');
}

/** Zeros beyond the microseconds say nothing. */
export const plainFraction = (text: string): string => text.replace(/(?<=\.\d{6})0+$|\.$/, '');

export function bufferBytesOf({ dataType, columnSize }: ColumnFacts): number {
  const isFetchedInPieces =
    LONG_TYPES.includes(dataType) ||
    (columnSize === 0 && [undefined, 'blob'].includes(SPELLINGS.get(dataType)));
  return isFetchedInPieces ? Infinity : CHARACTER_BYTES_MAX * Math.max(columnSize, SHORT_TEXT_LENGTH);
}

/** `spelling` overrules the driver's code. */
export function usualColumn(
  facts: ColumnFacts,
  spelling = SPELLINGS.get(facts.dataType) ?? 'text',
): OdbcColumn {
  const { name, nullable, columnSize, decimalDigits } = facts;
  const known = sqlType(`${spelling}(${columnSize},${decimalDigits})`);
  const column = { ...known, name, nullable, bufferBytes: bufferBytesOf(facts) };
  if (facts.dataType === TYPES.char || facts.dataType === TYPES.wideChar)
    return { ...column, isPadded: true };
  // The package gives decimals as doubles, and drivers cut the digits of reals and seconds, so those travel as text.
  if (known.type.kind === 'decimal' || known.type.name === 'sfloat')
    return { ...column, output: asShortText, respell: plainNumber };
  if (known.type.kind !== 'time' && known.type.kind !== 'timestamp') return column;
  const capacity = { kind: 'seconds', digits: decimalDigits } as const;
  return { ...column, capacity, output: asShortText, respell: plainFraction };
}
