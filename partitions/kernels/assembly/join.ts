import { RESULT_COUNT } from '../layout';
import { setWord, wordAt } from './cells';

/**
 * Lists the rows whose keys have a number, or with `keepsAll` every row, and beside each the entry of `rows` for that
 * number, or 0. Returns how many. RESULT_COUNT is the number of rows that have none.
 */
export function pairRows(
  numbers: usize,
  count: i32,
  rows: usize,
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
    setWord(rights, pairs, wordAt(rows, number & ~absent) & ~absent);
    pairs += (absent + 1) | (<i32>keepsAll);
    unmatched -= absent;
  }
  setWord(0, RESULT_COUNT, unmatched);
  return pairs;
}
