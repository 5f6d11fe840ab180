// Those who wait for a lock get it in the order in which they came. Each keeps a file in its folder fresh, and is passed
// over while it does not, so one that is killed or suspended holds nobody up for long. Safety does not rest on this.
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

  /** About how many are before it: none exactly if it is its turn. */
  countAhead(): number {
    const earlier = namesIn(this.#folder).filter(
      (name) => name.startsWith(WAITER_PREFIX) && name < this.#name,
    );
    return earlier.some((name) => isFresh(join(this.#folder, name))) ? earlier.length : 0;
  }

  /** Takes its place, or shows that it still wants it. */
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
