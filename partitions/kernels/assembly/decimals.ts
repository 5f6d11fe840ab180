// Whole columns of integers and decimals in plain digits, with no branch on any digit. A kernel that takes `left` lists
// there the rows that it leaves to values/number-text.ts, and returns how many there are.
import { CANONICAL, DECIMAL_SLOT_BYTES, IRREGULAR, NULL, REGULAR, WIDE, WIDE_BYTES } from '../layout';
import { atMost, lastLanes, pinned, repeated } from './bytes';
import { cellOf, endOf, flagsOf, markEmpty, setExact, setFlags, setSpan, setWord, startOf } from './cells';
import { hundredsFactor, joinLanes, laneNumbers, splitDigits, tensFactor, ZERO, ZEROS } from './digits';

const MINUS = 45;

/** The sixteen bytes before an address, less `zeros`, with 0 in place of all but the last `size`. */
// @inline
function lastDigits(end: usize, size: i32, zeros: v128): v128 {
  return v128.and(v128.xor(v128.load(end - 16), zeros), lastLanes(size));
}

/**
 * Says how a column of text is spelt, and makes its empty cells null. It is regular if each other cell has a minus or
 * none, and then digits with a point before the last `scale` of them. It may have up to `digitsMax`, which is 31 at
 * most; and with so many, the first may be `leadMax` at most.
 * With `wides`, room for a wide value in each row, it replaces the text by values. Those mean nothing if it is irregular.
 */
export function gradeDecimals(
  column: usize,
  count: i32,
  scale: i32,
  point: i32,
  digitsMax: i32,
  leadMax: i32,
  isSigned: bool,
  wides: usize,
): i32 {
  if (wides) return grade(column, count, scale, point, digitsMax, leadMax, isSigned, wides, true);
  return grade(column, count, scale, point, digitsMax, leadMax, isSigned, 0, false);
}

// @inline
function grade(
  column: usize,
  count: i32,
  scale: i32,
  point: i32,
  digitsMax: i32,
  leadMax: i32,
  isSigned: bool,
  wides: usize,
  converts: bool,
): i32 {
  const lanes = laneNumbers();
  const atPoint = i8x16.eq(lanes, i8x16.splat(<i8>(scale > 0 ? 15 - scale : 16)));
  const zeros = pinned(v128.bitselect(i8x16.splat(<i8>point), i8x16.splat(<i8>ZERO), atPoint));
  // The digits before the point move up over it.
  const moves = pinned(i8x16.add(lanes, i8x16.lt_s(lanes, i8x16.splat(<i8>(scale > 0 ? 16 - scale : 0)))));
  const tens = tensFactor();
  const hundreds = hundredsFactor();
  const least = scale > 0 ? scale + 2 : 1;
  const most = ((digitsMax + <i32>(scale > 0)) << 8) | (ZERO + leadMax);
  const usualSizes = <u32>max(min(16, (most >> 8) + <i32>(leadMax == 9)) - least, 0);
  const minus = isSigned ? MINUS : -1;
  let highest = i8x16.splat(0);
  let found = CANONICAL;
  for (let row = 0; row < count; row++) {
    const span = load<u64>(cellOf(column, row));
    const end = <usize>(span >> 32);
    let start = <usize>span;
    if (start == end) {
      found = min(found, markEmpty(column, row));
      continue;
    }
    const isNegative = <i32>(<i32>load<u8>(start) == minus);
    start += isNegative;
    const size = <i32>(end - start);
    const lead = <i32>load<u8>(start);
    const digits = lastDigits(end, <i32>atMost(size, 16), zeros);
    highest = i8x16.max_u(highest, digits);
    const lower = converts ? joinLanes(i8x16.swizzle(digits, moves), tens, hundreds) : 0;
    if (converts) store<f64>(cellOf(column, row), <f64>((lower ^ -(<i64>isNegative)) + isNegative));
    // Neither of these is common.
    if (
      (<i32>(<u32>(size - least) >= usualSizes)) |
      ((<i32>(lead == ZERO)) & ((<i32>(size > least)) | isNegative))
    ) {
      if (size < least || ((min(size, 33) << 8) | lead) > most) return IRREGULAR;
      const upper = lastDigits(end - 16, max(size - 16, 0), i8x16.splat(<i8>ZERO));
      if (v128.any_true(i8x16.gt_u(upper, i8x16.splat(9)))) return IRREGULAR;
      if (lead == ZERO && (size > least || (isNegative && !v128.any_true(digits)))) found = REGULAR;
      if (!converts || size < 16) continue;
      const unit: u64 = scale > 0 ? 1000000000000000 : 10000000000000000;
      const room = wides + <usize>row * WIDE_BYTES;
      setProduct(column, row, joinLanes(upper, tens, hundreds), unit, lower, isNegative, room);
    }
  }
  return v128.any_true(i8x16.gt_u(highest, v128.andnot(i8x16.splat(9), atPoint))) ? IRREGULAR : found;
}

