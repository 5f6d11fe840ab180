// A shard holds its keys in sorted pages, one LMDB value each. That costs one LMDB call per page and not per key,
// and lets a checksum vouch for a key's absence as well as for its id.
//   LMDB key     the page's upper bound: its last natural key, or LAST_BOUND
//   LMDB value   u64 checksum, u16 size and the bound of the page before, then for each key: u16 size, key, i64 id
import { asRestageError } from '../../config/diagnostics.ts';
import { disk } from '../disk/disk.ts';
import {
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
import { RESULT_COUNT } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { exact, type Exact } from '../values/exact.ts';
import { damagedStore } from './key-domain.ts';
import { type Store, withStore } from './lmdb-file.ts';

/** Above every natural key, since each starts with a small tag. */
const LAST_BOUND = Buffer.from([0xff]);
const CHECKSUM_BYTES = 8;
const ID_BYTES = 8;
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

/** Looks keys up, and adds them, in ascending order. */
export class KeyShard {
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
  /** The page being rewritten, once a key has been added: where its entries start, and the first old one that it lacks. */
  readonly #out = allocate(2 * BUFFER_BYTES);
  #outStart = 0;
  #outEnd = 0;
  #uncopied = 0;
  #lastAdded = 0;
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

  /** Runs calls of `find` and `add` as one durable transaction. */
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

  /** The key's id, or 0. Each key must be no lower than the one before. */
  find(start: number, end: number): Exact {
    this.#requireOrder(start, end);
    if (
      this.#outEnd !== 0 &&
      kernels.compareBytes(this.#lastAdded + 2, keyEndAt(this.#lastAdded), start, end) === 0
    )
      return idAt(this.#lastAdded);
    if (!this.#holds(start, end)) this.#seekPage(start, end);
    if (this.#entry === this.#pageEnd) return 0;
    this.#entry = kernels.seekEntry(this.#entry, this.#pageEnd, start, end);
    return i32[RESULT_COUNT] ? idAt(this.#entry) : 0;
  }

  /** Adds the key that `find` has just missed. */
  add(start: number, end: number, id: Exact): void {
    if (this.#outEnd === 0) {
      const lower = this.#page + CHECKSUM_BYTES;
      this.#outStart = this.#outEnd = putKey(this.#out + CHECKSUM_BYTES, lower + 2, keyEndAt(lower));
      this.#uncopied = keyEndAt(lower);
    }
    if (this.#uncopied < this.#entry) this.#copyUpTo(this.#entry);
    while (this.#outEnd - this.#out > 2 * PAGE_BYTES) this.#splitOff(FILL_BYTES);
    this.#lastAdded = this.#outEnd;
    const at = putKey(this.#outEnd, start, end);
    this.#outEnd = at + ID_BYTES;
    if (typeof id === 'bigint') return heapView.setBigInt64(at, id, true);
    heapView.setUint32(at, id >>> 0, true);
    heapView.setInt32(at + 4, id / WORD, true);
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

  /** A key out of order would be missed, and get a second id. */
  #requireOrder(start: number, end: number): void {
    if (kernels.compareBytes(start, end, this.#lastSought.address, this.#lastSoughtEnd) < 0)
      throw new Error('keys came to a shard out of order');
    this.#lastSoughtEnd = kernels.copyBytes(this.#lastSought.reserve(end - start), start, end - start);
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

  #copyUpTo(limit: number): void {
    this.#outEnd = kernels.copyBytes(this.#outEnd, this.#uncopied, limit - this.#uncopied);
    this.#uncopied = limit;
  }

  /** Stores the first entries, up to about this size, as a page of their own. */
  #splitOff(bytes: number): void {
    let last = this.#outStart;
    for (
      let next = last;
      (next = keyEndAt(next) + ID_BYTES) < this.#outEnd && keyEndAt(next) + ID_BYTES <= this.#out + bytes;
    )
      last = next;
    const [lastEnd, rest] = [keyEndAt(last), keyEndAt(last) + ID_BYTES];
    this.#put(rest, last + 2, lastEnd);
    u8.copyWithin(this.#out + CHECKSUM_BYTES, last, lastEnd);
    this.#outStart = this.#out + CHECKSUM_BYTES + lastEnd - last;
    u8.copyWithin(this.#outStart, rest, this.#outEnd);
    this.#outEnd -= rest - this.#outStart;
  }

  #put(end: number, bound: number, boundEnd: number): void {
    this.#dropCursor();
    heapView.setBigInt64(this.#out, this.#checksum(this.#out, end, bound, boundEnd), true);
    this.#stored.set(u8.subarray(this.#out, end));
    this.#store.putSync(heapBuffer.subarray(bound, boundEnd), this.#stored.subarray(0, end - this.#out));
  }

  #finishPage(): void {
    if (this.#outEnd === 0) return;
    this.#copyUpTo(this.#pageEnd);
    while (this.#outEnd - this.#out > PAGE_BYTES)
      this.#splitOff(Math.min(FILL_BYTES, (this.#outEnd - this.#out) / 2));
    this.#put(this.#outEnd, this.#bound, this.#boundEnd);
    this.#outEnd = 0;
  }
}
