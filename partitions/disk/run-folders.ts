import { mkdirSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { namesIn } from './files.ts';
import { findHolder, Lock, socketsIn } from './lock.ts';
import { uniqueId } from './unique-id.ts';

const RUN_FOLDER = /^restage-run-[\da-f]{12}$/;
/** How long a folder may have no socket yet before it counts as abandoned. */
const GRACE_MS = 60_000;

async function sweep(parent: string): Promise<void> {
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
  readonly #name = `restage-run-${uniqueId()}`;
  readonly #locks = new Map<string, Lock>();

  async under(parent: string): Promise<string> {
    const folder = join(parent, this.#name);
    if (this.#locks.has(parent)) return folder;
    mkdirSync(parent, { recursive: true });
    await sweep(parent);
    mkdirSync(folder, { mode: 0o700 });
    const lock = new Lock(folder);
    this.#locks.set(parent, lock);
    await lock.take(0);
    return folder;
  }

  async remove(): Promise<void> {
    for (const lock of this.#locks.values()) {
      await rm(lock.folder, { recursive: true, force: true });
      await lock.release();
    }
    this.#locks.clear();
  }
}
