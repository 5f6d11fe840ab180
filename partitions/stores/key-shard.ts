// A shard holds its keys in sorted pages, one LMDB value each. That costs one LMDB call per page and not per key,
// and lets a checksum vouch for a key's absence as well as for its id.
//   LMDB key     the page's upper bound: its last natural key, or LAST_BOUND
//   LMDB value   u64 checksum, u16 size and the bound of the page before, then for each key: u16 size, key, i64 id
import type { RootDatabase } from 'lmdb';
import { asRestageError, RestageError, runError } from '../../config/diagnostics.ts';
import { disk } from '../disk/disk.ts';
import { allocate, heapBuffer, heapView, inScope, releaseScope, type Scope, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { exact, type Exact } from '../values/exact.ts';
import { damagedStore } from './key-domain.ts';

/** Above every natural key, since each starts with a small tag. */
const LAST_BOUND = Buffer.from([0xff]);
const CHECKSUM_BYTES = 8;
const ID_BYTES = 8;
const WORD = 2 ** 32;
/** With its header, a page fills one page of LMDB's. */
const PAGE_BYTES = 4064;
/** Room for a page's entries, its lower bound, and one more key. */
const BUFFER_BYTES = 4 * PAGE_BYTES;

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
  readonly #store: RootDatabase<Buffer, Buffer>;
  /** The page in hand: its bound, its value, and the first entry that is not below the last key sought. */
  readonly #bound = allocate(BUFFER_BYTES);
  #boundEnd = 0;
  readonly #page = allocate(BUFFER_BYTES);
  #pageEnd = 0;
  #entry = 0;
  /** The page being rewritten, once a key has been added, and the first old entry that it lacks. */
  readonly #out = allocate(BUFFER_BYTES);
  #outEnd = 0;
  #lastOut = 0;
  #uncopied = 0;

  private constructor(path: string, store: RootDatabase<Buffer, Buffer>) {
    this.#path = path;
    this.#store = store;
  }

  /** The caller holds the domain. */
  static async use<Result>(path: string, work: (shard: KeyShard) => Result): Promise<Result> {
    const { open } = await import('lmdb');
    // With overlappingSync, a commit could return before it is durable.
    const options = { noSubdir: true, pageSize: 4096, overlappingSync: false };
    const scope: Scope = new Set();
    let store: RootDatabase<Buffer, Buffer> | undefined;
    try {
      store = open<Buffer, Buffer>({ path, encoding: 'binary', keyEncoding: 'binary', ...options });
      const opened = store;
      return work(inScope(scope, () => new KeyShard(path, opened)));
    } catch (error) {
      if (error instanceof RestageError || typeof (error as { code?: unknown }).code !== 'number') {
        throw asRestageError(error, path);
      }
      throw runError(`the key store failed: ${(error as Error).message}`, { at: { file: path } });
    } finally {
      releaseScope(scope);
      await store?.close();
    }
  }

  /** Runs calls of `find` and `add` as one durable transaction. */
  transact(work: () => void): void {
    disk.transact(this.#path, () =>
      this.#store.transactionSync(() => {
        work();
        this.#finishPage();
      }),
    );
  }

  /** The key's id, or 0. Each key must be no lower than the one before. */
  find(start: number, end: number): Exact {
    if (this.#boundEnd === 0 || kernels.compareBytes(start, end, this.#bound, this.#boundEnd) > 0)
      this.#turnTo(start, end);
    const isLastAdded =
      this.#outEnd !== 0 &&
      this.#lastOut !== 0 &&
      kernels.compareBytes(this.#lastOut + 2, keyEndAt(this.#lastOut), start, end) === 0;
    if (isLastAdded) return idAt(this.#lastOut);
    for (; this.#entry < this.#pageEnd; this.#entry = keyEndAt(this.#entry) + ID_BYTES) {
      const order = kernels.compareBytes(this.#entry + 2, keyEndAt(this.#entry), start, end);
      if (order >= 0) return order === 0 ? idAt(this.#entry) : 0;
    }
    return 0;
  }

  /** Adds the key that `find` has just missed. */
  add(start: number, end: number, id: Exact): void {
    if (this.#outEnd === 0) {
      const lower = this.#page + CHECKSUM_BYTES;
      this.#outEnd = putKey(this.#out + CHECKSUM_BYTES, lower + 2, keyEndAt(lower));
      this.#lastOut = 0;
      this.#uncopied = keyEndAt(lower);
    }
    this.#copyUpTo(this.#entry);
    const at = this.#append(start, end);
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

  #turnTo(start: number, end: number): void {
    this.#finishPage();
    const [found] = this.#store.getRange({ start: Buffer.from(heapBuffer.subarray(start, end)), limit: 1 });
    if (found) {
      this.#take(found.key, found.value);
      const lower = this.#page + CHECKSUM_BYTES + 2;
      if (kernels.compareBytes(lower, this.#entry, start, end) < 0) return;
    }
    if (found || this.#store.getKeysCount({ limit: 1 }) > 0)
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

  /** Adds an entry to the page being rewritten, which is first stored if it is full. Returns where the id goes. */
  #append(start: number, end: number): number {
    if (this.#lastOut && this.#outEnd + 2 + (end - start) + ID_BYTES > this.#out + PAGE_BYTES) {
      const [last, lastEnd] = [this.#lastOut + 2, keyEndAt(this.#lastOut)];
      this.#put(last, lastEnd);
      u8.copyWithin(this.#out + CHECKSUM_BYTES, last - 2, lastEnd);
      this.#outEnd = keyEndAt(this.#out + CHECKSUM_BYTES);
    }
    this.#lastOut = this.#outEnd;
    this.#outEnd = putKey(this.#outEnd, start, end) + ID_BYTES;
    return this.#outEnd - ID_BYTES;
  }

  #copyUpTo(limit: number): void {
    for (let entry = this.#uncopied; entry < limit; entry = keyEndAt(entry) + ID_BYTES) {
      kernels.copyBytes(this.#append(entry + 2, keyEndAt(entry)), keyEndAt(entry), ID_BYTES);
    }
    this.#uncopied = limit;
  }

  #put(bound: number, boundEnd: number): void {
    heapView.setBigInt64(this.#out, this.#checksum(this.#out, this.#outEnd, bound, boundEnd), true);
    const copy = (start: number, end: number): Buffer => Buffer.from(heapBuffer.subarray(start, end));
    this.#store.putSync(copy(bound, boundEnd), copy(this.#out, this.#outEnd));
  }

  #finishPage(): void {
    if (this.#outEnd === 0) return;
    this.#copyUpTo(this.#pageEnd);
    this.#put(this.#bound, this.#boundEnd);
    this.#outEnd = 0;
  }
}
