// A lock is a folder, and its holder listens on a socket there. The kernel closes the socket when the holder dies,
// so whether it answers tells the truth, which a process id cannot.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { asRestageError, errorCode, runError, showPath, stoppedError } from '../../config/diagnostics.ts';
import { namesIn, removeIfEmpty } from './files.ts';
import { type Holder, holderOf, isSocketName } from './lock-holder.ts';
import { isFresh, Waiter, WAITER_PREFIX } from './lock-queue.ts';
import { addSocket, type LockSocket, UNNAMED_PREFIX } from './lock-socket.ts';

const [PAUSE_MS, PAUSE_MS_MAX] = [10, 200];
/** How often in a row the folder may seem to vanish before that is taken for a fault. */
const MISSES_MAX = 100;

export function socketsIn(folder: string): string[] {
  return namesIn(folder).filter(isSocketName);
}

export async function findHolder(folder: string): Promise<Holder | undefined> {
  for (const name of socketsIn(folder)) {
    const holder = await holderOf(join(folder, name));
    if (holder) return holder;
  }
  return undefined;
}

/** Removes what dead holders and waiters have left, and says whether anyone holds the lock but the socket `own`. */
export async function clearDead(folder: string, own?: string): Promise<boolean> {
  for (const name of namesIn(folder)) {
    const path = join(folder, name);
    if (isSocketName(name) && path !== own) {
      if (await holderOf(path)) return true;
      rmSync(path, { force: true });
    } else if ([WAITER_PREFIX, UNNAMED_PREFIX].some((prefix) => name.startsWith(prefix)) && !isFresh(path))
      rmSync(path, { force: true });
  }
  return false;
}

export function heldError(what: string, { socket, host }: Holder): Error {
  if (!host)
    return runError('another run is writing it now', { at: { file: what }, hint: 'Try again when it ends.' });
  return runError(`a run on the host ${host} holds its lock`, {
    at: { file: what },
    hint: `If that run is dead, remove ${showPath(socket)}.`,
  });
}

export class Lock {
  readonly folder: string;
  #socket?: LockSocket;
  #misses = 0;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Waits its turn until `patienceMs` has passed. Returns the holder who is in the way, if one still is. */
  async take(patienceMs: number, signal?: AbortSignal): Promise<Holder | undefined> {
    const [start, waiter] = [performance.now(), new Waiter(this.folder)];
    try {
      for (;;) {
        const isLate = performance.now() - start >= patienceMs;
        const ahead = isLate ? 0 : waiter.countAhead();
        if (ahead === 0) {
          const holder = await findHolder(this.folder);
          if (holder && (isLate || holder.host)) return holder;
          if (!holder && (await this.#attempt())) return undefined;
        }
        if (signal?.aborted) throw stoppedError();
        if (!isLate) waiter.stay();
        await sleep(Math.min(PAUSE_MS_MAX, PAUSE_MS * (ahead + 0.5 + Math.random())));
      }
    } finally {
      waiter.leave();
    }
  }

  /** Adds its socket first and then looks for others, so of two rivals at least one sees the other. */
  async #attempt(): Promise<boolean> {
    try {
      mkdirSync(this.folder, { recursive: true });
      this.#socket = await addSocket(this.folder);
      this.#misses = 0;
      if (!(await clearDead(this.folder, this.#socket.path))) return true;
    } catch (error) {
      // The last holder may have just removed the folder. A bind that finds none reports EACCES.
      const isMiss = !this.#socket && ['ENOENT', 'EACCES'].includes(errorCode(error)!);
      if (isMiss && ++this.#misses < MISSES_MAX) return false;
      await this.release();
      throw asRestageError(error, this.folder);
    }
    await this.release();
    return false;
  }

  /** Also removes the folder, unless something else is in it. */
  async release(): Promise<void> {
    const socket = this.#socket;
    if (!socket) return;
    this.#socket = undefined;
    socket.remove();
    removeIfEmpty(this.folder);
  }
}
