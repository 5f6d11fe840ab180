// Chooses how each type is read from text and written as text.
import { type DataType, DATE, INT32, scaleOf, showType } from '../../config/data-type.ts';
import { jobError, showValue } from '../../config/diagnostics.ts';
import { allocate, allocateBytes, heapBuffer, textAt, u8, withScope } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BadValue } from './bad-value.ts';
import { cFormatter, cParser } from './c-format.ts';
import { dateOf, timeOf } from './calendar.ts';
import { momentFormatter, momentParser } from './date-text.ts';
import { type Exact, isInvalid } from './exact.ts';
import type { MomentKind } from './fixed-moment.ts';
import {
  floatText,
  type Formatter,
  mayLackDigits,
  type Parser,
  readDecimal,
  readFloat,
  textToDecimal,
  withSignFirst,
  writeDecimal,
} from './number-text.ts';
import { rangeTest } from './range.ts';
import { momentHint, numberHint, type Trial } from './spelling-hints.ts';
import { mayBeThousands, ungrouped } from './thousands.ts';

export interface ValueFormat {
  /** For a date, time or timestamp. Without one, every spelling that cannot be misread is taken. */
  pattern?: string;
  decimalSeparator?: string;
  /** For reading a number: the mark that may stand between its thousands. */
  thousandsSeparator?: string;
  /** For a number: a format of C's printf. */
  cFormat?: string;
  /** Whether a decimal is written with a place for its sign, all its digits and a point. */
  padsDecimals?: boolean;
  /** For a date that is written as a number of days: the date that is day 0. */
  daysSince?: string;
  /** Plain text of the value that takes the place of one that cannot be read. */
  fallback?: string;
  /**
   * Set for what other programs wrote: exact numbers may have an exponent, any number an accountant's minus, and
   * timestamps an offset. In `json`, an integer may also be true or false, and no spreadsheet has shortened a number.
   */
  spellings?: 'text' | 'json';
}

export const STANDARD_PATTERNS: Record<MomentKind, string> = {
  date: '%yyyy-%mm-%dd',
  time: '%hh:%nn:%ss%f',
  timestamp: '%yyyy-%mm-%dd %hh:%nn:%ss%f',
};

const DATES = [
  ...['-', '/', '.'].map((mark) => `%yyyy${mark}%m${mark}%d`),
  '%yyyy%mm%dd',
  '%yyyy年%m月%d日',
  ...['%mmm', '%mmmm'].flatMap((month) => [
    `%d-${month}-%yyyy`,
    `%d ${month} %yyyy`,
    `${month} %d, %yyyy`,
    `${month} %d %yyyy`,
  ]),
  '%d/%mmm/%yyyy',
  '%d%mmm%yyyy',
  '%yyyy-%mmm-%d',
];
const TIMES = ['%h:%nn:%ss%f', '%h:%nn', '%hh%nn%ss', '%H:%nn:%ss%f %aa', '%H:%nn %aa', '%H:%nn%aa'];
const SPELLINGS: Record<MomentKind, string[]> = {
  date: [...DATES, ...[' 00:00:00', 'T00:00:00', ' 00:00', ' 0:00'].map((midnight) => DATES[0] + midnight)],
  time: TIMES,
  timestamp: [
    ...DATES.flatMap((date) => [...TIMES.map((time) => `${date} ${time}`), date]),
    ...['T%hh:%nn:%ss%f', 'T%hh:%nn', '-%hh.%nn.%ss%f'].map((time) => DATES[0] + time),
    '%yyyy%mm%dd%hh%nn%ss',
    '%yyyy%mm%ddT%hh%nn%ss',
  ],
};

/** Databases and spreadsheets write a date as its first moment. */
function midnightParser(takesOffsets: boolean): Parser {
  const parse = anySpellingParser('timestamp', takesOffsets);
  return (start, end) => {
    const moment = parse(start, end);
    return isInvalid(moment) || timeOf(moment) !== 0 ? NaN : dateOf(moment);
  };
}

