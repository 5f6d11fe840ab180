import type { RootDatabase, RootDatabaseOptionsWithPath } from 'lmdb';
import { RestageError, runError } from '../../config/diagnostics.ts';

export type Store = RootDatabase<Buffer, Buffer>;

/** With overlappingSync, a commit could return before it is durable. */
export const STORE_OPTIONS = { noSubdir: true, pageSize: 4096, overlappingSync: false };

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
  options: Partial<RootDatabaseOptionsWithPath>,
  work: (store: Store) => Result,
): Promise<Result> {
  const { open } = await import('lmdb');
  let store: Store | undefined;
  try {
    return blamingStore(path, what, () => {
      store = open<Buffer, Buffer>({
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
