import { Arena } from '../kernels/arena.ts';
import { allocateZeroed, currentScope, i32, inScope, release } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BATCH_ROWS, RESULT_END } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { type Column, newRowList } from './batch.ts';

const SLOT_BYTES = 8;

/** Numbers distinct keys from 0, in the order in which they come. */
export class KeyTable {
  size = 0;
  #slotCount = 0;
  #slots = 0;
  readonly #known = new Region();
  readonly #store = new Arena();
  readonly #numbers = newRowList();
  readonly #scope = currentScope();

  constructor() {
    this.#makeRoom(BATCH_ROWS);
  }

  get bytes(): number {
    return 5 * SLOT_BYTES * this.size + this.#store.bytes;
  }

  /** Lists each key's number, giving new keys the next ones. The list is valid until the next call. */
  add(keys: Column, count: number): number {
    this.#makeRoom(this.size + count);
    this.size = this.#probe(keys, count, this.#store.reserve(kernels.totalSize(keys, count)));
    this.#store.next = i32[RESULT_END];
    return this.#numbers;
  }

  /** Lists each key's number, or -1. The list is valid until the next call. */
  find(keys: Column, count: number): number {
    this.#probe(keys, count, 0);
    return this.#numbers;
  }

  clear(): void {
    this.size = 0;
    this.#store.reset();
    i32.fill(0, this.#slots >> 2, (this.#slots >> 2) + 2 * this.#slotCount);
  }

  #probe(keys: Column, count: number, store: number): number {
    const mask = this.#slotCount - 1;
    const known = this.#known.address;
    return kernels.findKeys(keys, count, this.#slots, mask, known, this.size, store, this.#numbers);
  }

  #makeRoom(keys: number): void {
    this.#known.reserve(SLOT_BYTES * keys, SLOT_BYTES * this.size);
    if (2 * keys <= this.#slotCount) return;
    const slotCount = 2 ** Math.ceil(Math.log2(3 * keys));
    const slots = inScope(this.#scope, () => allocateZeroed(SLOT_BYTES * slotCount));
    kernels.rehashKeys(this.#slots, this.#slotCount, slots, slotCount - 1);
    if (this.#slots) release(this.#slots);
    this.#slots = slots;
    this.#slotCount = slotCount;
  }
}
