import { type DataType, DATE, decimal, scaleOf, TIME, TIMESTAMP } from '../../../config/data-type.ts';
import { jobError, suggest } from '../../../config/diagnostics.ts';
import { textAt, u8 } from '../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { casterFor, wholeDigitsOf } from '../../../partitions/values/cast.ts';
import { checkDatePattern, compileDatePattern } from '../../../partitions/values/date-pattern.ts';
import {
  type Exact,
  isInvalid,
  magnitude,
  type Rounding,
  ROUNDINGS,
} from '../../../partitions/values/exact.ts';
import type { MomentKind } from '../../../partitions/values/fixed-moment.ts';
import {
  type Formatter,
  type Parser,
  readDecimal,
  writeDecimal,
  ZERO,
} from '../../../partitions/values/number-text.ts';
import { rangeTest } from '../../../partitions/values/range.ts';
import {
  formatterFor,
  notAValue,
  parserFor,
  STANDARD_PATTERNS,
  type ValueFormat,
} from '../../../partitions/values/value-text.ts';
import { cast, INTERMEDIATE } from '../coercion.ts';
import { type CallSite, define, type FunctionDefinition } from '../definition.ts';
import { constant } from '../expression.ts';
import { knownText } from '../formats.ts';
import { reserve, written } from '../text-space.ts';

const POINT = 46;

/** A parser that makes the row bad where the text is no value. */
export function strictly(parse: Parser, type: DataType, format?: ValueFormat): Parser {
  return (start, end) => {
    const value = parse(start, end);
    if (!isInvalid(value)) return value;
    const { reason } = notAValue(textAt(start, end), type, format);
    throw new BadValue(reason);
  };
}

export function intoText({ bytesMax, write }: Formatter): (value: Exact) => number {
  return (value) => {
    const start = reserve(bytesMax);
    return written(start, write(value, start));
  };
}

function momentReader(type: DataType, pattern = STANDARD_PATTERNS[type.kind as MomentKind]): Parser {
  checkDatePattern(pattern, type.kind as MomentKind, true);
  return strictly(parserFor(type, { pattern }), type, { pattern: pattern.replace('%f', '') });
}

function momentWriter(type: DataType, pattern?: string): (value: Exact) => number {
  if (pattern !== undefined) checkDatePattern(pattern, type.kind as MomentKind, false);
  return intoText(formatterFor(type, { pattern }));
}

function momentConversions(
  name: string,
  type: DataType,
  text: string,
  pattern: string,
  plain: string,
): FunctionDefinition[] {
  return [
    define(`StringTo${name}(s: bytes, format?: format): ${type.kind}`, {
      summary: `Reads a ${type.kind}. The format is ${STANDARD_PATTERNS[type.kind as MomentKind]} unless one is given.`,
      examples: { [`StringTo${name}('${text}', '${pattern}')`]: plain },
      bind: ({ constants: [format] }) => momentReader(type, format),
    }),
    define(`${name}ToString(x: ${type.kind}, format?: format): bytes`, {
      summary: `Writes a ${type.kind}.`,
      examples: { [`${name}ToString('${plain}', '${pattern}')`]: text },
      safe: true,
      bind: ({ args, constants: [format] }) => momentWriter(args[0].type, format),
    }),
  ];
}

function roundingNamed(name: string | undefined): Rounding | undefined {
  const rounding = ROUNDINGS.find((known) => known === name?.toLowerCase());
  if (name === undefined || rounding) return rounding;
  throw jobError(`there is no rounding ${name}`, { hint: suggest(name, ROUNDINGS) });
}

function targetOf({ target }: CallSite): DataType {
  return target?.kind === 'decimal' || target?.kind === 'integer' ? target : INTERMEDIATE;
}

const TO_TARGET = 'in the declared type of the column or variable, or else decimal[38,10]';

function decimalText(type: DataType, options = ''): Formatter {
  const words = options.toLowerCase().split(/[ ,]+/).filter(Boolean);
  const unknown = words.find((word) => word !== 'suppress_zero' && word !== 'fix_zero');
  if (unknown)
    throw jobError(`DecimalToString has no option ${unknown}`, {
      hint: 'It has suppress_zero and fix_zero.',
    });
  const [scale, isPlain] = [scaleOf(type), words.includes('suppress_zero')];
  const wholeDigits = isPlain ? 1 : wholeDigitsOf(type);
  return {
    bytesMax: 48,
    write(value, at) {
      let end = writeDecimal(value, scale, POINT, at, wholeDigits);
      if (!isPlain || scale === 0) return end;
      while (u8[end - 1] === ZERO) end--;
      return u8[end - 1] === POINT ? end - 1 : end;
    },
  };
}

