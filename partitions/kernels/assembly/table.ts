// An open-addressing table that numbers distinct keys from 0. A slot holds a key's hash and its number plus one.
import { RESULT_END, RESULT_SEEN } from '../layout';
import { copy, sameBytes } from './bytes';
import { endOf, setSpan, setWord, startOf, wordAt } from './cells';
import { quickHash } from './hash';

const CACHED_SLOTS: u32 = 4096;

/** Reads what the probes will, in loops with no branch to mispredict, so that the processor waits for many at once. */
function warmUp(hashes: usize, count: i32, slots: usize, mask: u32, known: usize): void {
  let seen: usize = 0;
  for (let row = 0; row < count; row++) seen ^= endOf(slots, <i32>(wordAt(hashes, row) & mask));
  for (let row = 0; row < count; row++) {
    const number = <i32>endOf(slots, <i32>(wordAt(hashes, row) & mask));
    seen ^= load<u8>(startOf(known, number - <i32>(number != 0)) & -(<usize>(number != 0)));
  }
  setWord(0, RESULT_SEEN, seen);
}

/**
 * Gives each key its number, or -1 if it is not in the table. With a `store` to copy them to, it adds the new keys,
 * for which there must be room. Returns the new number of keys; RESULT_END is the end of the store.
 */
export function findKeys(
  keys: usize,
  count: i32,
  slots: usize,
  mask: u32,
  known: usize,
  knownCount: i32,
  store: usize,
  numbers: usize,
): i32 {
  for (let row = 0; row < count; row++)
    setWord(numbers, row, quickHash(startOf(keys, row), endOf(keys, row)));
  if (mask >= CACHED_SLOTS) warmUp(numbers, count, slots, mask, known);
  for (let row = 0; row < count; row++) {
    const hash = wordAt(numbers, row);
    const key = startOf(keys, row);
    const size = endOf(keys, row) - key;
    let found = -1;
    for (let slot = <i32>(hash & mask); ; slot = (slot + 1) & mask) {
      const candidate = <i32>endOf(slots, slot) - 1;
      if (candidate < 0) {
        if (store == 0) break;
        found = knownCount++;
        setSpan(slots, slot, hash, knownCount);
        setSpan(known, found, store, store + size);
        store = copy(store, key, size);
        break;
      }
      if (startOf(slots, slot) != hash) continue;
      const other = startOf(known, candidate);
      if (endOf(known, candidate) - other != size || !sameBytes(other, key, size)) continue;
      found = candidate;
      break;
    }
    setWord(numbers, row, found);
  }
  setWord(0, RESULT_END, store);
  return knownCount;
}

export function rehashKeys(from: usize, fromCount: i32, slots: usize, mask: u32): void {
  for (let old = 0; old < fromCount; old++) {
    if (endOf(from, old) == 0) continue;
    let slot = <i32>(startOf(from, old) & mask);
    while (endOf(slots, slot) != 0) slot = (slot + 1) & mask;
    setSpan(slots, slot, startOf(from, old), endOf(from, old));
  }
}

export function totalSize(keys: usize, count: i32): usize {
  let size: usize = 0;
  for (let row = 0; row < count; row++) size += endOf(keys, row) - startOf(keys, row);
  return size;
}
