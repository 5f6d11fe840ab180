// Finds the groups among sorted rows. The first parts of a row's key name its group.
import { NEW_GROUP, NEW_KEY, ROW_KEY_AT, SAME_KEY } from '../layout';
import { sameBytes } from './bytes';
import { setWord, wordAt } from './cells';
import { endOfPart } from './keys';
import { keySizeOf } from './rows';

/** `parts` has a word for each of those parts, which is not 0 for text. */
export function groupKeySize(row: usize, parts: usize, width: i32): usize {
  let at = row + ROW_KEY_AT;
  for (let index = 0; index < width; index++) at = endOfPart(at, wordAt(parts, index) != 0);
  return at - row - ROW_KEY_AT;
}

// @inline
function startAlike(row: usize, other: usize, size: usize): bool {
  return keySizeOf(other) >= size && sameBytes(row + ROW_KEY_AT, other + ROW_KEY_AT, size);
}

/** Gives each row a byte that says how it differs from the one before, and lists its group's key's size. `previous` may be 0. */
export function markGroups(
  addresses: usize,
  count: i32,
  previous: usize,
  parts: usize,
  width: i32,
  marks: usize,
  sizes: usize,
): void {
  let size: usize = previous ? groupKeySize(previous, parts, width) : 0;
  for (let index = 0; index < count; index++) {
    const row = wordAt(addresses, index);
    let mark = NEW_GROUP;
    if (previous && startAlike(previous, row, size))
      mark = startAlike(previous, row, keySizeOf(previous)) ? SAME_KEY : NEW_KEY;
    else size = groupKeySize(row, parts, width);
    store<u8>(marks + <usize>index, mark);
    setWord(sizes, index, size);
    previous = row;
  }
}

/** Puts 0 in the place of each of the `others` that is not in the group of the row beside it. */
export function dropStrangers(addresses: usize, sizes: usize, others: usize, count: i32): void {
  for (let index = 0; index < count; index++) {
    const other = wordAt(others, index);
    if (other && !startAlike(wordAt(addresses, index), other, wordAt(sizes, index)))
      setWord(others, index, 0);
  }
}
