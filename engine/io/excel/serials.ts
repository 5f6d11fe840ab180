// Excel's dates are numbers of days. Its year 1900 has a 29 February.
import { dateFrom } from '../../../partitions/values/calendar.ts';

const [EPOCH, EPOCH_1904] = [dateFrom(1899, 12, 30), dateFrom(1904, 1, 1)];
const FALSE_LEAP_DAY = 60;
export const DAY_MS = 86_400_000;

/** NaN for the days that never were. */
export function dateOfSerial(days: number, isFrom1904: boolean): number {
  if (isFrom1904) return EPOCH_1904 + days;
  return days > FALSE_LEAP_DAY ? EPOCH + days : days > 0 && days < FALSE_LEAP_DAY ? EPOCH + days + 1 : NaN;
}

/** NaN before March 1900, where programs disagree. */
export const serialOfDate = (date: number): number => (date - EPOCH > FALSE_LEAP_DAY ? date - EPOCH : NaN);

/** For the few programs that store a date as text. NaN where it is a time alone, or has a zone or microseconds. */
export function serialOfIso(text: string, isFrom1904: boolean): number {
  const [, day, time = 'T00:00'] = /^(\d{4}-\d\d-\d\d)(T[\d:]+(?:\.\d{1,3}0*)?)?Z?$/.exec(text) ?? [];
  const date = dateFrom(1970, 1, 1) + Date.parse(`${day}${time}Z`) / DAY_MS;
  return isFrom1904 ? date - EPOCH_1904 : serialOfDate(date);
}

/** A cell shows no more digits than this, and keeps no more of those that are typed. */
export const DIGITS_MAX = 15;
