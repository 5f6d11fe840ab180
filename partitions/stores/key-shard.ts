// A shard holds its keys in sorted pages, one LMDB value each. That costs one LMDB call per page and not per key,
// and lets a checksum vouch for a key's absence as well as for its id.
//   LMDB key     the page's upper bound: its last natural key, or LAST_BOUND
//   LMDB value   u64 checksum, u16 size and the bound of the page before, then for each key: u16 size, key, i64 id
import { asRestageError } from '../../config/diagnostics.ts';
import { type Column, newRowList } from '../batch/batch.ts';
import { endAt, startAt } from '../batch/cells.ts';
import { disk } from '../disk/disk.ts';
import {
  type Address,
  allocate,
  heapBuffer,
  heapView,
  i32,
  inScope,
  releaseScope,
  type Scope,
  u8,
} from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BATCH_ROWS, RESULT_COUNT, RESULT_END, RESULT_SEEN } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { exact, type Exact } from '../values/exact.ts';
import { damagedStore } from './key-domain.ts';
import { type Store, withStore } from './lmdb-file.ts';

/** Above every natural key, since each starts with a small tag. */
const LAST_BOUND = Buffer.from([0xff]);
const CHECKSUM_BYTES = 8;
export const ID_BYTES = 8;
const WORD = 2 ** 32;
/** With its header, a page fills one page of LMDB's. */
const PAGE_BYTES = 4064;
/** New pages keep some room, so that the next few keys do not split them. */
const FILL_BYTES = 3700;
/** Room for a page's entries, its lower bound, and one more key. */
const BUFFER_BYTES = 4 * PAGE_BYTES;

/** Gives a view of the library's own buffer, valid until the next read, in place of a new copy of each page. */
const LENDING = {
  encode: (value: Buffer): Buffer => value,
  decode: (buffer: Buffer): Buffer => buffer.subarray(0, buffer.length),
};

const sizeAt = (at: number): number => heapView.getUint16(at, true);
const keyEndAt = (entry: number): number => entry + 2 + sizeAt(entry);

function idAt(entry: number): Exact {
  const at = keyEndAt(entry);
  const id = heapView.getInt32(at + 4, true) * WORD + heapView.getUint32(at, true);
  return id <= Number.MAX_SAFE_INTEGER ? id : exact(heapView.getBigInt64(at, true));
}

function putKey(at: number, start: number, end: number): number {
  heapView.setUint16(at, end - start, true);
  return kernels.copyBytes(at + 2, start, end - start);
}

/** Lists an id for each row; or takes a number of new keys, and gives the first of so many fresh ids. */
type NewIds = Address | ((count: number) => bigint);

/** Looks keys up, and adds them, in ascending order. */
export class KeyShard {
  /** How many of the distinct keys sought it has lacked. */
  absentKeys = 0;
  readonly #path: string;
  readonly #store: Store;
  /** The current page: its bound, its value, and the first entry that is not below the last key sought. */
  readonly #bound = allocate(BUFFER_BYTES);
  #boundEnd = 0;
  readonly #page = allocate(BUFFER_BYTES);
  #pageEnd = 0;
  #entry = 0;
  /** The pages after it, until something is written. */
  #following?: Iterator<{ key: Buffer; value: Buffer }>;
  /** The page being rewritten, once a key has been added: where it lies, and the first old entry that it lacks. */
  readonly #rewritten = new Region(2 * BUFFER_BYTES);
  #out = 0;
  #outEnd = 0;
  #uncopied = 0;
  readonly #found = newRowList();
  /** That of the last key sought, and then a batch's. */
  readonly #ids = allocate(ID_BYTES * (BATCH_ROWS + 1));
  readonly #lastSought = new Region(BUFFER_BYTES);
  #lastSoughtEnd = this.#lastSought.address;
  /** The library takes the address of a value's whole memory, so it gets a copy outside the heap. */
  readonly #stored = Buffer.allocUnsafeSlow(2 * BUFFER_BYTES);

  private constructor(path: string, store: Store) {
    this.#path = path;
    this.#store = store;
  }

