import { jobError } from '../../config/diagnostics.ts';
import { MONTH_NAMES, WEEKDAY_NAMES } from './calendar.ts';

/** The parts of a moment, as indexes into a list of numbers. */
export const Part = {
  year: 0,
  month: 1,
  day: 2,
  yearDay: 3,
  hour: 4,
  minute: 5,
  second: 6,
  microsecond: 7,
  clockHour: 8,
  afternoon: 9,
  weekdayFromSunday: 10,
  weekdayFromMonday: 11,
  week: 12,
  /** From UTC, in seconds. */
  offset: 13,
  literal: 14,
} as const;

export interface PatternStep {
  part: number;
  /** Digits; for a literal, its byte. */
  least: number;
  most: number;
  /** How anything but plain digits is read and written. */
  style: 'digits' | 'spaced' | 'names' | 'century' | 'fraction' | 'optional fraction' | 'offset';
  /** For names, that of 1 first. */
  names: string[];
  firstYear: number;
}

function step(part: number, least: number, most = least, more: Partial<PatternStep> = {}): PatternStep {
  return { part, least, most, style: 'digits', names: [], firstYear: 0, ...more };
}

function named(part: number, names: string[], length?: number): PatternStep {
  return step(part, 0, 0, { style: 'names', names: names.map((name) => name.slice(0, length)) });
}

const TAGS: Record<string, PatternStep> = {
  yyyy: step(Part.year, 4),
  yy: step(Part.year, 2, 2, { style: 'century', firstYear: 1900 }),
  mmmm: named(Part.month, MONTH_NAMES),
  mmm: named(Part.month, MONTH_NAMES, 3),
  mm: step(Part.month, 2),
  m: step(Part.month, 1, 2),
  ddd: step(Part.yearDay, 3),
  dd: step(Part.day, 2),
  d: step(Part.day, 1, 2),
  eeee: named(Part.weekdayFromSunday, WEEKDAY_NAMES),
  eee: named(Part.weekdayFromSunday, WEEKDAY_NAMES, 3),
  e: step(Part.weekdayFromSunday, 1),
  E: step(Part.weekdayFromMonday, 1),
  WW: step(Part.week, 2),
  W: step(Part.week, 1, 2),
  hh: step(Part.hour, 2),
  h: step(Part.hour, 1, 2),
  HH: step(Part.clockHour, 2),
  H: step(Part.clockHour, 1, 2),
  nn: step(Part.minute, 2),
  n: step(Part.minute, 1, 2),
  ss: step(Part.second, 2),
  s: step(Part.second, 1, 2),
  SSSSSS: step(Part.microsecond, 6, 6, { style: 'fraction' }),
  SSS: step(Part.microsecond, 3, 3, { style: 'fraction' }),
  aa: named(Part.afternoon, ['am', 'pm']),
  f: step(Part.microsecond, 1, 9, { style: 'optional fraction' }),
  z: step(Part.offset, 0, 0, { style: 'offset' }),
};

const TAG = String.raw`\d{4}yy|ss?\.\d|${Object.keys(TAGS).join('|')}`;
const PIECE = new RegExp(String.raw`%(${TAG})|%\((${TAG})((?:,[a-z])*)\)|%(%)|([^%])|(%\w*)`, 'gu');

function stepsOfTag(tag: string, options: string): PatternStep[] {
  if (/^\d/.test(tag)) return [{ ...TAGS.yy, firstYear: parseInt(tag) }];
  const [name, digits] = tag.split('.');
  const base = { ...TAGS[name] };
  if (base.style === 'digits' && options.includes('s')) base.style = 'spaced';
  if (options.includes('v')) base.least = 1;
  if (options.includes('u')) base.names = base.names.map((word) => word.toUpperCase());
  if (options.includes('w')) base.names = base.names.map((word) => word.toLowerCase());
  if (options.includes('t')) base.names = base.names.map((word) => word[0].toUpperCase() + word.slice(1));
  if (!digits || digits === '0') return [base];
  return [base, step(Part.literal, 46), step(Part.microsecond, 1, Number(digits), { style: 'fraction' })];
}

/** Compiles a format such as `%yyyy-%mm-%dd`. */
export function compileDatePattern(pattern: string): PatternStep[] {
  return [...pattern.matchAll(PIECE)].flatMap(
    ([, tag, bracketed, options = '', percent, literal, unknown]) => {
      if (unknown) {
        throw jobError(`unknown tag ${unknown} in the format ${pattern}`, {
          hint: 'The usual tags are %yyyy %mm %dd %hh %nn %ss.',
        });
      }
      if (tag ?? bracketed) return stepsOfTag(tag ?? bracketed, options);
      return [...Buffer.from(percent ?? literal)].map((byte) => step(Part.literal, byte));
    },
  );
}

/** Refuses a format that names a part which the type lacks, or that cannot be read to give the type. */
export function checkDatePattern(
  pattern: string,
  kind: 'date' | 'time' | 'timestamp',
  reading: boolean,
): void {
  const parts = compileDatePattern(pattern)
    .map(({ part }) => part)
    .filter((part) => part !== Part.literal);
  const isClock = (part: number): boolean => part >= Part.hour && part <= Part.afternoon;
  const mistake =
    (kind !== 'timestamp' &&
      parts.includes(Part.offset) &&
      'has an offset, which only a timestamp can have') ||
    (kind === 'time' && !parts.every(isClock) && 'has a part of a date; minutes are %nn') ||
    (kind === 'date' && !reading && parts.some(isClock) && 'has a part of a time') ||
    (reading && new Set(parts).size < parts.length && 'has a part twice; minutes are %nn') ||
    (/%hh?\W?%mm/.test(pattern) && 'has a month after the hour; minutes are %nn') ||
    (reading && kind !== 'time' && !parts.includes(Part.year) && 'has no year, such as %yyyy') ||
    (parts.length === 0 && 'has no tag, such as %yyyy or %hh');
  if (mistake) throw jobError(`the ${kind} format ${pattern} ${mistake}`);
}
