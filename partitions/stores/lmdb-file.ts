import { createRequire } from 'node:module';
import type * as Lmdb from 'lmdb';
import { RestageError, runError } from '../../config/diagnostics.ts';

export type Store = Lmdb.RootDatabase<Buffer, Buffer>;

/** With overlappingSync, a commit could return before it is durable. */
export const STORE_OPTIONS = {
  noSubdir: true,
  pageSize: 4096,
  overlappingSync: false,
  permissionsMode: 0o660,
};

/** Its CommonJS build is one file, and loads in two thirds of the time. */
export const lmdb = (): typeof Lmdb => createRequire(import.meta.url)('lmdb') as typeof Lmdb;

/** Names the file, and `what` it is, in LMDB's own errors. */
export function blamingStore<Result>(path: string, what: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof RestageError || typeof (error as { code?: unknown }).code !== 'number') throw error;
    throw runError(`${what} failed: ${(error as Error).message}`, { at: { file: path } });
  }
}

/** Opens an LMDB file of bytes for some synchronous work. */
export async function withStore<Result>(
  path: string,
  what: string,
  options: Partial<Lmdb.RootDatabaseOptionsWithPath>,
  work: (store: Store) => Result,
): Promise<Result> {
  let store: Store | undefined;
  try {
    return blamingStore(path, what, () => {
      store = lmdb().open<Buffer, Buffer>({
        path,
        ...STORE_OPTIONS,
        ...options,
        encoding: 'binary',
        keyEncoding: 'binary',
      });
      return work(store);
    });
  } finally {
    await store?.close();
  }
}
