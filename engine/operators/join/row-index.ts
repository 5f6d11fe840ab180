import { newColumn } from '../../../partitions/batch/batch.ts';
import { KeyTable } from '../../../partitions/batch/key-table.ts';
import { WordList } from '../../../partitions/batch/word-list.ts';
import { groupByBucket } from '../../../partitions/exchange/buckets.ts';
import { inBatches, RowStore } from '../../../partitions/exchange/packed-rows.ts';
import type { RowInput } from '../../../partitions/exchange/pieces.ts';
import { sortAddresses } from '../../../partitions/exchange/sorter.ts';
import { i32 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import type { RangeIndex } from './range-index.ts';

/** Packed rows in memory, by key. Once sealed, key `n` has the rows from `firstOf(n)` up to `firstOf(n + 1)`, in order. */
export class RowIndex {
  /** Beside each key is the address of a row that has it. */
  readonly table = new KeyTable(1);
  readonly #store = new RowStore();
  readonly #numbers = new WordList();
  readonly #grouped = new WordList();
  readonly #keys = newColumn();
  /** Absent where no key has two rows. */
  #ends?: Int32Array;
  readonly ranges?: RangeIndex;

  constructor(ranges?: RangeIndex) {
    this.ranges = ranges;
  }

  /** The rows' addresses, in the order of `rowAt`. */
  get rowList(): number {
    return (this.#ends ? this.#grouped : this.#store.addresses).address;
  }

  get count(): number {
    return this.#store.count;
  }

  get bytes(): number {
    return this.#store.bytes + this.table.bytes + (this.ranges ? 64 : 12) * this.count;
  }

  /** Takes all of an input's rows, with no copy. */
  load(input: RowInput): void {
    input.read((addresses, count) => this.#store.adopt(addresses, count), this.#store.arena);
    this.table.expect(this.count);
    inBatches(this.#store.addresses.address, this.count, (addresses, count) =>
      this.#number(addresses, count),
    );
  }

  add(addresses: number, count: number): void {
    this.#number(this.#store.keep(addresses, count), count);
  }

  #number(addresses: number, count: number): void {
    kernels.rowKeys(addresses, count, this.#keys);
    const numbers = this.table.add(this.#keys, count);
    kernels.noteRows(numbers, addresses, count, this.table.doubleAt(0), this.table.stride);
    kernels.copyBytes(this.#numbers.extend(count), numbers, 4 * count);
  }

  seal(): void {
    if (this.table.size < this.count) this.#group();
    this.ranges?.build(this.rowList, this.count, this.table.size, (key) => this.firstOf(key));
  }

  #group(): void {
    this.#grouped.extend(this.count);
    const { base, address } = this.#grouped;
    const { addresses } = this.#store;
    const ends = groupByBucket(addresses.base, this.#numbers.base, this.count, this.table.size, base);
    for (let key = 0, start = 0; key < this.table.size; start = ends[key++]) {
      let at = start + 1;
      while (at < ends[key] && kernels.compareRows(i32[base + at - 1], i32[base + at]) <= 0) at++;
      if (at < ends[key]) sortAddresses(address + 4 * start, ends[key] - start);
    }
    this.#ends = ends;
  }

  /** Whether each key has just one row, which is all that a pair needs. */
  get hasSingleRows(): boolean {
    return !this.#ends && !this.ranges;
  }

  firstOf(key: number): number {
    return this.#ends && key > 0 ? this.#ends[key - 1] : key;
  }

  rowAt(index: number): number {
    return i32[(this.rowList >> 2) + index];
  }

  /** A bit for each row, set where its key has no mark in `matched`. */
  unmatchedRows(matched: Uint8Array): Buffer {
    const bits = Buffer.alloc(Math.ceil(this.count / 8));
    for (let key = 0; key < matched.length; key++)
      for (let at = this.firstOf(key); !matched[key] && at < this.firstOf(key + 1); at++)
        bits[at >> 3] |= 1 << (at & 7);
    return bits;
  }

  clear(): void {
    this.table.clear();
    this.#store.clear();
    this.#numbers.length = this.#grouped.length = 0;
    this.#ends = undefined;
  }
}
