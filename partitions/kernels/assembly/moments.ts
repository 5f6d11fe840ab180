// Dates, times and timestamps in formats of a fixed width, whose layouts values/fixed-moment.ts makes. The calendar is
// that of values/calendar.ts.
import {
  FRACTION_AT,
  KIND_AT,
  LANES_AT,
  LIMITS_AT,
  PLACES_AT,
  SIZE_AT,
  CANONICAL,
  IRREGULAR,
  MOMENT_SLOT_BYTES,
  NULL,
  REGULAR,
  WIDE,
  WIDE_BYTES,
} from '../layout';
import {
  cellOf,
  fitsDouble,
  flagsOf,
  markEmpty,
  setExact,
  setFlags,
  setSpan,
  setWord,
  startOf,
} from './cells';
import { joinPairs, POINT, splitDigits, splitPairs, tensFactor, ZERO, ZEROS } from './digits';

const DATE = 0;
const TIME = 1;
const INVALID = i64.MIN_VALUE;
const SECOND: i64 = 1000000;
const DAY: i64 = 86400 * SECOND;
const DAYS_FROM_MARCH_OF_YEAR_ZERO = 719468;

/** The microseconds that some digits after a point stand for, or -1. */
function fractionAt(start: usize, end: usize): i32 {
  let microseconds = 0;
  for (let at = start; at < start + 6; at++) {
    const digit = at < end ? <i32>load<u8>(at) - ZERO : 0;
    if (<u32>digit > 9) return -1;
    microseconds = 10 * microseconds + digit;
  }
  return end - start - 1 < 6 ? microseconds : -1;
}

/** Unless it `converts`, a valid moment gives just the microseconds of its fraction. */
// @inline
function momentAt(start: usize, end: usize, layout: usize, tens: v128, converts: bool = true): i64 {
  const rest = start + load<u32>(layout, SIZE_AT);
  const fraction = load<i32>(layout, FRACTION_AT);
  let microseconds = 0;
  if (fraction > 0) microseconds = end == rest + fraction ? fractionAt(rest, end) : -1;
  else if (end != rest)
    microseconds = fraction < 0 && end > rest && load<u8>(rest) == POINT ? fractionAt(rest + 1, end) : -1;
  const front = v128.xor(v128.load(start), v128.load(layout));
  const back = v128.xor(v128.load(start, 16), v128.load(layout, 16));
  const excess = v128.or(
    i8x16.sub_sat_u(front, v128.load(layout, LIMITS_AT)),
    i8x16.sub_sat_u(back, v128.load(layout, LIMITS_AT + 16)),
  );
  if (microseconds < 0 || v128.any_true(excess)) return INVALID;
  const places = v128.load(layout, PLACES_AT);
  const digits = v128.or(
    i8x16.swizzle(front, places),
    i8x16.swizzle(back, i8x16.sub(places, i8x16.splat(16))),
  );
  const pairs = joinPairs(digits, tens);

  const kind = load<i32>(layout, KIND_AT);
  let time: i64 = 0;
  if (kind != DATE) {
    const clock = <u64>i64x2.extract_lane(pairs, 1);
    // Each part gets its top bit from the addition if it is too large.
    if ((clock + 0x7fc47fc47fe8) & 0x800080008000) return INVALID;
    time = <i64>((clock & 0xff) * 3600 + ((clock >> 16) & 0xff) * 60 + (clock >> 32)) * SECOND + microseconds;
    if (kind == TIME) return time;
  }
  const date = <u64>i64x2.extract_lane(pairs, 0);
  const year = <u32>(date & 0xff) * 100 + <u32>((date >> 16) & 0xff);
  const month = <u32>((date >> 32) & 0xff);
  const day = <u32>(date >> 48);
  if (year == 0 || month - 1 > 11 || day == 0) return INVALID;
  if (day > 28 && day > daysInMonth(year, month)) return INVALID;
  if (!converts) return microseconds;
  const isEarly = u32(month < 3);
  const marchYear = year - isEarly;
  const century = marchYear / 100;
  const daysInYear = (979 * (month + 12 * isEarly) - 2919) >> 5;
  const days =
    <i32>(((1461 * marchYear) >> 2) - century + (century >> 2) + daysInYear + day) -
    DAYS_FROM_MARCH_OF_YEAR_ZERO -
    1;
  return kind == DATE ? <i64>days : <i64>days * DAY + time;
}

// @inline
function daysInMonth(year: u32, month: u32): u32 {
  if (month != 2) return 30 | (month ^ (month >> 3));
  return 28 + u32((year & (year % 100 ? 3 : 15)) == 0);
}

/** NaN where the text is not in the layout, or is no moment that a double holds. */
export function readMoment(start: usize, end: usize, layout: usize): f64 {
  const value = momentAt(start, end, layout, tensFactor());
  return fitsDouble(value, value >> 63) ? <f64>value : NaN;
}

/** As `gradeDecimals`. */
export function gradeMoments(column: usize, count: i32, layout: usize, wides: usize): i32 {
  if (wides) return grade(column, count, layout, wides, true);
  return grade(column, count, layout, 0, false);
}

