// Between digits and numbers, several at a time.
import { pinned } from './bytes';

export const ZERO = 48;
export const POINT = 46;
export const ZEROS: u64 = 0x3030303030303030;

// @inline
export function laneNumbers(): v128 {
  return pinned(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
}

/** The factors for `joinPairs` and `joinLanes`, to be made outside a loop. */
// @inline
export function tensFactor(): v128 {
  return pinned(i16x8.splat(0x0a01));
}

// @inline
export function hundredsFactor(): v128 {
  return pinned(i32x4.splat(0x00640001));
}

/** Sixteen digit values as eight numbers below 100. */
// @inline
export function joinPairs(digits: v128, tens: v128): v128 {
  return i16x8.shr_u(i16x8.mul(digits, tens), 8);
}

/** Sixteen digit values, the first in the lowest lane, as a number. */
// @inline
export function joinLanes(digits: v128, tens: v128, hundreds: v128): i64 {
  const fours = i32x4.shr_u(i32x4.mul(joinPairs(digits, tens), hundreds), 16);
  const front = <u64>i64x2.extract_lane(fours, 0);
  const back = <u64>i64x2.extract_lane(fours, 1);
  return ((front * 0x271000000001) >> 32) * 100000000 + ((back * 0x271000000001) >> 32);
}

/** Four numbers below 100, 16 bits apart, as eight digit values. */
// @inline
export function splitPairs(pairs: u64): u64 {
  const tens = ((pairs * 103) >> 10) & 0x000f000f000f000f;
  return tens | ((pairs - tens * 10) << 8);
}

/** The eight digit values of a number below 10^8, the first in the lowest byte. */
// @inline
export function splitDigits(number: u64): u64 {
  const high = (number * 109951163) >> 40;
  const fours = high | ((number - high * 10000) << 32);
  const hundreds = ((fours * 10486) >> 20) & 0x0000007f0000007f;
  return splitPairs(hundreds | ((fours - hundreds * 100) << 16));
}