  /** The caller holds the domain. */
  static async use<Result>(path: string, work: (shard: KeyShard) => Result): Promise<Result> {
    const scope: Scope = new Set();
    try {
      return await withStore(path, 'the key store', { encoder: LENDING }, (store) =>
        work(inScope(scope, () => new KeyShard(path, store))),
      );
    } catch (error) {
      throw asRestageError(error, path);
    } finally {
      releaseScope(scope);
    }
  }

  /** Runs calls of `lookUp` as one durable transaction. */
  transact(work: () => void): void {
    disk.transact(this.#path, () =>
      this.#store.transactionSync(() => {
        try {
          work();
          this.#finishPage();
        } finally {
          this.#dropCursor();
        }
      }),
    );
  }

  /**
   * Lists the keys' ids as 64-bit numbers, until the next call. Each key must be no lower than the one before. One that the
   * shard lacks has the id 0, unless `newIds` is given: it is then added.
   */
  lookUp(keys: Column, count: number, newIds?: NewIds): Address {
    const [found, ids] = [this.#found, this.#ids + ID_BYTES];
    let [previous, previousEnd] = [this.#lastSought.address, this.#lastSoughtEnd];
    for (let row = 0; row < count;) {
      const [start, end] = [startAt(keys, row), endAt(keys, row)];
      // A key out of order would be missed, and get a second id.
      if (kernels.compareBytes(start, end, previous, previousEnd) < 0)
        throw new Error('keys came to a shard out of order');
      if (!this.#holds(start, end)) this.#seekPage(start, end);
      const [entry, pageEnd, bound, boundEnd] = [this.#entry, this.#pageEnd, this.#bound, this.#boundEnd];
      const next = kernels.seekKeys(
        keys,
        row,
        count,
        previous,
        previousEnd,
        entry,
        pageEnd,
        bound,
        boundEnd,
        found,
      );
      const absent = i32[RESULT_COUNT];
      this.#entry = i32[RESULT_SEEN];
      this.absentKeys += absent;
      if (newIds && absent > 0) {
        const out = this.#roomFor(i32[RESULT_END]);
        const [given, first] = typeof newIds === 'function' ? [0, newIds(absent)] : [newIds, 0n];
        this.#outEnd = kernels.mergeKeys(keys, row, next, found, ids, given, first, this.#uncopied, out);
        this.#uncopied = i32[RESULT_END];
        while (this.#outEnd - this.#out > 2 * PAGE_BYTES) this.#splitOff(FILL_BYTES);
      } else kernels.mergeKeys(keys, row, next, found, ids, 0, 0n, 0, 0);
      [row, previous, previousEnd] = [next, startAt(keys, next - 1), endAt(keys, next - 1)];
    }
    const size = previousEnd - previous;
    this.#lastSoughtEnd = kernels.copyBytes(this.#lastSought.reserve(size), previous, size);
    u8.copyWithin(this.#ids, this.#ids + ID_BYTES * count, ids + ID_BYTES * count);
    return ids;
  }

  /** Visits every key in order, checking that no page is damaged or missing. */
  forEach(visit: (start: number, end: number, id: Exact) => void): void {
    let lower: Buffer = Buffer.alloc(0);
    for (const { key, value } of this.#store.getRange({})) {
      this.#take(key, value);
      const stated = heapBuffer.subarray(this.#page + CHECKSUM_BYTES + 2, this.#entry);
      if (!lower.equals(stated)) throw damagedStore(this.#path, 'a page is missing');
      lower = Buffer.from(key);
      for (let entry = this.#entry; entry < this.#pageEnd; entry = keyEndAt(entry) + ID_BYTES) {
        visit(entry + 2, keyEndAt(entry), idAt(entry));
      }
    }
    if (lower.length > 0 && !lower.equals(LAST_BOUND))
      throw damagedStore(this.#path, 'its last page is missing');
  }

  /** Where new entries of this size go in the page being rewritten. */
  #roomFor(bytes: number): Address {
    if (this.#outEnd === 0) {
      const lower = this.#page + CHECKSUM_BYTES;
      this.#out = this.#rewritten.address;
      this.#outEnd = putKey(this.#out + CHECKSUM_BYTES, lower + 2, keyEndAt(lower));
      this.#uncopied = keyEndAt(lower);
    }
    const kept = this.#outEnd - this.#out;
    u8.copyWithin(this.#rewritten.address, this.#out, this.#outEnd);
    this.#out = this.#rewritten.reserve(kept + bytes + BUFFER_BYTES, kept);
    return this.#out + kept;
  }

  #holds(start: number, end: number): boolean {
    return this.#boundEnd !== 0 && kernels.compareBytes(start, end, this.#bound, this.#boundEnd) <= 0;
  }

  #dropCursor(): void {
    this.#following?.return?.();
    this.#following = undefined;
  }

  #takeFollowing(): boolean {
    const { done, value } = this.#following!.next();
    if (!done) this.#take(value.key, value.value);
    return !done;
  }

  /** Stepping to the next page costs a fraction of a search, and on most nights the next key is there. */
  #seekPage(start: number, end: number): void {
    this.#finishPage();
    let isFound = this.#following !== undefined && this.#takeFollowing() && this.#holds(start, end);
    if (!isFound) {
      this.#dropCursor();
      this.#following = this.#store.getRange({ start: heapBuffer.subarray(start, end) })[Symbol.iterator]();
      isFound = this.#takeFollowing();
    }
    if (isFound && kernels.compareBytes(this.#page + CHECKSUM_BYTES + 2, this.#entry, start, end) < 0) return;
    if (isFound || this.#store.getKeysCount({ limit: 1 }) > 0)
      throw damagedStore(this.#path, 'a page is missing');
    this.#boundEnd = this.#bound + LAST_BOUND.copy(u8, this.#bound);
    this.#entry = this.#pageEnd = putKey(this.#page + CHECKSUM_BYTES, 0, 0);
  }

  #take(bound: Buffer, value: Buffer): void {
    const isPlausible = value.length > CHECKSUM_BYTES && Math.max(value.length, bound.length) <= BUFFER_BYTES;
    if (isPlausible) {
      u8.set(bound, this.#bound);
      u8.set(value, this.#page);
      this.#boundEnd = this.#bound + bound.length;
      this.#pageEnd = this.#page + value.length;
      this.#entry = keyEndAt(this.#page + CHECKSUM_BYTES);
    }
    const expected = isPlausible && this.#checksum(this.#page, this.#pageEnd, this.#bound, this.#boundEnd);
    if (expected !== heapView.getBigInt64(this.#page, true))
      throw damagedStore(this.#path, 'a page fails its checksum');
  }

  #checksum(page: number, pageEnd: number, bound: number, boundEnd: number): bigint {
    return kernels.hashBytes(page + CHECKSUM_BYTES, pageEnd, kernels.hashBytes(bound, boundEnd, 0n));
  }

  /** Stores the first entries, up to about this size, as a page of their own. */
  #splitOff(bytes: number): void {
    let last = keyEndAt(this.#out + CHECKSUM_BYTES);
    for (
      let next = last;
      (next = keyEndAt(next) + ID_BYTES) < this.#outEnd && keyEndAt(next) + ID_BYTES <= this.#out + bytes;
    )
      last = next;
    const lastEnd = keyEndAt(last);
    this.#put(lastEnd + ID_BYTES, last + 2, lastEnd);
    // A checksum is as large as an id, so the last entry has just the room to become the next page's head.
    u8.copyWithin(last + CHECKSUM_BYTES, last, lastEnd);
    this.#out = last;
  }

  #put(end: number, bound: number, boundEnd: number): void {
    this.#dropCursor();
    heapView.setBigInt64(this.#out, this.#checksum(this.#out, end, bound, boundEnd), true);
    this.#stored.set(u8.subarray(this.#out, end));
    this.#store.putSync(heapBuffer.subarray(bound, boundEnd), this.#stored.subarray(0, end - this.#out));
  }

  #finishPage(): void {
    if (this.#outEnd === 0) return;
    this.#outEnd = kernels.copyBytes(this.#outEnd, this.#uncopied, this.#pageEnd - this.#uncopied);
    while (this.#outEnd - this.#out > PAGE_BYTES)
      this.#splitOff(Math.min(FILL_BYTES, (this.#outEnd - this.#out) / 2));
    this.#put(this.#outEnd, this.#bound, this.#boundEnd);
    this.#outEnd = 0;
  }
}