// @inline
function grade(column: usize, count: i32, layout: usize, wides: usize, converts: bool): i32 {
  const tens = tensFactor();
  const plainSize = load<i32>(layout, FRACTION_AT) < 0 ? load<u32>(layout, SIZE_AT) : u32.MAX_VALUE;
  let found = CANONICAL;
  for (let row = 0; row < count; row++) {
    const span = load<u64>(cellOf(column, row));
    const size = <u32>(span >> 32) - <u32>span;
    if (size == 0) {
      found = min(found, markEmpty(column, row));
      continue;
    }
    const value = momentAt(<usize>span, <usize>(span >> 32), layout, tens, converts);
    if (value == INVALID) return IRREGULAR;
    if (size > plainSize && (size != plainSize + 7 || value % SECOND == 0)) found = REGULAR;
    if (converts) setExact(column, row, value, value >> 63, wides + <usize>row * WIDE_BYTES);
  }
  return found;
}

/**
 * Replaces text by its values, and lists in `left` the rows that are not in the layout. Returns how many those are.
 * `wides` has room for a wide value in each row.
 */
export function readMoments(column: usize, count: i32, layout: usize, wides: usize, left: usize): i32 {
  const tens = tensFactor();
  let leftCount = 0;
  for (let row = 0; row < count; row++) {
    const span = load<u64>(cellOf(column, row));
    const value = momentAt(<usize>span, <usize>(span >> 32), layout, tens);
    if (value == INVALID) setWord(left, leftCount++, row);
    else setExact(column, row, value, value >> 63, wides + <usize>row * WIDE_BYTES);
  }
  return leftCount;
}

/** yyyymmdd as digit values. */
// @inline
function dateDigits(days: i32): u64 {
  const quarterDays = <u32>(4 * (days + DAYS_FROM_MARCH_OF_YEAR_ZERO) + 3);
  const inCentury = (quarterDays % 146097) | 3;
  const daysInYear = (inCentury % 1461) >> 2;
  const monthAndDay = 2141 * daysInYear + 197913;
  const isEarly = u32(daysInYear > 305);
  const year = 100 * (quarterDays / 146097) + inCentury / 1461 + isEarly;
  const month = (monthAndDay >> 16) - 12 * isEarly;
  const day = (monthAndDay & 0xffff) / 2141 + 1;
  return splitPairs(u64(year / 100) | (u64(year % 100) << 16) | (u64(month) << 32) | (u64(day) << 48));
}

// @inline
function spell(value: i64, layout: usize, out: usize): usize {
  const kind = load<i32>(layout, KIND_AT);
  let days = <i32>value;
  let clock: u64 = 0;
  let microseconds: u64 = 0;
  if (kind != DATE) {
    const sinceYearZero = <u64>(value + DAY * DAYS_FROM_MARCH_OF_YEAR_ZERO);
    const seconds = <u32>((sinceYearZero / <u64>SECOND) % 86400);
    days = <i32>(sinceYearZero / <u64>DAY) - DAYS_FROM_MARCH_OF_YEAR_ZERO;
    microseconds = sinceYearZero % <u64>SECOND;
    clock = splitPairs(u64(seconds / 3600) | (u64((seconds / 60) % 60) << 16) | (u64(seconds % 60) << 32));
  }
  const digits = i64x2.replace_lane(i64x2.splat(dateDigits(days)), 1, clock);
  v128.store(out, v128.or(i8x16.swizzle(digits, v128.load(layout, LANES_AT)), v128.load(layout)));
  v128.store(
    out,
    v128.or(i8x16.swizzle(digits, v128.load(layout, LANES_AT + 16)), v128.load(layout, 16)),
    16,
  );
  out += load<u32>(layout, SIZE_AT);
  const fraction = load<i32>(layout, FRACTION_AT);
  if (fraction == 0 || (fraction < 0 && microseconds == 0)) return out;
  if (fraction < 0) store<u8>(out++, POINT);
  store<u64>(out, (splitDigits(microseconds) | ZEROS) >> 16);
  return out + (fraction < 0 ? 6 : fraction);
}

/** Returns the end of the text. It needs MOMENT_SLOT_BYTES of room. */
export function writeMoment(value: f64, layout: usize, out: usize): usize {
  return spell(<i64>value, layout, out);
}

/** Points `text` at the values, written in a slot for each row from `out` on. */
export function formatMoments(column: usize, count: i32, layout: usize, text: usize, out: usize): void {
  for (let row = 0; row < count; row++, out += MOMENT_SLOT_BYTES) {
    const flags = flagsOf(column, row);
    setFlags(text, row, flags & ~WIDE);
    if (flags & NULL) setSpan(text, row, 0, 0);
    else {
      const value = flags & WIDE ? load<i64>(startOf(column, row)) : <i64>load<f64>(cellOf(column, row));
      setSpan(text, row, out, spell(value, layout, out));
    }
  }
}