/** Sets a cell to `upper * unit + lower`, with a sign. All three are below 2^54. */
// @inline
function setProduct(
  column: usize,
  row: i32,
  upper: u64,
  unit: u64,
  lower: u64,
  isNegative: i32,
  room: usize,
): void {
  const first = (upper & 0xffffffff) * (unit & 0xffffffff);
  const middle = (upper >> 32) * (unit & 0xffffffff) + (upper & 0xffffffff) * (unit >> 32) + (first >> 32);
  const low = ((middle << 32) | (first & 0xffffffff)) + lower;
  const high = (upper >> 32) * (unit >> 32) + (middle >> 32) + u64(low < lower);
  if (isNegative) setExact(column, row, -low, ~high + u64(low == 0), room);
  else setExact(column, row, low, high, room);
}

/** Replaces text by its value, where it has at most 15 characters after any minus and lies within the bounds. */
export function parseDecimals(
  column: usize,
  count: i32,
  scale: i32,
  point: i32,
  least: f64,
  most: f64,
  left: usize,
): i32 {
  const lanes = laneNumbers();
  const points = repeated(point - ZERO);
  const tens = tensFactor();
  const hundreds = hundredsFactor();
  let leftCount = 0;
  for (let row = 0; row < count; row++) {
    const end = endOf(column, row);
    let size = <i32>(end - startOf(column, row));
    if (<u32>(size - 1) < 16) {
      const isNegative = load<u8>(end - size) == MINUS;
      size -= <i32>isNegative;
      const text = v128.and(i8x16.sub(v128.load(end - 16), i8x16.splat(<i8>ZERO)), lastLanes(size));
      const pointLane = 31 - clz(i8x16.bitmask(i8x16.eq(text, points)));
      // The digits before the point move up over it.
      const digits = i8x16.swizzle(text, i8x16.add(lanes, i8x16.le_s(lanes, i8x16.splat(<i8>pointLane))));
      let missing = scale - select<i32>(0, 15 - pointLane, pointLane < 0);
      const isPlain =
        (<i32>i8x16.all_true(i8x16.le_u(digits, i8x16.splat(9)))) & (<i32>(size > <i32>(pointLane >= 0)));
      let value = <f64>joinLanes(digits, tens, hundreds);
      for (; missing > 0; missing--) value *= 10;
      value = select<f64>(0 - value, value, isNegative);
      if (isPlain & (<i32>(missing == 0)) & (<i32>(value >= least)) & (<i32>(value <= most))) {
        store<f64>(cellOf(column, row), value);
        setFlags(column, row, 0);
        continue;
      }
    }
    setWord(left, leftCount++, row);
  }
  return leftCount;
}

/** Writes the 40 digits of a wide number's size from `out` on, and returns how many of them are leading zeros. */
function spellWide(wide: usize, out: usize): i32 {
  let low = load<u64>(wide);
  let high = load<u64>(wide, 8);
  if (<i64>high < 0) {
    high = ~high + u64(low == 0);
    low = -low;
  }
  let zeros = 0;
  for (let at = 32; low | high; at -= 8) {
    const middle = ((high % 100000000) << 32) | (low >> 32);
    const rest = ((middle % 100000000) << 32) | (low & 0xffffffff);
    high /= 100000000;
    low = ((middle / 100000000) << 32) | (rest / 100000000);
    const digits = splitDigits(rest % 100000000);
    store<u64>(out + at, digits | ZEROS);
    zeros = at + <i32>(ctz(digits) >> 3);
  }
  return zeros;
}

/** Points `text` at the values, written in a slot for each row from `out` on. The scale must be below 16. */
export function formatDecimals(
  column: usize,
  count: i32,
  scale: i32,
  point: i32,
  text: usize,
  out: usize,
): void {
  const fraction = pinned(i8x16.add(laneNumbers(), i8x16.splat(<i8>(16 - scale))));
  const hasPoint = <usize>(scale > 0);
  for (let row = 0; row < count; row++, out += DECIMAL_SLOT_BYTES) {
    const flags = flagsOf(column, row);
    setFlags(text, row, flags & ~WIDE);
    // The digits end 41 bytes into the slot, and those of the fraction then move on by one.
    const last = out + 25;
    let zeros: i32, isNegative: bool, digits: v128;
    if (flags & NULL) {
      setSpan(text, row, 0, 0);
      continue;
    } else if (flags & WIDE) {
      zeros = spellWide(startOf(column, row), out + 1) - 24;
      isNegative = load<i64>(startOf(column, row), 8) < 0;
      digits = v128.load(last);
    } else {
      const value = load<f64>(cellOf(column, row));
      let size = <u64>(<i64>abs(value));
      let front: u64 = 0;
      if (size >= 100000000) {
        const upper = size / 100000000;
        front = splitDigits(upper);
        size -= upper * 100000000;
      }
      const back = splitDigits(size);
      zeros = <i32>((ctz(front) + (ctz(back) & -u64(front == 0))) >> 3);
      isNegative = value < 0;
      digits = i64x2.replace_lane(i64x2.splat(front | ZEROS), 1, back | ZEROS);
      v128.store(last, digits);
    }
    if (hasPoint) {
      v128.store(last + 17 - scale, i8x16.swizzle(digits, fraction));
      store<u8>(last + 16 - scale, point);
    }
    const sign = last - 1 + atMost(zeros, 15 - scale);
    store<u8>(sign, MINUS);
    setSpan(text, row, sign + <usize>!isNegative, last + 16 + hasPoint);
  }
}