function digitsIn(pattern: string): number {
  return compileDatePattern(pattern).reduce((digits, { most }) => digits + most, 0);
}

function digitConversions(
  name: string,
  type: DataType,
  usual: string,
  [toDecimal, fromDecimal]: Record<string, string>[],
): FunctionDefinition[] {
  const { kind } = type;
  return [
    define(`${name}ToDecimal(${kind}: ${kind}, format?: format): exact`, {
      summary: `A ${kind}'s digits as a number. The format is ${usual} unless one is given.`,
      examples: toDecimal,
      expand({ args: [moment, format = constant(usual)] }, expander) {
        const pattern = knownText(format);
        const digits = pattern === undefined ? 38 : Math.min(38, digitsIn(pattern));
        return cast(expander.call(`${name}ToString`, moment, format), decimal(digits, 0));
      },
    }),
    define(`DecimalTo${name}(x: exact, format?: format): ${kind}`, {
      summary: `Reads the digits of a number, without its sign and point, as a ${kind}.`,
      examples: fromDecimal,
      bind({ constants: [pattern = usual] }) {
        const [read, width] = [momentReader(type, pattern), digitsIn(pattern)];
        return (value: Exact) => {
          const start = reserve(width + 48);
          return read(start, writeDecimal(magnitude(value), 0, POINT, start, width));
        };
      },
    }),
  ];
}

export const conversionFunctions = [
  ...momentConversions('Date', DATE, '18:08:1958', '%dd:%mm:%yyyy', '1958-08-18'),
  ...momentConversions('Time', TIME, '08.30 pm', '%HH.%nn %aa', '20:30:00'),
  ...momentConversions(
    'Timestamp',
    TIMESTAMP,
    '1 Mar 2026 080000.250',
    '%d %mmm %yyyy %hh%nn%ss.3',
    '2026-03-01 08:00:00.250000',
  ),
  ...['DecimalToDecimal', 'DFloatToDecimal'].map((name) =>
    define(`${name}(x: number, rounding?: format): exact`, {
      summary: `x ${TO_TARGET}. Roundings: ceil, floor, round_inf, trunc_zero. With none, losing a digit makes the row bad.`,
      examples: {
        [`${name}(2.5345, 'ceil') as decimal[4,2]`]: '2.54',
        [`${name}(2.5345, 'floor') as decimal[4,2]`]: '2.53',
        [`${name}(-1.5, 'round_inf') as decimal[4,0]`]: '-2',
        [`${name}(-1.5e0, 'trunc_zero') as decimal[4,0]`]: '-1',
      },
      type: targetOf,
      bind: ({ args, constants: [rounding] }, result) =>
        casterFor(args[0].type, result, roundingNamed(rounding))!,
    }),
  ),
  define('StringToDecimal(s: bytes, rounding?: format): exact', {
    summary: `Reads a number ${TO_TARGET}.`,
    examples: { "StringToDecimal('19982.2276', 'ceil') as decimal[7,2]": '19982.23' },
    type: targetOf,
    bind({ constants: [name] }, result) {
      const [fits, scale, rounding] = [rangeTest(result), scaleOf(result), roundingNamed(name)];
      return strictly((start, end) => {
        const value = readDecimal(start, end, scale, POINT, rounding);
        return fits(value) ? value : NaN;
      }, result);
    },
  }),
  define('DecimalToString(x: exact, option?: format): bytes', {
    summary: "With all the digits of its type; or, with 'suppress_zero', with no needless zero.",
    examples: {
      "DecimalToString(12344.120, 'suppress_zero')": '12344.12',
      "DecimalToString(4.00, 'suppress_zero')": '4',
      "DecimalToString(StringToDecimal('4'), 'fix_zero')": '0000000000000000000000000004.0000000000',
    },
    safe: true,
    bind: ({ args, constants: [options] }) => intoText(decimalText(args[0].type, options)),
  }),
  ...digitConversions('Date', DATE, '%yyyy%mm%dd', [
    { "DateToDecimal('2012-08-18', '%dd%mm%yyyy')": '18082012' },
    { 'DecimalToDate(20120818)': '2012-08-18', "DecimalToDate(-108.2012, '%dd%mm%yyyy')": '2012-08-01' },
  ]),
  ...digitConversions('Time', TIME, '%hh%nn%ss', [
    { "TimeToDecimal('20:06:58')": '200658' },
    { 'DecimalToTime(658)': '00:06:58' },
  ]),
  ...digitConversions('Timestamp', TIMESTAMP, '%yyyy%mm%dd%hh%nn%ss', [
    { "TimestampToDecimal('1958-08-18 20:06:58')": '19580818200658' },
    { 'DecimalToTimestamp(19580818200658)': '1958-08-18 20:06:58' },
  ]),
];
