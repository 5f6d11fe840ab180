// Arrow holds a text column as its values end to end, and a 32-bit offset for each boundary.
import { NULL } from '../layout';
import { copy } from './bytes';
import { endOf, flagsOf, setSpan, setWord, startOf, wordAt } from './cells';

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
  for (let row = 0; row < count; row++) {
    setSpan(column, row, data + wordAt(offsets, row), data + wordAt(offsets, row + 1));
  }
}
