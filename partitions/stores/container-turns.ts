// LMDB's mutex knows its owner by thread id, and those repeat between containers. If a process is killed while it waits
// for an owner with its own id, the kernel frees the mutex, and a second writer gets in. So where containers share a
// store, nobody waits for that mutex: they take turns by a lock of the kernel's on a file. Node has no call for
// such a lock, and SQLite takes one for a transaction.
import { appendFileSync, existsSync, readlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import type Database from 'libsql';
import { runError } from '../../config/diagnostics.ts';

/** The kernel gives its first namespace of process ids this fixed number. */
const HOST_NAMESPACE = 'pid:[4026531836]';
const WAIT_MS_MAX = 2 ** 31 - 1;
const NAMESPACE_LINK = '/proc/self/ns/pid';
const IS_IN_CONTAINER = existsSync(NAMESPACE_LINK) && readlinkSync(NAMESPACE_LINK) !== HOST_NAMESPACE;

export class ContainerTurns {
  readonly #path: string;
  #database?: Database.Database;

  /** The file stays empty. It exists once a container has used the store. */
  constructor(path: string) {
    this.#path = path;
  }

  take<Result>(work: () => Result): Result {
    if (!IS_IN_CONTAINER && !existsSync(this.#path)) return work();
    const database = this.#begin();
    try {
      return work();
    } finally {
      database.exec('ROLLBACK');
    }
  }

  close(): void {
    this.#database?.close();
    this.#database = undefined;
  }

  #begin(): Database.Database {
    try {
      if (!this.#database) {
        const Sqlite = createRequire(import.meta.url)('libsql') as typeof Database;
        if (!existsSync(this.#path)) appendFileSync(this.#path, '', { mode: 0o660 });
        this.#database = new Sqlite(this.#path, { timeout: WAIT_MS_MAX });
        this.#database.exec('PRAGMA journal_mode = OFF');
      }
      this.#database.exec('BEGIN IMMEDIATE');
      return this.#database;
    } catch (error) {
      throw runError(`it cannot be locked: ${(error as Error).message}`, { at: { file: this.#path } });
    }
  }
}