/** No text has two meanings among the spellings, so the one that fitted last is tried first. */
function anySpellingParser(kind: MomentKind, takesOffsets: boolean): Parser {
  let usual = momentParser(kind, STANDARD_PATTERNS[kind]);
  let others: Parser[] | undefined;
  return (start, end) => {
    const value = usual(start, end);
    if (!isInvalid(value)) return value;
    others ??= [
      ...SPELLINGS[kind].map((pattern) =>
        momentParser(
          kind,
          takesOffsets && kind === 'timestamp' && pattern.includes('%nn') ? `${pattern}%z` : pattern,
        ),
      ),
      ...(kind === 'date' ? [midnightParser(takesOffsets)] : []),
    ];
    usual = others.find((parse) => !isInvalid(parse(start, end))) ?? usual;
    return usual(start, end);
  };
}

export function pointOf(format: ValueFormat): number {
  return (format.decimalSeparator ?? '.').charCodeAt(0);
}

export function isMoment(kind: string): kind is MomentKind {
  return kind in STANDARD_PATTERNS;
}

export function epochOf({ daysSince }: ValueFormat): number {
  const epoch = daysSince === undefined ? 0 : parseString(parserFor(DATE), daysSince);
  if (isInvalid(epoch)) throw jobError(`days_since: ${notAValue(daysSince!, DATE).reason}`);
  return epoch as number;
}

/** For every type but text and raw. */
export function parserFor(type: DataType, format: ValueFormat = {}): Parser {
  const { cFormat, daysSince } = format;
  if (cFormat)
    return cParser(cFormat, type, parserFor(type, { ...format, cFormat: undefined }), rangeTest(type));
  if (daysSince) {
    const [days, epoch, isDate] = [parserFor(INT32), epochOf(format), rangeTest(type)];
    return (start, end) => {
      const date = (days(start, end) as number) + epoch;
      return isDate(date) ? date : NaN;
    };
  }
  if (isMoment(type.kind))
    return format.pattern
      ? momentParser(type.kind, format.pattern)
      : anySpellingParser(type.kind, format.spellings !== undefined);
  const parse = numberParser(type, format);
  const { thousandsSeparator, spellings } = format;
  if (!thousandsSeparator && !spellings) return parse;
  return (start, end) => {
    const value = parse(start, end);
    if (!isInvalid(value)) return value;
    const text = textAt(start, end);
    const plain = ungrouped(spellings ? withSignFirst(text) : text, thousandsSeparator);
    return plain === text ? value : parseString(parse, plain);
  };
}

function numberParser(type: DataType, format: ValueFormat): Parser {
  const point = pointOf(format);
  const fits = rangeTest(type);
  if (type.kind === 'float') {
    const single = type.name === 'sfloat';
    return (start, end) => {
      const value = single ? Math.fround(readFloat(start, end, point)) : readFloat(start, end, point);
      return fits(value) ? value : NaN;
    };
  }
  const scale = scaleOf(type);
  const doubtsPoints = scale === 0 && !format.thousandsSeparator;
  return (start, end) => {
    if (doubtsPoints && mayBeThousands(start, end, point)) return NaN;
    const plain = readDecimal(start, end, scale, point);
    const value = isInvalid(plain) ? otherExact(textAt(start, end), type, format) : plain;
    return fits(value) ? value : NaN;
  };
}

/** An integer or a decimal that is not in plain digits. */
function otherExact(text: string, type: DataType, { decimalSeparator, spellings }: ValueFormat): Exact {
  const isInteger = type.kind === 'integer';
  if (spellings === 'json' && isInteger && (text === 'true' || text === 'false'))
    return Number(text === 'true');
  if (!spellings || !/\de[-+]?\d/i.test(text)) return NaN;
  // Programs write a sign or a point in an integer's exponent form, and 12E3 is more likely a code.
  if (spellings === 'text' && (mayLackDigits(text) || (isInteger && /^ *\d+e\d+ *$/i.test(text)))) return NaN;
  return textToDecimal(
    decimalSeparator === ',' ? text.replace('.', '!').replace(',', '.') : text,
    scaleOf(type),
  );
}

function paddedFormatter(precision: number, scale: number, point: number): Formatter {
  return {
    bytesMax: 48,
    write(value, at) {
      if (value >= 0) at += heapBuffer.write(' ', at, 'latin1');
      const end = writeDecimal(value, scale, point, at, precision - scale);
      if (scale > 0) return end;
      u8[end] = point;
      return end + 1;
    },
  };
}

