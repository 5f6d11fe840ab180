import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DATE, decimal, DFLOAT, parseDataType, TIMESTAMP } from '../../config/data-type.ts';
import {
  dateFrom,
  FIRST_DATE,
  isoWeekOf,
  LAST_DATE,
  partsOf,
  weekdayOf,
} from '../../partitions/values/calendar.ts';
import { add, divide, exact, multiply, ROUNDINGS } from '../../partitions/values/exact.ts';
import { rangeOf } from '../../partitions/values/range.ts';
import { formatString, formatterFor, parserFor, parseString } from '../../partitions/values/value-text.ts';
import { runs } from '../support/setup.js';

const whole = fc.oneof(
  fc.bigInt(-100n, 100n),
  fc.bigInt(-(2n ** 54n), 2n ** 54n),
  fc.bigInt(-(10n ** 38n) + 1n, 10n ** 38n - 1n),
);

test('every day of the calendar is the one that Date knows', () => {
  for (let date = FIRST_DATE; date <= LAST_DATE; date++) {
    const known = new Date(date * 86_400_000);
    const { year, month, day } = partsOf(date);
    const isRight =
      year === known.getUTCFullYear() && month === known.getUTCMonth() + 1 && day === known.getUTCDate();
    if (!isRight || weekdayOf(date) !== known.getUTCDay() || dateFrom(year, month, day) !== date)
      expect.fail(known.toISOString());
  }
  expect([dateFrom(2008, 8, 18), dateFrom(2021, 1, 3), dateFrom(2024, 12, 30)].map(isoWeekOf)).toEqual([
    34, 53, 1,
  ]);
});

test('exact arithmetic is that of bigints, in one form', () => {
  const rounded = (a, b, rounding) => {
    const [quotient, rest, sign] = [a / b, a % b, a < 0n === b < 0n ? 1n : -1n];
    const isAway = {
      ceil: sign > 0,
      floor: sign < 0,
      trunc_zero: false,
      round_inf: 4n * rest * rest >= b * b,
    }[rounding];
    return rest !== 0n && isAway ? quotient + sign : quotient;
  };
  fc.assert(
    fc.property(whole, whole, fc.constantFrom(...ROUNDINGS), (a, b, rounding) => {
      expect(add(exact(a), exact(b))).toBe(exact(a + b));
      expect(multiply(exact(a), exact(b))).toBe(exact(a * b));
      if (b !== 0n) expect(divide(exact(a), exact(b), rounding)).toBe(exact(rounded(a, b, rounding)));
    }),
    runs(5000),
  );
});

test('decimals, floats and timestamps read back from their text', () => {
  const [first, last] = rangeOf(TIMESTAMP);
  fc.assert(
    fc.property(
      whole,
      fc.nat(38),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.bigInt(first, last),
      (digits, scale, float, moment) => {
        for (const [type, value] of [
          [decimal(38, scale), exact(digits)],
          [DFLOAT, float + 0],
          [TIMESTAMP, exact(moment)],
        ]) {
          expect(parseString(parserFor(type), formatString(formatterFor(type), value))).toBe(value);
        }
        const short = formatString(formatterFor(decimal(38, scale % 9)), exact(digits % 10n ** 12n));
        expect(parseString(parserFor(DFLOAT), short)).toBe(Number(short) + 0);
      },
    ),
    runs(3000),
  );
});

test.each([
  ['decimal[7,2]', ' -00012.5 ', '-12.50'],
  ['decimal[4,0]', ' 0007.', '7'],
  ['decimal[3,2]', '.500', '0.50'],
  ['decimal[3,2]', '0.505', null],
  ['decimal[3,2]', '10', null],
  ['decimal[9,2]', '1,5', null],
  ['decimal[9,2]', '1e3', null],
  ['int8', '-128', '-128'],
  ['int8', '128', null],
  ['int32', '+7.0', '7'],
  ['int32', '1.000', null],
  ['int32', '-', null],
  ['uint8', '-1', null],
  ['int64', '-9223372036854775808', '-9223372036854775808'],
  ['int64', '9223372036854775808', null],
  ['uint64', '18446744073709551615', '18446744073709551615'],
  ['sfloat', '0.1', '0.1'],
  ['sfloat', '1e39', null],
  ['dfloat', '1.5E+300', '1.5e+300'],
  ['dfloat', 'NaN', null],
  ['dfloat', '0x10', null],
  ['date', '2024-02-29', '2024-02-29'],
  ['date', '2023-02-29', null],
  ['date', '2026/3/1', '2026-03-01'],
  ['date', '20260301', '2026-03-01'],
  ['date', '01-MAR-2026', '2026-03-01'],
  ['date', '2026年3月1日', '2026-03-01'],
  ['date', '2026-03-01 00:00:00', '2026-03-01'],
  ['date', '2026-03-01 08:00:00', null],
  ['date', '01/03/2026', null],
  ['time', '8:05', '08:05:00'],
  ['time', '12:30:00 AM', '00:30:00'],
  ['time', '24:00:00', null],
  ['time[microseconds]', '08:00:00', '08:00:00.000000'],
  ['timestamp', '1969-12-31T23:59:59.922357', '1969-12-31 23:59:59.922357'],
  ['timestamp', '9999-12-31 23:59:59.999999', '9999-12-31 23:59:59.999999'],
  ['timestamp', '2026-03-01 08:00:00.1234567', null],
  ['timestamp', '2026-03-01T08:00:00+08:00', null],
])('%s reads %j as %j', (spelling, source, expected) => {
  const type = parseDataType(spelling);
  const value = parseString(parserFor(type), source);
  expect(Number.isNaN(value) ? null : formatString(formatterFor(type), value)).toBe(expected);
});

test.each([
  ['%yy%mm%dd', '080818', '1908-08-18'],
  ['%1950yy%mm%dd', '080818', '2008-08-18'],
  ['%yyyy%ddd', '2008231', '2008-08-18'],
  ['%eeee, %d %mmmm %yyyy', 'Monday, 18 August 2008', '2008-08-18'],
  ['%(d,s)-%(mmm,u)-%yyyy', ' 8-AUG-2008', '2008-08-08'],
])('the format %s reads and writes %s', (pattern, source, plain) => {
  const value = parseString(parserFor(DATE, { pattern }), source);
  expect(formatString(formatterFor(DATE), value)).toBe(plain);
  expect(formatString(formatterFor(DATE, { pattern }), value)).toBe(source);
});
