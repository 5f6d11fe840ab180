import { type DataType, DATE, parseDataType, STRING, TIME, TIMESTAMP } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import * as calendar from '../../../partitions/values/calendar.ts';
import { add, divide, type Exact, multiply, subtract } from '../../../partitions/values/exact.ts';
import { formatString, formatterFor } from '../../../partitions/values/value-text.ts';
import { define, type FunctionDefinition } from '../definition.ts';
import { constant } from '../expression.ts';

const { dateFrom, daysInMonth, partsOf, SECOND, weekdayOf } = calendar;
const FINE_TIME = parseDataType('time[microseconds]');
const FINE_TIMESTAMP = parseDataType('timestamp[microseconds]');
const TO_SECONDS = '%yyyy-%mm-%dd %hh:%nn:%ss';
const JULIAN_DAY_OF_1970 = 2_440_588;

export function weekdayNamed(name = 'Sunday'): number {
  const weekday = calendar.WEEKDAY_NAMES.findIndex(
    (known) => name.length >= 3 && known.toLowerCase().startsWith(name.toLowerCase()),
  );
  if (weekday < 0) throw jobError(`${name} is not a day of the week`);
  return weekday;
}

/** A day that the new month lacks becomes its last. */
export function offsetDate(date: number, years: number, months: number, days: number): number {
  const { year, month, day } = partsOf(date);
  const count = 12 * (year + years) + month - 1 + months;
  const [newYear, newMonth] = [Math.floor(count / 12), (count % 12) + 1];
  return dateFrom(newYear, newMonth, Math.min(day, daysInMonth(newYear, newMonth))) + days;
}

export const offsetTimestamp = (base: Exact, seconds: number): Exact =>
  add(add(base, multiply(Math.trunc(seconds), SECOND)), Math.round((seconds % 1) * SECOND));

/** Days from a date to the nearest such weekday after it, or before it where the sign is -1. */
export const daysToWeekday = (date: number, weekday: number, sign: number): number =>
  sign * ((7 + sign * (weekday - weekdayOf(date))) % 7 || 7);

/** A function that gives one part of a date or a time. `result` is that for the example. */
const partOf =
  (kind: 'date' | 'time', example: string) =>
  (name: string, summary: string, result: string, run: (value: number) => number) =>
    define(`${name}(${kind}: ${kind}): int`, {
      summary,
      examples: { [`${name}('${example}')`]: result },
      safe: true,
      run,
    });
const [datePart, timePart] = [partOf('date', '2008-08-18'), partOf('time', '22:30:52.32')];

function clock(
  name: string,
  type: DataType,
  pattern: string,
  length: number,
  what: string,
): FunctionDefinition {
  return define(`${name}(): ${type.kind === 'text' ? 'string' : type.kind}`, {
    summary: `${what} when the job started, by the host's clock.`,
    examples: { [`Len(${name}())`]: String(length) },
    expand: (_, { now }) => constant(formatString(formatterFor(TIMESTAMP, { pattern }), now), type, true),
  });
}

