import { FLAGS_AT, MISSING, NULL, PLACE_BYTES, UNCHANGED, WIDE } from '../layout';
import { firstLanes, sameBytes } from './bytes';
import { cellOf, columnOf, endOf, flagsOf, setFlags, startOf, wordAt } from './cells';

export function gatherColumn(from: usize, rows: usize, count: i32, to: usize): void {
  for (let index = 0; index < count; index++) {
    const row = <i32>wordAt(rows, index);
    store<u64>(cellOf(to, index), load<u64>(cellOf(from, row)));
    setFlags(to, index, flagsOf(from, row));
  }
}

export function gatherPlaces(from: usize, rows: usize, count: i32, to: usize): void {
  for (let index = 0; index < count; index++, to += PLACE_BYTES) {
    const place = from + wordAt(rows, index) * PLACE_BYTES;
    v128.store(to, v128.load(place));
    store<u64>(to, load<u64>(place, 16), 16);
  }
}

/** Places the listed records, by their entries in a list of offsets. */
export function placeRecords(
  records: usize,
  count: i32,
  offsets: usize,
  ordinalBase: f64,
  originBase: f64,
  places: usize,
): void {
  for (let row = 0; row < count; row++, places += PLACE_BYTES) {
    const offset = <f64>(<i32>wordAt(offsets, <i32>wordAt(records, row)));
    store<f64>(places, ordinalBase + offset);
    store<u64>(places, 0, 8);
    store<f64>(places, originBase + offset, 16);
  }
}

/** The flags that any of the rows has. */
export function flagsSeen(column: usize, count: i32): i32 {
  let lanes = i8x16.splat(0);
  for (let row: usize = 0; row < <usize>count; row += 16) {
    lanes = v128.or(lanes, v128.and(v128.load(column + row, FLAGS_AT), firstLanes(<usize>count - row)));
  }
  let word = i64x2.extract_lane(lanes, 0) | i64x2.extract_lane(lanes, 1);
  word |= word >>> 32;
  word |= word >>> 16;
  return (<i32>(word | (word >>> 8))) & 0xff;
}

// @inline
function sameCell(a: usize, b: usize, row: i32, isText: bool): bool {
  const kind = flagsOf(a, row) & (NULL | WIDE);
  if (kind != (flagsOf(b, row) & (NULL | WIDE))) return false;
  if (kind & NULL) return true;
  if (!isText && kind == 0) return load<f64>(cellOf(a, row)) == load<f64>(cellOf(b, row));
  const size = endOf(a, row) - startOf(a, row);
  return size == endOf(b, row) - startOf(b, row) && sameBytes(startOf(a, row), startOf(b, row), size);
}

/**
 * Compares two columns in the listed rows. Where they differ it sets the row's byte in `differs`;
 * where they agree it gives `after` the flags in `mark`.
 */
export function markUnchanged(
  after: usize,
  before: usize,
  isText: bool,
  rows: usize,
  count: i32,
  mark: i32,
  differs: usize,
): void {
  for (let index = 0; index < count; index++) {
    const row = <i32>wordAt(rows, index);
    if (sameCell(after, before, row, isText)) setFlags(after, row, flagsOf(after, row) | mark);
    else store<u8>(differs + <usize>row, 1);
  }
}

/**
 * The flags of a column derived from these inputs: unchanged where all of them are,
 * and missing where they all are unchanged and one has no value.
 */
export function maskDerived(inputs: usize, inputCount: i32, count: i32, out: usize): void {
  for (let row: usize = 0; row < <usize>count; row += 16) {
    let all = i8x16.splat(<i8>UNCHANGED);
    let any = i8x16.splat(0);
    for (let input = 0; input < inputCount; input++) {
      const flags = v128.load(columnOf(wordAt(inputs, input)) + row, FLAGS_AT);
      all = v128.and(all, flags);
      any = v128.or(any, flags);
    }
    const zero = i8x16.splat(0);
    const valueless = v128.and(i8x16.ne(all, zero), i8x16.ne(v128.and(any, i8x16.splat(<i8>MISSING)), zero));
    v128.store(out + row, v128.or(all, v128.and(valueless, i8x16.splat(<i8>(MISSING | NULL)))));
  }
}
