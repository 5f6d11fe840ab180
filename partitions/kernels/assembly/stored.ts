// Reads columns of numbers as mainframes store them. Each kernel replaces the cells that a double holds and that lie within
// the bounds. It lists the others at `left`, but for nulls, and returns how many.
import { FLAGS_AT, NEGATIVE_DIGIT, NULL } from '../layout';
import { pinned, repeated } from './bytes';
import { cellOf, flagsOf, setWord, startOf } from './cells';

// @inline
function settle(
  column: usize,
  row: i32,
  value: f64,
  isSound: bool,
  bounds: usize,
  left: usize,
  count: i32,
): i32 {
  const scaled = value * load<f64>(bounds, 16) + 0.0;
  if (i32(isSound) & i32(scaled >= load<f64>(bounds)) & i32(scaled <= load<f64>(bounds, 8)))
    store<f64>(cellOf(column, row), scaled);
  else setWord(left, count++, row);
  return count;
}

// @inline
function withSign(value: f64, isNegative: u64): f64 {
  return reinterpret<f64>(reinterpret<u64>(value) | (isNegative << 63));
}

/** The first bytes at an address as a big-endian number. */
// @inline
function leadingBytes(at: usize, size: usize): u64 {
  return bswap<u64>(load<u64>(at)) >> (64 - 8 * u64(size));
}

// @inline
function pinnedWord(word: u64): u64 {
  return i64x2.extract_lane(pinned(i64x2.splat(word)), 0);
}

// @inline
function valueOfNibbles(digits: u64, nibbles: u64, bytes: u64, halves: u64): i64 {
  digits -= ((digits >> 4) & nibbles) * 6;
  digits -= ((digits >> 8) & bytes) * 156;
  digits -= ((digits >> 16) & halves) * 55536;
  return (digits >> 32) * 100000000 + (digits & 0xffffffff);
}

/** Not 0 if a half byte is above 9. */
// @inline
function beyondNine(digits: u64, eights: u64): u64 {
  return digits & ((digits << 1) | (digits << 2)) & eights;
}

/** Reads fields of up to 8 bytes two at a time, from a row on. Returns the first row of a pair that it cannot take. */
function readPackedPairs(column: usize, row: i32, count: i32, width: usize, bounds: usize): i32 {
  // Turns each field's bytes around, and zeroes what follows them.
  const backward = i8x16.sub(i8x16.splat(<i8>width), i8x16(1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8));
  const reversal = v128.or(v128.or(backward, i64x2(0, 0x0808080808080808)), i8x16.shr_s(backward, 7));
  const fifteen = repeated(15);
  const nine = repeated(9);
  const ten = pinned(i16x8.splat(10));
  const overHundred = pinned(i16x8.splat(156));
  const myriads = pinned(i32x4.splat((10000 << 16) | 1));
  const hundredMillion = pinned(f64x2.splat(1e8));
  const signBits = pinned(i64x2.splat(15));
  const firstByte = pinned(i64x2.splat(0xff));
  // For each sign: 1 for plus, and 3 for minus.
  const signs = pinned(i8x16(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 1, 3, 1, 1));
  const zeros = pinned(i8x16.splat(0));
  const least = v128.load64_splat(bounds);
  const most = v128.load64_splat(bounds, 8);
  const factor = v128.load64_splat(bounds, 16);
  for (; row + 2 <= count && load<u16>(column + FLAGS_AT + row) == 0; row += 2) {
    const stored = v128.load64_lane(startOf(column, row + 1), v128.load64_zero(startOf(column, row)), 1);
    const packed = i8x16.swizzle(stored, reversal);
    const sign = v128.and(i8x16.swizzle(signs, v128.and(packed, signBits)), firstByte);
    const digits = i64x2.shr_u(packed, 4);
    const low = v128.and(digits, fifteen);
    const high = i8x16.shr_u(digits, 4);
    const pairs = i16x8.add(low, i16x8.mul(high, ten));
    const fours = i16x8.sub(pairs, i16x8.mul(i16x8.shr_u(pairs, 8), overHundred));
    const eights = i32x4.dot_i16x8_s(fours, myriads);
    const upper = f64x2.mul(
      f64x2.convert_low_i32x4_s(v128.shuffle<u32>(eights, eights, 1, 3, 1, 3)),
      hundredMillion,
    );
    const size = f64x2.add(upper, f64x2.convert_low_i32x4_s(v128.shuffle<u32>(eights, eights, 0, 2, 0, 2)));
    const value = f64x2.add(f64x2.mul(v128.or(size, i64x2.shl(i64x2.shr_u(sign, 1), 63)), factor), zeros);
    const isBeyond = v128.or(f64x2.lt(value, least), f64x2.gt(value, most));
    const isUnsound = v128.or(i8x16.gt_u(i8x16.max_u(low, high), nine), i64x2.eq(sign, zeros));
    if (v128.any_true(v128.or(isBeyond, isUnsound))) break;
    v128.store(cellOf(column, row), value);
  }
  return row;
}