export const dateFunctions = [
  define('DateFromComponents(year: int, month: int, day: int): date', {
    summary: 'The date with these parts.',
    examples: { 'DateFromComponents(2010, 12, 2)': '2010-12-02' },
    checked: true,
    run: dateFrom,
  }),
  define('DateFromDaysSince(days: int, base?: date): date', {
    summary: 'So many days after base, which is 1970-01-01 unless given.',
    examples: { "DateFromDaysSince(18250, '1958-08-18')": '2008-08-05' },
    checked: true,
    run: (days: number, base = 0) => base + days,
  }),
  define('DateOffsetByDays(date: date, days: int): date', {
    summary: 'So many days later.',
    examples: { "DateOffsetByDays('2011-08-18', 2)": '2011-08-20' },
    checked: true,
    run: (date: number, days: number) => date + days,
  }),
  define('DateOffsetByComponents(date: date, years: int, months: int, days: int): date', {
    summary: 'So much later. A day that the new month lacks becomes its last, before the days are added.',
    examples: {
      "DateOffsetByComponents('2011-08-18', 2, 0, 0)": '2013-08-18',
      "DateOffsetByComponents('2024-03-31', 0, -1, 0)": '2024-02-29',
    },
    checked: true,
    run: offsetDate,
  }),
  define('DaysSinceFromDate(a: date, b: date): int', {
    summary: 'a minus b, in days.',
    examples: { "DaysSinceFromDate('2008-08-18', '1958-08-18')": '18263' },
    safe: true,
    run: (a: number, b: number) => a - b,
  }),
  define('DateFromJulianDay(day: int): date', {
    summary: 'The date of a Julian day number.',
    examples: { 'DateFromJulianDay(2454614)': '2008-05-27' },
    checked: true,
    run: (day: number) => day - JULIAN_DAY_OF_1970,
  }),
  datePart('JulianDayFromDate', 'The Julian day number.', '2454697', (date) => date + JULIAN_DAY_OF_1970),
  datePart('YearFromDate', 'The year.', '2008', (date) => partsOf(date).year),
  datePart('MonthFromDate', 'The month.', '8', (date) => partsOf(date).month),
  datePart('MonthDayFromDate', 'The day of the month.', '18', (date) => partsOf(date).day),
  datePart('YeardayFromDate', 'The day of the year.', '231', calendar.yearDayOf),
  datePart(
    'YearweekFromDate',
    'The week of the year, where the first is January 1 to 7. It is not the ISO week.',
    '33',
    (date) => Math.ceil(calendar.yearDayOf(date) / 7),
  ),
  datePart('DaysInMonth', "The length of the date's month.", '31', (date) =>
    daysInMonth(partsOf(date).year, partsOf(date).month),
  ),
  datePart('DaysInYear', "The length of the date's year.", '366', (date) =>
    calendar.isLeapYear(partsOf(date).year) ? 366 : 365,
  ),
  define('WeekdayFromDate(date: date, first?: format): int', {
    summary: 'The day of the week, where first (Sunday unless given) is 0.',
    examples: { "WeekdayFromDate('2008-08-18')": '1', "WeekdayFromDate('2008-08-18', 'saturday')": '2' },
    safe: true,
    bind({ constants: [name] }) {
      const first = weekdayNamed(name);
      return (date: number) => weekdayOf(date - first);
    },
  }),
  ...(
    [
      ['Next', 1, 'after', '21'],
      ['Previous', -1, 'before', '14'],
    ] as const
  ).map(([name, sign, word, day]) =>
    define(`${name}WeekdayFromDate(date: date, weekday: format): date`, {
      summary: `The nearest such weekday ${word} the date.`,
      examples: { [`${name}WeekdayFromDate('2008-08-18', 'Thu')`]: `2008-08-${day}` },
      checked: true,
      bind({ constants: [weekdayName] }) {
        const weekday = weekdayNamed(weekdayName);
        return (date: number) => date + daysToWeekday(date, weekday, sign);
      },
    }),
  ),
  timePart('HoursFromTime', 'The hour.', '22', (time) => Math.floor(time / SECOND / 3600)),
  timePart('MinutesFromTime', 'The minute.', '30', (time) => Math.floor(time / SECOND / 60) % 60),
  timePart('SecondsFromTime', 'The whole second.', '52', (time) => Math.floor(time / SECOND) % 60),
  timePart('MicroSecondsFromTime', 'The microseconds after the second.', '320000', (time) => time % SECOND),
  timePart('MidnightSecondsFromTime', 'Whole seconds since midnight.', '81052', (time) =>
    Math.floor(time / SECOND),
  ),
  define('TimeFromMidnightSeconds(seconds: float): time', {
    summary: 'The time so many seconds after midnight.',
    examples: { 'TimeFromMidnightSeconds(240)': '00:04:00' },
    checked: true,
    run: (seconds: number) => Math.round(seconds * SECOND),
  }),
  define('TimestampToDate(x: timestamp): date', {
    summary: 'The date part.',
    examples: { "TimestampToDate('1958-08-18 20:06:58')": '1958-08-18' },
    safe: true,
    run: calendar.dateOf,
  }),
  define('TimestampToTime(x: timestamp): time', {
    summary: 'The time part.',
    examples: { "TimestampToTime('9999-12-31 20:06:58')": '20:06:58' },
    safe: true,
    run: calendar.timeOf,
  }),
  define('TimestampFromDateTime(date: date, time: time): timestamp', {
    summary: 'Joins a date and a time.',
    examples: { "TimestampFromDateTime('2008-08-18', '22:30:52')": '2008-08-18 22:30:52' },
    safe: true,
    run: calendar.timestampFrom,
  }),
  define('SecondsSinceFromTimestamp(a: timestamp, b: timestamp): float', {
    summary: 'a minus b, in seconds.',
    examples: { "SecondsSinceFromTimestamp('2008-08-18 22:30:52', '2008-08-19 22:30:52')": '-86400' },
    safe: true,
    run: (a: Exact, b: Exact) => Number(subtract(a, b)) / SECOND,
  }),
  define('TimestampFromSecondsSince(seconds: float, base?: timestamp): timestamp', {
    summary: 'So many seconds after base, which is the start of 1970 unless given.',
    examples: { "TimestampFromSecondsSince(2563, '2008-08-18 22:30:52')": '2008-08-18 23:13:35' },
    checked: true,
    run: (seconds: number, base: Exact = 0) => offsetTimestamp(base, seconds),
  }),
  define('TimestampFromTimet(seconds: long): timestamp', {
    summary: 'From Unix time, as UTC.',
    examples: { 'TimestampFromTimet(1234567890)': '2009-02-13 23:31:30' },
    checked: true,
    run: (seconds: Exact) => multiply(seconds, SECOND),
  }),
  define('TimetFromTimestamp(x: timestamp): long', {
    summary: 'To Unix time, as UTC.',
    examples: { "TimetFromTimestamp('2009-02-13 23:31:30')": '1234567890' },
    safe: true,
    run: (timestamp: Exact) => divide(timestamp, SECOND, 'floor'),
  }),
  clock('CurrentDate', DATE, '%yyyy-%mm-%dd', 10, 'The date'),
  clock('CurrentTime', TIME, '%hh:%nn:%ss', 8, 'The time'),
  clock('CurrentTimeMS', FINE_TIME, '%hh:%nn:%ss.6', 15, 'The time, with its fraction,'),
  clock('CurrentTimestamp', TIMESTAMP, TO_SECONDS, 19, 'The timestamp'),
  clock('CurrentTimestampMS', FINE_TIMESTAMP, `${TO_SECONDS}.6`, 26, 'The timestamp, with its fraction,'),
  clock('TimeDate', STRING, '%hh:%nn:%ss %dd %mmm %yyyy', 20, 'Text such as `16:21:48 20 Jun 2008` for'),
];
