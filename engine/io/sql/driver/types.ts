// SQL's names of types, and restage's types.
import {
  type DataType,
  DATE,
  decimal,
  DFLOAT,
  INT8,
  parseDataType,
  STRING,
  TIME,
  TIMESTAMP,
} from '../../../../config/data-type.ts';
import { limits } from '../../../../config/limits.ts';
import type { SqlColumn } from './database.ts';

export type SqlType = Omit<SqlColumn, 'name' | 'nullable'>;

export const RAW = parseDataType('raw');
export const BITS: DataType = { kind: 'text', name: 'string', isBits: true };
/** What a check of a job takes a number of unknown scale for. */
const ANY_NUMBER = decimal(limits.decimalDigitsMax, 10);

const INTEGER_BITS: [RegExp, number][] = [
  [/^(tinyint|int1|byteint)$/, 8],
  [/^(smallint|int2|smallserial|year)$/, 16],
  [/^(integer|int|int4|mediumint|serial)$/, 32],
  [/^(bigint|int8|bigserial)$/, 64],
];

/** `digits` are the numbers in the brackets. */
function numberType([precision, scale = 0]: number[]): SqlType {
  const capacity = precision ? ({ kind: 'fraction', digits: scale } as const) : undefined;
  if (!precision || precision > limits.decimalDigitsMax || scale < 0 || scale > precision)
    return { type: ANY_NUMBER, open: 'number', isForeign: true, capacity };
  return { type: decimal(precision, scale), capacity };
}

/** Reads a type as any of the usual databases spells it. One that restage lacks is text. */
export function sqlType(spelling: string): SqlType {
  const digits =
    /\(([^()]*)\)/
      .exec(spelling)?.[1]
      .split(',')
      .map((part) => parseInt(part)) ?? [];
  const words = spelling
    .toLowerCase()
    .replace(/^([^(]*)\(.*\)/, '$1 ')
    .trim()
    .split(/\s+/);
  const [name] = words;
  const [, bits] = INTEGER_BITS.find(([names]) => names.test(name)) ?? [];
  if (bits) return { type: parseDataType(`${words.includes('unsigned') ? 'u' : ''}int${bits}`) };
  if (/^(numeric|decimal|dec|number|decimal_text|decfloat)$/.test(name)) return numberType(digits);
  if (/^(real|float4|binary_float)$/.test(name)) return { type: parseDataType('sfloat') };
  if (/^(double|float|float8|binary_double)$/.test(name)) return { type: DFLOAT };
  if (/^bool(ean)?$/.test(name)) return { type: INT8, isForeign: true };
  if (name === 'date') return { type: DATE };
  const isZoned = /tz$/.test(name) || words.includes('with');
  const capacity = { kind: 'seconds', digits: digits[0] ?? 6 } as const;
  if (/^(timestamp(tz)?|(small)?datetime2?)$/.test(name))
    return { type: TIMESTAMP, capacity, isForeign: isZoned };
  if (name === 'time' && !isZoned) return { type: TIME, capacity };
  if (/^(bytea|(tiny|medium|long)?blob|(var)?binary|raw)$/.test(name)) return { type: RAW };
  if (/^(n?(var)?char2?|character|bpchar|(var)?graphic)$/.test(name) && digits[0] > 0)
    return { type: parseDataType(`string[max=${digits[0]}]`) };
  return { type: STRING, isForeign: !/char|text|clob|string|^name$/.test(name) };
}

export const unpadded = (text: string): string => text.replace(/(?<! ) +$/, '');

const STANDARD_NAMES: Record<string, string> = {
  ...{ int8: 'SMALLINT', uint8: 'SMALLINT', int16: 'SMALLINT', uint16: 'INTEGER', int32: 'INTEGER' },
  ...{
    uint32: 'BIGINT',
    int64: 'BIGINT',
    uint64: 'DECIMAL(20,0)',
    sfloat: 'REAL',
    dfloat: 'DOUBLE PRECISION',
  },
  ...{ date: 'DATE', time: 'TIME(6)', timestamp: 'TIMESTAMP(6)', string: 'TEXT', raw: 'BLOB' },
};

/** `own` has a database's names where they are not the standard's. Text beyond `lengthMax` is of any length. */
export function typeNameOf(type: DataType, own: Record<string, string> = {}, lengthMax = 4000): string {
  if (type.kind === 'decimal') return `DECIMAL(${type.precision},${type.scale})`;
  if (type.kind === 'text' && type.length !== undefined && type.length <= lengthMax)
    return `VARCHAR(${type.length})`;
  const name = type.kind === 'text' ? 'string' : type.name;
  return own[name] ?? STANDARD_NAMES[name];
}
