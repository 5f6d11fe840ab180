// Reads columns of numbers as mainframes store them. Each kernel replaces the cells that a double holds and that lie within
// the bounds. It lists the others at `left`, but for nulls, and returns how many.
import { NEGATIVE_DIGIT, NULL } from '../layout';
import { pinned } from './bytes';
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

/** `bounds` has three doubles: the least value, the greatest, and what to multiply by. */
export function readPacked(column: usize, count: i32, width: usize, bounds: usize, left: usize): i32 {
  const head = ((width - 1) & 7) + 1;
  const nibbles = pinnedWord(0x0f0f0f0f0f0f0f0f);
  const bytes = pinnedWord(0x00ff00ff00ff00ff);
  const halves = pinnedWord(0x0000ffff0000ffff);
  const eights = pinnedWord(0x8888888888888888);
  let unread = 0;
  for (let row = 0; row < count; row++) {
    if (flagsOf(column, row) & NULL) continue;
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
