import { CANONICAL, CELL_BYTES, FLAGS_AT, NULL, UNMARKED, WIDE, WIDE_BYTES } from '../layout';

export const SAFE: i64 = 9007199254740991;

// @inline
export function wordAt(list: usize, index: i32): usize {
  return load<u32>(list + ((<usize>index) << 2));
}

// @inline
export function setWord(list: usize, index: i32, value: usize): void {
  store<u32>(list + ((<usize>index) << 2), <u32>value);
}

/** Takes the IS_TEXT and IS_DESCENDING marks off an entry of a column list. */
// @inline
export function columnOf(entry: usize): usize {
  return entry & ~3;
}

// @inline
export function cellOf(column: usize, row: i32): usize {
  return column + <usize>row * CELL_BYTES;
}

// @inline
export function startOf(column: usize, row: i32): usize {
  return load<u32>(cellOf(column, row));
}

// @inline
export function endOf(column: usize, row: i32): usize {
  return load<u32>(cellOf(column, row), 4);
}

// @inline
export function setSpan(column: usize, row: i32, start: usize, end: usize): void {
  store<u64>(cellOf(column, row), (<u64>start) | ((<u64>end) << 32));
}

// @inline
export function fitsDouble(low: i64, high: i64): bool {
  return high == low >> 63 && <u64>(low + SAFE) <= <u64>(2 * SAFE);
}

/** Sets a cell to a 128-bit integer, which goes into `room` if no double holds it. The cell then has no other flag. */
// @inline
export function setExact(column: usize, row: i32, low: i64, high: i64, room: usize): void {
  if (fitsDouble(low, high)) {
    store<f64>(cellOf(column, row), <f64>low);
    setFlags(column, row, 0);
    return;
  }
  store<i64>(room, low);
  store<i64>(room, high, 8);
  setSpan(column, row, room, room + WIDE_BYTES);
  setFlags(column, row, WIDE);
}

// @inline
export function flagsOf(column: usize, row: i32): i32 {
  return load<u8>(column + <usize>row, FLAGS_AT);
}

// @inline
export function setFlags(column: usize, row: i32, flags: i32): void {
  store<u8>(column + <usize>row, flags, FLAGS_AT);
}

/** Makes an empty cell null, and gives its grade. */
// @inline
export function markEmpty(column: usize, row: i32): i32 {
  const flags = flagsOf(column, row);
  setFlags(column, row, flags | NULL);
  return flags & NULL ? CANONICAL : UNMARKED;
}
