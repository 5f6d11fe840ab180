import type { Column } from '../../../partitions/batch/batch.ts';
import { allocateZeroed } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';

const KEYS_PER_WORD = 2;
/** About how many of the other hashes get through. */
export const NEEDLESS_SHARE = 0.01;

/** See kernels/assembly/bloom.ts. */
export class HashFilter {
  readonly #words: number;
  readonly #mask: number;

  constructor(count: number, bytesMax: number) {
    const words = 1 << Math.ceil(Math.log2(Math.max(32, Math.min(count / KEYS_PER_WORD, bytesMax / 8))));
    this.#words = allocateZeroed(4 * words);
    this.#mask = words - 1;
  }

  /** The hashes must lie in the heap. */
  add(hashes: Int32Array): void {
    kernels.addToFilter(this.#words, this.#mask, hashes.byteOffset, hashes.length);
  }

  choose(list: number, keys: Column, count: number): number {
    return kernels.passFilter(this.#words, this.#mask, list, keys, count);
  }
}