/** `bounds` has three doubles: the least value, the greatest, and what to multiply by. */
export function readPacked(column: usize, count: i32, width: usize, bounds: usize, left: usize): i32 {
  const head = ((width - 1) & 7) + 1;
  const nibbles = pinnedWord(0x0f0f0f0f0f0f0f0f);
  const bytes = pinnedWord(0x00ff00ff00ff00ff);
  const halves = pinnedWord(0x0000ffff0000ffff);
  const eights = pinnedWord(0x8888888888888888);
  let unread = 0;
  for (let row = 0; row < count; row++) {
    // After a null or a bad value, the pairs resume at the next multiple of 16.
    if (width <= 8 && (row & 15) == 0) row = readPackedPairs(column, row, count, width, bounds);
    if (row == count || flagsOf(column, row) & NULL) continue;
    const start = startOf(column, row);
    let digits = leadingBytes(start, head);
    let value: f64 = 0;
    let faults: u64 = 0;
    for (let at = head; at < width; at += 8) {
      faults |= beyondNine(digits, eights);
      value = (value * 10 + <f64>valueOfNibbles(digits, nibbles, bytes, halves)) * 1e15;
      digits = leadingBytes(start + at, 8);
    }
    // The signs are A to F, and of those B and D are minus.
    const sign = digits & 15;
    faults |= beyondNine(digits >> 4, eights) | u64(sign < 10);
    value += <f64>valueOfNibbles(digits >> 4, nibbles, bytes, halves);
    unread = settle(column, row, withSign(value, (0x2800 >> sign) & 1), faults == 0, bounds, left, unread);
  }
  return unread;
}

/**
 * A field has `size` plain digits from `first` on, and one byte at `signAt` that `signs` gives a digit and a sign, or 255.
 * After its bounds come two more doubles: what the plain digits are worth, and what that one is.
 */
export function readZoned(
  column: usize,
  count: i32,
  first: usize,
  size: usize,
  zero: u32,
  signAt: usize,
  signs: usize,
  bounds: usize,
  left: usize,
): i32 {
  const zeros = u64(zero) * 0x0101010101010101;
  const head = ((size - 1) & 7) + 1;
  let unread = 0;
  for (let row = 0; row < count; row++) {
    if (flagsOf(column, row) & NULL) continue;
    const start = startOf(column, row);
    const sign = <u64>load<u8>(signs + <usize>load<u8>(start + signAt));
    let faults = u64(sign == 255);
    let value: f64 = 0;
    for (let at: usize = 0, bytes = head; at < size; at += bytes, bytes = 8) {
      let digits = (load<u64>(start + first + at) ^ zeros) << (64 - 8 * u64(bytes));
      faults |= (digits | (digits + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0;
      digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
      digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
      value = value * 1e8 + <f64>(<u32>(digits * 10000 + (digits >> 32)));
    }
    value = value * load<f64>(bounds, 24) + <f64>((<i32>sign) & 15) * load<f64>(bounds, 32);
    unread = settle(
      column,
      row,
      withSign(value, u64((sign & NEGATIVE_DIGIT) != 0)),
      faults == 0,
      bounds,
      left,
      unread,
    );
  }
  return unread;
}

/** For integers of up to 8 bytes. */
export function readBinary(
  column: usize,
  count: i32,
  width: usize,
  isSigned: bool,
  isLittleEndian: bool,
  bounds: usize,
  left: usize,
): i32 {
  const spare = 64 - 8 * u64(width);
  let unread = 0;
  for (let row = 0; row < count; row++) {
    if (flagsOf(column, row) & NULL) continue;
    const word = load<u64>(startOf(column, row));
    const high = isLittleEndian ? word << spare : bswap<u64>(word);
    const value = isSigned ? <f64>((<i64>high) >> spare) : <f64>(high >> spare);
    unread = settle(column, row, value, true, bounds, left, unread);
  }
  return unread;
}
