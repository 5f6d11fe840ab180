// Small JSON records under ordered keys, in an LMDB file that any number of processes may use at once.
//   LMDB key     a list of names and numbers, in lmdb-js's ordered-binary form
//   LMDB value   the checksum of the key and the JSON, then the JSON
import { existsSync, statSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import type { RootDatabase } from 'lmdb';
import { runError } from '../../config/diagnostics.ts';
import { disk } from '../disk/disk.ts';
import { makeFolders } from '../disk/files.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { blamingStore, lmdb, STORE_OPTIONS } from './lmdb-file.ts';

export type RecordKey = (string | number)[];

const VERSION = 1;
const CHECKSUM_DIGITS = 16;
/** Above every name and number. */
const LAST = Buffer.from([0xff]);

export class RecordStore {
  readonly #path: string;
  readonly #store?: RootDatabase<string>;

  private constructor(path: string, store?: RootDatabase<string>) {
    this.#path = path;
    this.#store = store;
  }

  /** One that is only read, and does not exist, is empty. */
  static async open(path: string, access: 'read' | 'write'): Promise<RecordStore> {
    if (access === 'read' && !existsSync(path)) return new RecordStore(path);
    makeFolders(dirname(path));
    const store = new RecordStore(
      path,
      blamingStore(path, 'the run history', () =>
        lmdb().open({ path, ...STORE_OPTIONS, encoding: 'string' }),
      ),
    );
    store.#pad();
    const version = store.get<number>(['format', 'version']);
    if (version === undefined && access === 'write')
      store.transact(() => store.put(['format', 'version'], VERSION));
    if (version === undefined || version <= VERSION) return store;
    await store.close();
    throw runError(`it has format ${version}, and this restage reads up to ${VERSION}`, {
      at: { file: path },
    });
  }

  get<Value>(key: RecordKey): Value | undefined {
    const stored = this.#blaming(() => this.#store?.get(key));
    return stored === undefined ? undefined : this.#parse(key, stored);
  }

  /** The records whose keys start so, from one whose next part is `from`. */
  *list<Value>(
    prefix: RecordKey,
    { from, backward }: { from?: number; backward?: boolean } = {},
  ): Generator<[RecordKey, Value]> {
    const [first, last] = [from === undefined ? prefix : [...prefix, from], [...prefix, LAST]];
    const range = backward ? { start: last, end: prefix, reverse: true } : { start: first, end: last };
    for (const { key, value } of this.#store?.getRange(range) ?? [])
      yield [key as RecordKey, this.#parse(key as RecordKey, value)];
  }

  /** Reads see what other processes have written up to now. */
  refresh(): void {
    this.#store?.resetReadTxn();
  }

  /** Runs calls of `put` and `remove` as one durable transaction. */
  transact<Result>(work: () => Result): Result {
    let result: Result;
    this.#blaming(() =>
      disk.transact(this.#path, () => this.#store!.transactionSync(() => void (result = work()))),
    );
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
    await this.#store?.close();
  }

  /**
   * A file that was cut short would kill the process that maps it. With zeros for its lost pages, LMDB reports the damage.
   * A sound file can be short too, of pages that are free.
   */
  #pad(): void {
    const store = this.#store!;
    const wanted = (): number =>
      ((store.getStats() as { lastPageNumber: number }).lastPageNumber + 1) * STORE_OPTIONS.pageSize;
    const isShort = (): boolean => wanted() > statSync(this.#path).size;
    if (isShort()) store.transactionSync(() => void (isShort() && truncateSync(this.#path, wanted())));
  }

  #blaming<Result>(work: () => Result): Result {
    return blamingStore(this.#path, 'the run history', work);
  }

  #parse<Value>(key: RecordKey, stored: string): Value {
    const json = stored.slice(CHECKSUM_DIGITS);
    if (stored.startsWith(checksumOf(JSON.stringify(key) + json))) return JSON.parse(json) as Value;
    throw runError('the run history is damaged: a record fails its checksum', {
      at: { file: this.#path },
      hint: 'Restore it; or remove it, which loses the past runs and the checkpoints.',
    });
  }
}
