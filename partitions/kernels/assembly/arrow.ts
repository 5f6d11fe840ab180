// Arrow holds a text column as its values end to end, and a 32-bit offset for each boundary.
import { NULL, PLACE_BYTES } from '../layout';
import { copy, firstLanes } from './bytes';
import { cellOf, endOf, flagsOf, setFlags, setSpan, setWord, startOf, wordAt } from './cells';

/**
 * Appends rows to `data`, which has room for `capacity` bytes, and returns the next row.
 * `offsets` points at the offset of row 0, and the one at `row` must be set.
 */
export function packText(
  column: usize,
  row: i32,
  count: i32,
  offsets: usize,
  data: usize,
  capacity: usize,
): i32 {
  let used = wordAt(offsets, row);
  for (; row < count; row++) {
    if (!(flagsOf(column, row) & NULL)) {
      const size = endOf(column, row) - startOf(column, row);
      if (used + size > capacity) break;
      copy(data + used, startOf(column, row), size);
      used += size;
    }
    setWord(offsets, row + 1, used);
  }
  return row;
}

export function unpackText(offsets: usize, data: usize, count: i32, column: usize): void {
  const base = i32x4.splat(<i32>data);
  for (let row = 0; row < count; row += 4, offsets += 16) {
    const starts = i32x4.add(v128.load(offsets), base);
    const ends = i32x4.add(v128.load(offsets, 4), base);
    v128.store(cellOf(column, row), i32x4.shuffle(starts, ends, 0, 4, 1, 5));
    v128.store(cellOf(column, row), i32x4.shuffle(starts, ends, 2, 6, 3, 7), 16);
  }
}

/** For the listed rows alone. */
export function unpackSomeText(offsets: usize, data: usize, rows: usize, count: i32, column: usize): void {
  for (let index = 0; index < count; index++) {
    const row = <i32>wordAt(rows, index);
    setSpan(column, index, data + wordAt(offsets, row), data + wordAt(offsets, row + 1));
  }
}

/** The size of all the text that is not null. */
export function sizeOfText(column: usize, count: i32): usize {
  let total: usize = 0;
  for (let row = 0; row < count; row++)
    total += (endOf(column, row) - startOf(column, row)) & (<usize>((flagsOf(column, row) & NULL) - 1));
  return total;
}

/** Turns flag bytes into a bitmap of the values that are not null, which may lie over them. Returns the number of nulls. */
export function packValidity(flags: usize, count: i32, out: usize): i32 {
  let valid = 0;
  for (let row: usize = 0; row < <usize>count; row += 16) {
    const present = v128.andnot(firstLanes(<usize>count - row), i8x16.shl(v128.load(flags + row), 7));
    const bits = i8x16.bitmask(present);
    store<u16>(out + (row >> 3), bits);
    valid += popcnt(bits);
  }
  return count - valid;
}

/** Gives a column its flags from a bitmap, in which each row is `first` plus its entry in `rows`. */
export function unpackValidity(bitmap: usize, first: usize, rows: usize, count: i32, column: usize): void {
  for (let index = 0; index < count; index++) {
    const bit = first + wordAt(rows, index);
    setFlags(column, index, (((<i32>load<u8>(bitmap + (bit >> 3))) >> ((<i32>bit) & 7)) & 1) ^ NULL);
  }
}

/** Takes one part of the rows' places as a column's cells, and says whether they are all whole numbers. */
export function packPlaces(places: usize, count: i32, column: usize): bool {
  let areWhole = true;
  for (let row = 0; row < count; row++, places += PLACE_BYTES) {
    const value = load<f64>(places);
    store<f64>(cellOf(column, row), value);
    if (value != floor(value)) areWhole = false;
  }
  return areWhole;
}

/** Spreads a column's cells over one part of the rows' places. */
export function unpackPlaces(column: usize, count: i32, base: f64, places: usize): void {
  for (let row = 0; row < count; row++, places += PLACE_BYTES)
    store<f64>(places, base + load<f64>(cellOf(column, row)));
}
