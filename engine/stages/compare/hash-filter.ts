import type { Column } from '../../../partitions/batch/batch.ts';
import { flagsAt } from '../../../partitions/batch/cells.ts';
import { allocateZeroed, i32 } from '../../../partitions/kernels/heap.ts';
import { NULL } from '../../../partitions/kernels/layout.ts';

const KEYS_PER_WORD = 2;
/** About how many of the other hashes get through. */
export const NEEDLESS_SHARE = 0.01;

function bitsOf(hash: number): number {
  const mixed = Math.imul(hash, 0x9e3779b1);
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17));
}

/** A Bloom filter of 32-bit hashes. Each has three bits in one word, so that the filter is small and a test reads once. */
export class HashFilter {
  readonly #words: number;
  readonly #mask: number;

  constructor(count: number, bytesMax: number) {
    const words = 1 << Math.ceil(Math.log2(Math.max(32, Math.min(count / KEYS_PER_WORD, bytesMax / 8))));
    this.#words = allocateZeroed(4 * words) >> 2;
    this.#mask = words - 1;
  }

  add(hashes: Int32Array): void {
    for (let index = 0; index < hashes.length; index++)
      i32[this.#words + (hashes[index] & this.#mask)] |= bitsOf(hashes[index]);
  }

  /** Replaces a list of the rows' hashes by the list of the rows that pass, as those with no key do. Returns its length. */
  choose(list: number, keys: Column, count: number): number {
    const [words, mask, first] = [this.#words, this.#mask, list >> 2];
    let chosen = 0;
    for (let row = 0; row < count; row++) {
      const hash = i32[first + row];
      i32[first + chosen] = row;
      chosen += +((bitsOf(hash) & ~i32[words + (hash & mask)]) === 0) | (flagsAt(keys, row) & NULL);
    }
    return chosen;
  }
}
