// A number in a cell, as the text that was typed for it.
import { type DataType, DATE, DFLOAT, isNumeric, TIME, TIMESTAMP } from '../../../config/data-type.ts';
import type { Field, Schema } from '../../../config/schema.ts';
import { FIRST_DATE, LAST_DATE, timestampFrom } from '../../../partitions/values/calendar.ts';
import type { Exact } from '../../../partitions/values/exact.ts';
import {
  formatString,
  formatterFor,
  parserFor,
  parseString,
  type ValueFormat,
} from '../../../partitions/values/value-text.ts';
import { dateOfSerial, DAY_MS, DIGITS_MAX } from './serials.ts';
import type { Style } from './workbook.ts';

export type Speller = (stored: string, style: Style) => string;

const PLAIN = new Intl.NumberFormat('en', { useGrouping: false, maximumSignificantDigits: DIGITS_MAX });

/** Excel stores 1.1 as 1.1000000000000001. Other programs may store a whole number with more digits than it would keep. */
function typedNumber(stored: string): string {
  if (/^-?\d+$/.test(stored) || (stored.length <= DIGITS_MAX && /^-?\d+\.\d*[1-9]$/.test(stored)))
    return stored;
  if (!Number.isFinite(Number(stored))) return stored;
  const short = String(Number(Number(stored).toPrecision(DIGITS_MAX)));
  return short.includes('e') ? PLAIN.format(Number(stored)) : short;
}

const two = (number: number): string => String(Math.floor(number)).padStart(2, '0');

/** A value that the pattern would change, as %yy does its century, keeps the standard form. */
function momentSpeller(type: DataType, pattern?: string): (value: Exact) => string {
  const standard = formatterFor(type);
  if (pattern === undefined) return (value) => formatString(standard, value);
  const [own, parse] = [formatterFor(type, { pattern }), parserFor(type, { pattern })];
  return (value) => {
    const text = formatString(own, value);
    return parseString(parse, text) === value ? text : formatString(standard, value);
  };
}

/**
 * The text is spelt as the read takes the schema's columns of its kind, so that it reads back as the same value. Where those
 * differ in format, it has the standard form, which none of them can misread.
 */
export function numberSpeller(
  schema: Schema,
  formatOf: (field: Field) => ValueFormat,
  isFrom1904: boolean,
): Speller {
  const fieldsLike = (like: DataType): Schema =>
    schema.filter(({ type }) => (isNumeric(like) ? isNumeric(type) : type.kind === like.kind));
  const agreed = (type: DataType, setting: 'pattern' | 'decimalSeparator'): string | undefined => {
    const fields = fieldsLike(type).length > 0 ? fieldsLike(type) : [{ name: '', type, nullable: true }];
    const [first, ...others] = fields.map((field) => formatOf(field)[setting]);
    return others.every((own) => own === first) ? first : undefined;
  };
  const [date, time, timestamp] = [DATE, TIME, TIMESTAMP].map((type) =>
    momentSpeller(type, agreed(type, 'pattern')),
  );
  const isOnly = (type: DataType, other: DataType): boolean =>
    fieldsLike(type).length > 0 && fieldsLike(other).length === 0 && agreed(type, 'pattern') !== undefined;
  // A pattern takes one kind alone, so midnight is spelt as that kind.
  const [wantsDates, wantsTimestamps] = [isOnly(DATE, TIMESTAMP), isOnly(TIMESTAMP, DATE)];
  const decimalSeparator = agreed(DFLOAT, 'decimalSeparator') ?? '.';
  const number = (stored: string): string =>
    decimalSeparator === '.' ? typedNumber(stored) : typedNumber(stored).replace('.', decimalSeparator);
  return (stored, style) => {
    if (style === 'number') return number(stored);
    if (typeof style === 'number') return /^\d+$/.test(stored) ? stored.padStart(style, '0') : number(stored);
    const ms = Math.round(Number(stored) * DAY_MS);
    if (!(ms >= 0)) return number(stored);
    const [days, micros] = [Math.floor(ms / DAY_MS), 1000 * (ms % DAY_MS)];
    if (days === 0 && style !== 'date' && !(isFrom1904 && style === 'timestamp')) return time(micros);
    if (style === 'duration')
      return `${two(ms / 3_600_000)}:${two((ms / 60_000) % 60)}:${two((ms / 1000) % 60)}`;
    const day = dateOfSerial(days, isFrom1904);
    if (!(day >= FIRST_DATE && day <= LAST_DATE)) return number(stored);
    const isDate = micros === 0 && (style === 'date' ? !wantsTimestamps : wantsDates);
    return isDate ? date(day) : timestamp(timestampFrom(day, micros));
  };
}
