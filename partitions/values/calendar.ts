// The proleptic Gregorian calendar, with no zone. A date counts days from 1970-01-01, a time counts
// microseconds from midnight, and a timestamp counts them from 1970-01-01 00:00:00.
import { add, divide, type Exact, multiply, subtract } from './exact.ts';

export const SECOND = 1_000_000;
export const DAY = 86_400 * SECOND;

export const MONTH_NAMES =
  'January February March April May June July August September October November December'.split(' ');
export const WEEKDAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

const DAYS_BEFORE_MONTH = new Int32Array([0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365]);
const DAYS_FROM_YEAR_ONE = 719_162;

export function isLeapYear(year: number): boolean {
  return (year & 3) === 0 && (year % 100 !== 0 || year % 400 === 0);
}

function daysBeforeMonth(year: number, month: number): number {
  return DAYS_BEFORE_MONTH[month] + (month > 2 && isLeapYear(year) ? 1 : 0);
}

export function daysInMonth(year: number, month: number): number {
  return daysBeforeMonth(year, month + 1) - daysBeforeMonth(year, month);
}

export function firstDayOfYear(year: number): number {
  const past = year - 1;
  return 365 * past + (past >> 2) - ((past / 100) | 0) + ((past / 400) | 0) - DAYS_FROM_YEAR_ONE;
}

export const FIRST_DATE = firstDayOfYear(1);
export const LAST_DATE = firstDayOfYear(10_000) - 1;

/** NaN where there is no such day. */
export function dateFrom(year: number, month: number, day: number): number {
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1) return NaN;
  if (day > 28 && day > daysInMonth(year, month)) return NaN;
  return firstDayOfYear(year) + daysBeforeMonth(year, month) + day - 1;
}

export interface DateParts {
  year: number;
  month: number;
  day: number;
  yearDay: number;
}

const parts: DateParts = { year: 0, month: 0, day: 0, yearDay: 0 };

/** The result is overwritten by the next call. */
export function partsOf(date: number): DateParts {
  let year = (((date + DAYS_FROM_YEAR_ONE + 2) / 365.2425) | 0) + 1;
  let daysIn = (date | 0) - firstDayOfYear(year);
  if (daysIn < 0) daysIn = (date | 0) - firstDayOfYear(--year);
  let month = (daysIn >> 5) + 1;
  if (daysIn >= daysBeforeMonth(year, month + 1)) month++;
  parts.year = year;
  parts.month = month;
  parts.day = daysIn - daysBeforeMonth(year, month) + 1;
  parts.yearDay = daysIn + 1;
  return parts;
}

/** Sunday is 0. */
export function weekdayOf(date: number): number {
  return (((date + 4) % 7) + 7) % 7;
}

export function isoWeekOf(date: number): number {
  const thursday = date + 3 - ((weekdayOf(date) + 6) % 7);
  return Math.floor((partsOf(thursday).yearDay - 1) / 7) + 1;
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