/** For a date, a time or a timestamp. */
export function writtenPattern(type: DataType, { pattern }: ValueFormat): string {
  const standard = STANDARD_PATTERNS[type.kind as MomentKind];
  return pattern ?? ('microseconds' in type && type.microseconds ? standard.replace('%f', '.6') : standard);
}

/** For every type but text and raw. */
export function formatterFor(type: DataType, format: ValueFormat = {}): Formatter {
  if (format.cFormat) return cFormatter(format.cFormat, type);
  if (format.daysSince) {
    const [{ bytesMax, write }, epoch] = [formatterFor(INT32), epochOf(format)];
    return { bytesMax, write: (date, at) => write((date as number) - epoch, at) };
  }
  if (isMoment(type.kind)) return momentFormatter(type.kind, writtenPattern(type, format));
  const point = pointOf(format);
  const scale = scaleOf(type);
  if (type.kind === 'decimal' && format.padsDecimals) return paddedFormatter(type.precision, scale, point);
  if (type.kind !== 'float')
    return { bytesMax: 48, write: (value, at) => writeDecimal(value, scale, point, at) };
  const single = type.name === 'sfloat';
  const separator = String.fromCharCode(point);
  return {
    bytesMax: 32,
    write: (value, at) =>
      at + heapBuffer.write(floatText(value as number, single).replace('.', separator), at, 'latin1'),
  };
}

/** Says why a parser refused some text. */
export function notAValue(text: string, type: DataType, format: ValueFormat = {}): BadValue {
  const shown = showValue(text);
  const isRead: Trial = (settings, as = type) =>
    !isInvalid(parseString(parserFor(as, { ...format, ...settings }), text));
  if (isMoment(type.kind)) {
    const { kind } = type;
    const pattern = format.pattern ?? STANDARD_PATTERNS[kind].replace('%f', '');
    const hint = format.pattern ? undefined : () => momentHint(text, kind, isRead);
    return new BadValue(`${shown} is not a ${kind} in the form ${pattern}`, hint);
  }
  if (type.kind !== 'float' && format.spellings === 'text' && mayLackDigits(text))
    return new BadValue(
      `${shown} may have lost digits, as a long number does in a spreadsheet`,
      'Have it written in full. If it need not be exact, read it as dfloat.',
    );
  const point = format.decimalSeparator ?? '.';
  const signed = format.spellings ? withSignFirst(text) : text;
  const exponent = type.kind === 'integer' ? 'e[-+]\\d+' : 'e[-+]?\\d+';
  const isNumber = new RegExp(String.raw`^ *[-+]?(\d+|\d*[${point}]\d+)(${exponent})? *$`, 'i').test(
    ungrouped(signed, format.thousandsSeparator),
  );
  return new BadValue(
    isNumber ? `${shown} does not fit ${showType(type)}` : `${shown} is not a number (${showType(type)})`,
    format.thousandsSeparator ? undefined : () => numberHint(signed, point, isRead),
  );
}

/** Calls a parser on a JavaScript string. */
export function parseString(parse: Parser, text: string): Exact {
  const bytes = Buffer.from(text);
  return withScope(() => {
    const start = allocateBytes(bytes);
    return parse(start, start + bytes.length);
  });
}

/** Calls a formatter for a JavaScript string. */
export function formatString({ bytesMax, write }: Formatter, value: Exact): string {
  return withScope(() => {
    const start = allocate(bytesMax);
    return textAt(start, write(value, start));
  });
}

/** A length counts characters for text, whatever its encoding was, and bytes for raw. */
export function tooLong(start: number, end: number, type: DataType): BadValue | undefined {
  if (!('length' in type) || type.length === undefined || end - start <= type.length) return undefined;
  if (type.kind === 'raw') return new BadValue(`${end - start} bytes do not fit ${showType(type)}`);
  if (kernels.countCharacters(start, end) <= type.length) return undefined;
  return new BadValue(`${showValue(textAt(start, end))} is too long for ${showType(type)}`);
}

/** Raw values are written as hexadecimal text. */
export function rawFromHex(text: string): Buffer {
  const bytes = Buffer.from(text, 'hex');
  if (2 * bytes.length !== text.length) throw new BadValue(`${showValue(text)} is not hexadecimal`);
  return bytes;
}
