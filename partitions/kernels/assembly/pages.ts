// An entry of a key store's page is a 16-bit size, a key of that size, and a 64-bit id.
import { RESULT_COUNT, RESULT_END, RESULT_SEEN } from '../layout';
import { compareBytes, copy } from './bytes';
import { cellOf, endOf, setWord, startOf, wordAt } from './cells';

/** What is found of a key is REPEATED, or the first entry that is not below it, with ABSENT if that is another's. */
const REPEATED: usize = 0;
const ABSENT: usize = 0x80000000;
const ENTRY_BYTES: usize = 10;

// @inline
function keyEndOf(entry: usize): usize {
  return entry + 2 + <usize>load<u16>(entry);
}

/**
 * Seeks keys in a page, from `entry` on, until one is above the page's bound or below the key before, and returns its row.
 * RESULT_COUNT is how many are absent, RESULT_END the size of their entries, and RESULT_SEEN the entry reached.
 */
export function seekKeys(
  keys: usize,
  row: i32,
  count: i32,
  previous: usize,
  previousEnd: usize,
  entry: usize,
  pageEnd: usize,
  bound: usize,
  boundEnd: usize,
  found: usize,
): i32 {
  let absent = 0;
  let bytes: usize = 0;
  for (; row < count; row++) {
    const key = startOf(keys, row);
    const keyEnd = endOf(keys, row);
    const step = compareBytes(key, keyEnd, previous, previousEnd);
    if (step < 0 || (step > 0 && compareBytes(key, keyEnd, bound, boundEnd) > 0)) break;
    previous = key;
    previousEnd = keyEnd;
    setWord(found, row, REPEATED);
    if (step == 0) continue;
    let order = -1;
    while (entry < pageEnd && (order = compareBytes(entry + 2, keyEndOf(entry), key, keyEnd)) < 0)
      entry = keyEndOf(entry) + 8;
    setWord(found, row, order == 0 ? entry : entry | ABSENT);
    if (order == 0) continue;
    absent++;
    bytes += ENTRY_BYTES + keyEnd - key;
  }
  setWord(0, RESULT_COUNT, absent);
  setWord(0, RESULT_END, bytes);
  setWord(0, RESULT_SEEN, entry);
  return row;
}

/**
 * Lists the ids of the keys that were sought, after that of the key before them. An absent key's is 0, unless `out` is set.
 * It then gets the id that `given` lists, or without that the next from `nextId` on, and its entry goes to `out`, after the
 * page's own from `uncopied` on that come before it. Returns the end of `out`. RESULT_END is the first entry still uncopied.
 */
export function mergeKeys(
  keys: usize,
  row: i32,
  end: i32,
  found: usize,
  ids: usize,
  given: usize,
  nextId: u64,
  uncopied: usize,
  out: usize,
): usize {
  for (; row < end; row++) {
    const entry = wordAt(found, row);
    let id: u64 = 0;
    if (entry == REPEATED) id = load<u64>(cellOf(ids, row - 1));
    else if (!(entry & ABSENT)) id = load<u64>(keyEndOf(entry));
    else if (out) {
      id = given ? load<u64>(cellOf(given, row)) : nextId++;
      const size = endOf(keys, row) - startOf(keys, row);
      out = copy(out, uncopied, (entry ^ ABSENT) - uncopied);
      uncopied = entry ^ ABSENT;
      store<u16>(out, size);
      out = copy(out + 2, startOf(keys, row), size) + 8;
      store<u64>(out - 8, id);
    }
    store<u64>(cellOf(ids, row), id);
  }
  setWord(0, RESULT_END, uncopied);
  return out;
}
