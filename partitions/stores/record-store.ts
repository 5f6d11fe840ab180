// Small JSON records under ordered keys, in an LMDB file that any number of processes may use at once.
//   LMDB key     a list of names and numbers, in lmdb-js's ordered-binary form
//   LMDB value   the checksum of the key and the JSON, then the JSON
// Reads are write transactions too. LMDB tells readers apart by process id, and those repeat between containers.
import { existsSync, statSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import type { RangeOptions, RootDatabase } from 'lmdb';
import { runError } from '../../config/diagnostics.ts';
import { disk } from '../disk/disk.ts';
import { makeFolders } from '../disk/files.ts';
import { Lock } from '../disk/lock.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { ContainerTurns } from './container-turns.ts';
import { blamingStore, lmdb, STORE_OPTIONS } from './lmdb-file.ts';

export type RecordKey = (string | number)[];

const VERSION = 2;
const CHECKSUM_DIGITS = 16;
/** Above every name and number. */
const LAST = Buffer.from([0xff]);
/** A list is read in pages that grow to this many records, since many callers want only the first. */
const PAGE_RECORDS_MAX = 256;
const OPENING_PATIENCE_MS = 10_000;

export class RecordStore {
  readonly #path: string;
  readonly #turns: ContainerTurns;
  #store?: RootDatabase<string>;
  #isInTransaction = false;

  private constructor(path: string) {
    this.#path = path;
    this.#turns = new ContainerTurns(`${path}-turns`);
  }

  /** One that is only read, and does not exist, is empty. */
  static async open(path: string, access: 'read' | 'write'): Promise<RecordStore> {
    const store = new RecordStore(path);
    if (access === 'read' && !existsSync(path)) return store;
    makeFolders(dirname(path));
    try {
      await store.#open();
      const version = store.get<number>(['format', 'version']);
      if (version === undefined && access === 'write')
        store.transact(() => store.put(['format', 'version'], VERSION));
      if (version === undefined || version <= VERSION) return store;
      throw runError(`it has format ${version}, and this restage reads up to ${VERSION}`, {
        at: { file: path },
      });
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  /** Whether an earlier version of its format wrote it. */
  get isOutdated(): boolean {
    return (this.get<number>(['format', 'version']) ?? VERSION) < VERSION;
  }

  /** Calls `migrate` in a transaction, unless another process has just done so. */
  upgrade(migrate: () => void): void {
    this.transact(() => {
      if (this.isOutdated) migrate();
      this.put(['format', 'version'], VERSION);
    });
  }

  get<Value>(key: RecordKey): Value | undefined {
    const stored = this.#store && this.#inTransaction((store) => store.get(key));
    return stored === undefined ? undefined : this.#parse(key, stored);
  }

  /** The records whose keys start so, from one whose next part is `from`. Outside a transaction, others may write meanwhile. */
  *list<Value>(
    prefix: RecordKey,
    { from, backward }: { from?: number | string; backward?: boolean } = {},
  ): Generator<[RecordKey, Value]> {
    if (!this.#store) return;
    const [first, last] = [from === undefined ? prefix : [...prefix, from], [...prefix, LAST]];
    let range: RangeOptions = backward
      ? { start: last, end: prefix, reverse: true }
      : { start: first, end: last };
    for (let limit = 2; ; limit = Math.min(2 * limit, PAGE_RECORDS_MAX)) {
      const page = this.#inTransaction((store) => [...store.getRange({ ...range, limit })]);
      for (const { key, value } of page) yield [key as RecordKey, this.#parse(key as RecordKey, value)];
      if (page.length < limit) return;
      range = { ...range, start: page[limit - 1].key, exclusiveStart: true };
    }
  }

  /** Runs calls of `put` and `remove` as one durable transaction. */
  transact<Result>(work: () => Result): Result {
    let result: Result;
    disk.transact(this.#path, () => void (result = this.#inTransaction(work)));
    return result!;
  }

  put(key: RecordKey, value: unknown): void {
    const json = JSON.stringify(value);
    this.#store!.putSync(key, checksumOf(JSON.stringify(key) + json) + json);
  }

  remove(key: RecordKey): void {
    this.#store!.removeSync(key);
  }

  async close(): Promise<void> {
    this.#turns.close();
    if (this.#store) await this.#withOpeningLock(() => this.#store!.close());
  }

  async #open(): Promise<void> {
    const options = { path: this.#path, ...STORE_OPTIONS, encoding: 'string' } as const;
    const { open } = lmdb();
    this.#store = await this.#withOpeningLock(() =>
      this.#blaming(() => this.#turns.take(() => open<string>(options))),
    );
    // A file that was cut short would kill the process that maps it. With zeros for its lost pages, LMDB reports the
    // damage. A sound file can be short too, of pages that are free.
    this.#inTransaction((store) => {
      const { lastPageNumber } = store.getStats() as { lastPageNumber: number };
      const bytes = (lastPageNumber + 1) * STORE_OPTIONS.pageSize;
      if (bytes > statSync(this.#path).size) truncateSync(this.#path, bytes);
    });
  }

  /**
   * The last process to close the file destroys LMDB's mutexes, and one that is opening it just then goes on with them.
   * That takes a rare coincidence, so the work goes ahead even where the lock cannot be had.
   */
  async #withOpeningLock<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const lock = new Lock(`${this.#path}-opening`);
    if (existsSync(dirname(this.#path))) await lock.take(OPENING_PATIENCE_MS).catch(() => undefined);
    try {
      return await work();
    } finally {
      await lock.release();
    }
  }

  #inTransaction<Result>(work: (store: RootDatabase<string>) => Result): Result {
    const store = this.#store!;
    if (this.#isInTransaction) return work(store);
    let result: Result;
    this.#isInTransaction = true;
    try {
      this.#blaming(() => this.#turns.take(() => store.transactionSync(() => void (result = work(store)))));
    } finally {
      this.#isInTransaction = false;
    }
    return result!;
  }

  #blaming<Result>(work: () => Result): Result {
    return blamingStore(this.#path, 'the run history', work);
  }

  #parse<Value>(key: RecordKey, stored: string): Value {
    const json = stored.slice(CHECKSUM_DIGITS);
    if (stored.startsWith(checksumOf(JSON.stringify(key) + json))) return JSON.parse(json) as Value;
    throw runError('the run history is damaged: a record fails its checksum', {
      at: { file: this.#path },
      hint: 'Restore it; or remove it, which loses the past runs and the ledger of nights.',
    });
  }
}
