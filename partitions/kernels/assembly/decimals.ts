// Whole columns of the usual short integers and decimals, with no branch on any digit. Each kernel lists the rows that it
// leaves to values/number-text.ts, and returns how many there are.
import { DECIMAL_SLOT_BYTES, NULL, WIDE } from '../layout';
import { cellOf, endOf, flagsOf, setFlags, setSpan, setWord, startOf } from './cells';

const MINUS = 45;
const ZEROS: u64 = 0x3030303030303030;

/** Eight digit values, the first in the lowest byte, as a number. */
// @inline
function joinDigits(digits: u64): u64 {
  digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
  digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
  return (digits * 10000 + (digits >> 32)) & 0xffffffff;
}

/** The inverse, for a number below 10^8. */
// @inline
function splitDigits(number: u64): u64 {
  const high = (number * 109951163) >> 40;
  const fours = high | ((number - high * 10000) << 32);
  const hundreds = ((fours * 10486) >> 20) & 0x0000007f0000007f;
  const twos = hundreds | ((fours - hundreds * 100) << 16);
  const tens = ((twos * 103) >> 10) & 0x000f000f000f000f;
  return tens | ((twos - tens * 10) << 8);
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
  const lanes = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const points = i8x16.splat(<i8>(point - 48));
  let leftCount = 0;
  for (let row = 0; row < count; row++) {
    const end = endOf(column, row);
    let size = <i32>(end - startOf(column, row));
    if (<u32>(size - 1) < 16) {
      const isNegative = load<u8>(end - size) == MINUS;
      size -= <i32>isNegative;
      const own = i8x16.gt_s(lanes, i8x16.splat(<i8>(15 - size)));
      const text = v128.and(i8x16.sub(v128.load(end - 16), i8x16.splat(48)), own);
      const pointLane = 31 - clz(i8x16.bitmask(i8x16.eq(text, points)));
      // The digits before the point move up over it.
      const digits = i8x16.swizzle(text, i8x16.add(lanes, i8x16.le_s(lanes, i8x16.splat(<i8>pointLane))));
      let missing = scale - select<i32>(0, 15 - pointLane, pointLane < 0);
      const isPlain =
        (<i32>i8x16.all_true(i8x16.le_u(digits, i8x16.splat(9)))) & (<i32>(size > <i32>(pointLane >= 0)));
      let value = <f64>(
        (<i64>(
          (joinDigits(i64x2.extract_lane(digits, 0)) * 100000000 + joinDigits(i64x2.extract_lane(digits, 1)))
        ))
      );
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

/** Points `text` at the values, written in a slot for each row from `out` on. The scale must be below 16. */
export function formatDecimals(
  column: usize,
  count: i32,
  scale: i32,
  point: i32,
  text: usize,
  out: usize,
  left: usize,
): i32 {
  let leftCount = 0;
  for (let row = 0; row < count; row++, out += DECIMAL_SLOT_BYTES) {
    const flags = flagsOf(column, row);
    if (flags & (NULL | WIDE)) {
      setWord(left, leftCount++, row);
      continue;
    }
    const value = load<f64>(cellOf(column, row));
    const size = <u64>(<i64>abs(value));
    const upper = size / 100000000;
    const front = splitDigits(upper);
    const back = splitDigits(size - upper * 100000000);
    const zeros = <i32>((ctz(front) + select<u64>(0, ctz(back), front != 0)) >> 3);
    const digits = i64x2(front | ZEROS, back | ZEROS);
    const pointAt = out + 17 - scale;
    v128.store(out, digits, 1);
    v128.store(pointAt, v128.load(pointAt), 1);
    store<u8>(pointAt, point);
    const sign = out + min(zeros, 15 - scale);
    store<u8>(sign, MINUS);
    setSpan(text, row, sign + <usize>(value >= 0), out + 17 + <usize>(scale > 0));
    setFlags(text, row, flags);
  }
  return leftCount;
}
