import { RESULT_COUNT } from '../layout';
import { setWord, wordAt } from './cells';

/** Keeps each row's address in the word that its key's number has, from `words` on and `stride` apart. */
export function noteRows(numbers: usize, rows: usize, count: i32, words: usize, stride: usize): void {
  for (let row = 0; row < count; row++) store<u32>(words + wordAt(numbers, row) * stride, wordAt(rows, row));
}

/**
 * Lists the rows whose keys have a number, or with `keepsAll` every row, and beside each the address that was noted for that
 * number, or 0. Returns how many. RESULT_COUNT is the number of rows that have none.
 */
export function pairRows(
  numbers: usize,
  count: i32,
  words: usize,
  stride: usize,
  keepsAll: bool,
  lefts: usize,
  rights: usize,
): i32 {
  let pairs = 0;
  let unmatched = 0;
  for (let row = 0; row < count; row++) {
    const number = <i32>wordAt(numbers, row);
    const absent = number >> 31;
    setWord(lefts, pairs, row);
    setWord(rights, pairs, load<u32>(words + <usize>(number & ~absent) * stride) & ~absent);
    pairs += (absent + 1) | (<i32>keepsAll);
    unmatched -= absent;
  }
  setWord(0, RESULT_COUNT, unmatched);
  return pairs;
}
