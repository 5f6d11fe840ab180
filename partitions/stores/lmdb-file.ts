import type { RootDatabase, RootDatabaseOptionsWithPath } from 'lmdb';
import { RestageError, runError } from '../../config/diagnostics.ts';

export type Store = RootDatabase<Buffer, Buffer>;

/** Opens an LMDB file for some synchronous work. `what` names it in LMDB's own errors. */
export async function withStore<Result>(
  path: string,
  what: string,
  options: Partial<RootDatabaseOptionsWithPath>,
  work: (store: Store) => Result,
): Promise<Result> {
  const { open } = await import('lmdb');
  let store: Store | undefined;
  try {
    // With overlappingSync, a commit could return before it is durable.
    const usual = { noSubdir: true, pageSize: 4096, overlappingSync: false };
    store = open<Buffer, Buffer>({ path, ...usual, ...options, encoding: 'binary', keyEncoding: 'binary' });
    return work(store);
  } catch (error) {
    if (error instanceof RestageError || typeof (error as { code?: unknown }).code !== 'number') throw error;
    throw runError(`${what} failed: ${(error as Error).message}`, { at: { file: path } });
  } finally {
    await store?.close();
  }
}
