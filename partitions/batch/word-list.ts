import { type Address, i32, u8, type WordIndex } from '../kernels/heap.ts';
import { Region } from '../kernels/region.ts';

/** A list of 32-bit numbers in the heap, such as row addresses. It moves when it grows. */
export class WordList {
  length = 0;
  readonly #region = new Region(4096);

  get address(): Address {
    return this.#region.address;
  }

  /** Of the first item. */
  get base(): WordIndex {
    return this.#region.address >> 2;
  }

  /** Adds room for more items, and returns its address. */
  extend(count: number): Address {
    const used = 4 * this.length;
    this.length += count;
    return this.#region.reserve(4 * this.length, used) + used;
  }

  /** Adds zeros up to a length. */
  growTo(length: number): void {
    if (length <= this.length) return;
    const start = this.extend(length - this.length);
    u8.fill(0, start, this.address + 4 * length);
  }

  push(word: number): void {
    i32[this.extend(1) >> 2] = word;
  }

  release(): void {
    this.#region.release();
  }
}
