import { CELL_BYTES, FLAGS_AT } from '../layout';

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
export function flagsOf(column: usize, row: i32): i32 {
  return load<u8>(column + <usize>row, FLAGS_AT);
}

// @inline
export function setFlags(column: usize, row: i32, flags: i32): void {
  store<u8>(column + <usize>row, flags, FLAGS_AT);
}
