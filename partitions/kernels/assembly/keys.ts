// A key is its columns in a form whose bytes are equal when the values are, and sort as the values do.
// No key is the start of another.
import { FLAGS_AT, IS_DESCENDING, IS_TEXT, NULL, NUMBER_PART_BYTES, RESULT_END, WIDE } from '../layout';
import { findByte, firstLanes, pinned } from './bytes';
import { cellOf, columnOf, endOf, flagsOf, setFlags, setSpan, setWord, startOf, wordAt } from './cells';

const TAG_NULL = 0;
const TAG_BELOW_DOUBLES = 1;
const TAG_VALUE = 2;
const TAG_ABOVE_DOUBLES = 3;
const WIDE_PART_BYTES = 17;

/** Text ends in a zero byte, so the bytes 0 and 1 inside it become 1 1 and 1 2. */
function escaped(start: usize, end: usize, out: usize): usize {
  for (let at = start; at < end; at++) {
    const byte = load<u8>(at);
    if (byte <= 1) store<u8>(out++, 1);
    store<u8>(out++, byte <= 1 ? byte + 1 : byte);
  }
  return out;
}

// @inline
function textPart(start: usize, size: usize, out: usize): usize {
  store<u8>(out++, TAG_VALUE);
  let low = i8x16.splat(0);
  for (let at: usize = 0; at < size; at += 16) {
    const bytes = v128.load(start + at);
    v128.store(out + at, bytes);
    low = v128.or(low, v128.and(i8x16.le_u(bytes, i8x16.splat(1)), firstLanes(size - at)));
  }
  out = v128.any_true(low) ? escaped(start, start + size, out) : out + size;
  store<u8>(out, 0);
  return out + 1;
}

// @inline
function sortable(value: f64): i64 {
  const bits = reinterpret<i64>(value + 0.0);
  return bits ^ ((bits >> 63) | i64.MIN_VALUE);
}

// @inline
function numberPart(value: f64, out: usize): usize {
  store<u8>(out, TAG_VALUE);
  store<u64>(out, bswap<u64>(sortable(value)), 1);
  return out + NUMBER_PART_BYTES;
}

function widePart(value: usize, out: usize): usize {
  const high = load<i64>(value, 8);
  store<u8>(out, high < 0 ? TAG_BELOW_DOUBLES : TAG_ABOVE_DOUBLES);
  store<u64>(out, bswap<u64>(high), 1);
  store<u64>(out, bswap<u64>(load<u64>(value)), 9);
  return out + WIDE_PART_BYTES;
}

/** For a part that is in ascending order. */
// @inline
export function endOfPart(part: usize, isText: bool): usize {
  const tag = load<u8>(part);
  if (tag == TAG_NULL) return part + 1;
  if (!isText) return part + (tag == TAG_VALUE ? NUMBER_PART_BYTES : WIDE_PART_BYTES);
  return findByte(part, <usize>i32.MAX_VALUE, 0) + 1;
}

/** Encodes one part of keys that are all numbers, none of them null or wide. The keys lie `stride` apart. */
export function encodeNumbers(entry: usize, count: i32, out: usize, stride: usize): void {
  const column = columnOf(entry);
  const flip: i64 = entry & IS_DESCENDING ? -1 : 0;
  const reversed = pinned(i8x16(7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  for (let row = 0; row < count; row++, out += stride) {
    store<u8>(out, TAG_VALUE ^ (<i32>flip));
    const bits = sortable(load<f64>(cellOf(column, row))) ^ flip;
    store<i64>(out + 1, i64x2.extract_lane(i8x16.swizzle(i64x2.splat(bits), reversed), 0));
  }
}

/** Points a column at keys of one size, which lie end to end. */
export function spanEvenly(keys: usize, count: i32, start: usize, size: usize): void {
  for (let row = 0; row < count; row++, start += size) setSpan(keys, row, start, start + size);
  memory.fill(keys + FLAGS_AT, 0, count);
}

/**
 * Encodes the keys of rows until `limit` is near, and returns the next row to encode. RESULT_END is the end
 * of the output. Each key gets the flags of all its columns together.
 */
export function encodeKeys(
  columns: usize,
  width: i32,
  row: i32,
  count: i32,
  keys: usize,
  out: usize,
  limit: usize,
): i32 {
  for (; row < count; row++) {
    setWord(0, RESULT_END, out);
    const key = out;
    let allFlags = 0;
    for (let index = 0; index < width; index++) {
      const entry = wordAt(columns, index);
      const column = columnOf(entry);
      const flags = flagsOf(column, row);
      const start = startOf(column, row);
      const size: usize = entry & IS_TEXT && !(flags & NULL) ? endOf(column, row) - start : 0;
      if (out + 2 * size + WIDE_PART_BYTES > limit) return row;
      const part = out;
      if (flags & NULL) store<u8>(out++, TAG_NULL);
      else if (entry & IS_TEXT) out = textPart(start, size, out);
      else if (flags & WIDE) out = widePart(start, out);
      else out = numberPart(load<f64>(cellOf(column, row)), out);
      if (entry & IS_DESCENDING)
        for (let at = part; at < out; at += 16) v128.store(at, v128.not(v128.load(at)));
      allFlags |= flags;
    }
    setSpan(keys, row, key, out);
    setFlags(keys, row, allFlags & ~WIDE);
  }
  setWord(0, RESULT_END, out);
  return row;
}
