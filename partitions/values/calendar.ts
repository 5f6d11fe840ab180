// The proleptic Gregorian calendar, with no zone. A date counts days from 1970-01-01, a time counts
// microseconds from midnight, and a timestamp counts them from 1970-01-01 00:00:00.
import { add, divide, type Exact, multiply, subtract } from './exact.ts';

export const SECOND = 1_000_000;
export const DAY = 86_400 * SECOND;

export const MONTH_NAMES =
  'January February March April May June July August September October November December'.split(' ');
export const WEEKDAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

// Counted from March, months follow one pattern and the leap day comes last, so dates need no table and no branch.
// The constants are those of Neri and Schneider, "Euclidean affine functions and their application to calendar algorithms".
const DAYS_FROM_MARCH_OF_YEAR_ZERO = 719_468;

export function isLeapYear(year: number): boolean {
  return (year & 3) === 0 && (year % 100 !== 0 || year % 400 === 0);
}

/** A month of 13 is the next year's first. */
function firstDayOfMonth(year: number, month: number): number {
  const isEarly = (month - 3) >>> 31;
  const marchYear = (year - isEarly) | 0;
  const century = (marchYear / 100) | 0;
  const daysInYear = (979 * (month + 12 * isEarly) - 2919) >> 5;
  return ((1461 * marchYear) >> 2) - century + (century >> 2) + daysInYear - DAYS_FROM_MARCH_OF_YEAR_ZERO;
}

export function daysInMonth(year: number, month: number): number {
  return firstDayOfMonth(year, month + 1) - firstDayOfMonth(year, month);
}

export function firstDayOfYear(year: number): number {
  return firstDayOfMonth(year, 1);
}

export const FIRST_DATE = firstDayOfYear(1);
export const LAST_DATE = firstDayOfYear(10_000) - 1;

/** NaN where there is no such day. */
export function dateFrom(year: number, month: number, day: number): number {
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1) return NaN;
  if (day > 28 && day > daysInMonth(year, month)) return NaN;
  return firstDayOfMonth(year, month) + day - 1;
}

const parts = { year: 0, month: 0, day: 0 };

/** The result is overwritten by the next call. */
export function partsOf(date: number): typeof parts {
  const quarterDays = (4 * (date + DAYS_FROM_MARCH_OF_YEAR_ZERO) + 3) | 0;
  const inCentury = (quarterDays % 146_097) | 3;
  const daysInYear = (inCentury % 1461) >> 2;
  const monthAndDay = 2141 * daysInYear + 197_913;
  const isEarly = (305 - daysInYear) >>> 31;
  parts.year = 100 * ((quarterDays / 146_097) | 0) + ((inCentury / 1461) | 0) + isEarly;
  parts.month = (monthAndDay >> 16) - 12 * isEarly;
  parts.day = (((monthAndDay & 0xffff) / 2141) | 0) + 1;
  return parts;
}

export function yearDayOf(date: number): number {
  return date - firstDayOfYear(partsOf(date).year) + 1;
}

/** Sunday is 0. */
export function weekdayOf(date: number): number {
  return (((date + 4) % 7) + 7) % 7;
}

export function isoWeekOf(date: number): number {
  const thursday = date + 3 - ((weekdayOf(date) + 6) % 7);
  return Math.floor((yearDayOf(thursday) - 1) / 7) + 1;
}

/** NaN where there is no such time. */
export function timeFrom(hour: number, minute: number, second: number, microsecond: number): number {
  if (Math.min(hour, minute, second, microsecond) < 0) return NaN;
  if (hour > 23 || minute > 59 || second > 59 || microsecond >= SECOND) return NaN;
  return (hour * 3600 + minute * 60 + second) * SECOND + microsecond;
}

export function timestampFrom(date: number, time: number): Exact {
  return Number.isNaN(date + time) ? NaN : add(multiply(date, DAY), time);
}

export function dateOf(timestamp: Exact): number {
  if (typeof timestamp === 'bigint') return Number(divide(timestamp, DAY, 'floor'));
  const date = Math.floor(timestamp / DAY);
  return date * DAY > timestamp ? date - 1 : date;
}

export function timeOf(timestamp: Exact): number {
  return Number(subtract(timestamp, multiply(dateOf(timestamp), DAY)));
}
