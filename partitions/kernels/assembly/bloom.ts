// A Bloom filter of 32-bit hashes. Each has three bits in one word, so that the filter is small and a test reads once.
import { NULL } from '../layout';
import { flagsOf, setWord, wordAt } from './cells';

// @inline
function bitsOf(hash: u32): u32 {
  const mixed = hash * 0x9e3779b1;
  return (1 << (mixed >> 27)) | (1 << (mixed >> 22)) | (1 << (mixed >> 17));
}

export function addToFilter(words: usize, mask: u32, hashes: usize, count: i32): void {
  for (let index = 0; index < count; index++) {
    const hash = <u32>wordAt(hashes, index);
    setWord(words, hash & mask, wordAt(words, hash & mask) | bitsOf(hash));
  }
}

/** Replaces a list of the rows' hashes by the list of the rows that pass, as those with no key do. Returns its length. */
export function passFilter(words: usize, mask: u32, list: usize, keys: usize, count: i32): i32 {
  let chosen = 0;
  for (let row = 0; row < count; row++) {
    const hash = <u32>wordAt(list, row);
    setWord(list, chosen, row);
    chosen += (<i32>((bitsOf(hash) & ~(<u32>wordAt(words, hash & mask))) == 0)) | (flagsOf(keys, row) & NULL);
  }
  return chosen;
}
