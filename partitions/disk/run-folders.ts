import { mkdirSync, statSync } from 'node:fs';
import { rm, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { PRIVATE } from './disk.ts';
import { namesIn } from './files.ts';
import { findHolder, Lock, socketsIn } from './lock.ts';
import { uniqueId } from './unique-id.ts';

const RUN_FOLDER = /^restage-run-[\da-f]{12}$/;
/** How long a folder may have no socket yet before it counts as abandoned. */
const GRACE_MS = 60_000;

export async function removeDeadRunFolders(parent: string): Promise<void> {
  for (const name of namesIn(parent).filter((candidate) => RUN_FOLDER.test(candidate))) {
    const folder = join(parent, name);
    try {
      const isNew = socketsIn(folder).length === 0 && Date.now() - statSync(folder).mtimeMs < GRACE_MS;
      if (!isNew && !(await findHolder(folder))) await rm(folder, { recursive: true, force: true });
    } catch {
      // It is another user's, or its owner has just removed it.
    }
  }
}

/** A run's private folders for temporary files. Making one also clears away those of dead runs. */
export class RunFolders {
  readonly name = `restage-run-${uniqueId()}`;
  readonly #locks: Lock[] = [];
  readonly #made = new Map<string, Promise<string>>();
  readonly #discarding: Promise<void>[] = [];

  under(parent: string): Promise<string> {
    if (!this.#made.has(parent)) this.#made.set(parent, this.#make(parent));
    return this.#made.get(parent)!;
  }

  /** Removes files in the background. What that leaves goes with its folder. */
  discard(paths: Iterable<string>): void {
    for (const path of paths) this.#discarding.push(unlink(path).catch(() => undefined));
  }

  async remove(): Promise<void> {
    await Promise.all(this.#discarding.splice(0));
    this.#made.clear();
    for (const lock of this.#locks.splice(0)) {
      // An attempt that Spark has given up may still be adding files.
      await rm(lock.folder, { recursive: true, force: true, maxRetries: 8 });
      await lock.release();
    }
  }

  async #make(parent: string): Promise<string> {
    const lock = new Lock(join(parent, this.name));
    mkdirSync(parent, { recursive: true, mode: PRIVATE });
    await removeDeadRunFolders(parent);
    mkdirSync(lock.folder, { mode: 0o700 });
    this.#locks.push(lock);
    await lock.take(0);
    return lock.folder;
  }
}
