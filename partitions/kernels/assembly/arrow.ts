// Arrow holds a text column as its values end to end, and a 32-bit offset for each boundary.
import { NULL, PLACE_BYTES, WIDE, WIDE_BYTES } from '../layout';
import { copy } from './bytes';
import { cellOf, endOf, flagsOf, setFlags, setSpan, setWord, startOf, wordAt } from './cells';

const SAFE: i64 = 9007199254740991;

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

/** Spreads doubles over one part of the rows' places. */
export function unpackPlaces(from: usize, count: i32, base: f64, places: usize): void {
  for (let row = 0; row < count; row++, places += PLACE_BYTES)
    store<f64>(places, base + load<f64>(cellOf(from, row)));
}

/** Reads integers of 8 or 16 bytes. A wide one is copied to its row's room from `spare` on. The flags must be clear. */
export function unpackLongs(
  from: usize,
  width: usize,
  isSigned: bool,
  count: i32,
  column: usize,
  spare: usize,
): void {
  for (let row = 0; row < count; row++, from += width, spare += WIDE_BYTES) {
    const low = load<i64>(from);
    const high = width == WIDE_BYTES ? load<i64>(from, 8) : isSigned ? low >> 63 : 0;
    if (high == low >> 63 && <u64>(low + SAFE) <= <u64>(2 * SAFE)) store<f64>(cellOf(column, row), <f64>low);
    else {
      v128.store(spare, i64x2(low, high));
      setSpan(column, row, spare, spare + WIDE_BYTES);
      setFlags(column, row, WIDE);
    }
  }
}
