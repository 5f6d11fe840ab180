// Waiters get a lock in the order in which they came. Each keeps touching a file in the lock's folder, and is skipped
// once it stops, so one that is killed or suspended blocks nobody for long. Safety does not depend on this.
import { lstatSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent } from './disk.ts';
import { namesIn, removeIfEmpty } from './files.ts';
import { uniqueId } from './unique-id.ts';

export const WAITER_PREFIX = 'wait-';
const FRESH_MS = 1000;

export function isFresh(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && Math.abs(Date.now() - stats.mtimeMs) < FRESH_MS;
}

export class Waiter {
  readonly #folder: string;
  readonly #name = `${WAITER_PREFIX}${Date.now()}-${uniqueId()}`;
  #hasJoined = false;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Roughly how many waiters are ahead of it. It is 0 exactly when its turn has come. */
  countAhead(): number {
    const earlier = namesIn(this.#folder).filter(
      (name) => name.startsWith(WAITER_PREFIX) && name < this.#name,
    );
    return earlier.some((name) => isFresh(join(this.#folder, name))) ? earlier.length : 0;
  }

  /** Joins the queue, or shows that it is still waiting. */
  stay(): void {
    this.#hasJoined = true;
    ifPresent(() => writeFileSync(join(this.#folder, this.#name), ''));
  }

  leave(): void {
    if (!this.#hasJoined) return;
    rmSync(join(this.#folder, this.#name), { force: true });
    removeIfEmpty(this.#folder);
  }
}
