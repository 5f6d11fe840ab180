// The locks that one run holds: its night's, and those of the jobs and baselines that it is using.
import { setTimeout as sleep } from 'node:timers/promises';
import { asRestageError } from '../../../config/diagnostics.ts';
import { heldError, Lock } from '../../../partitions/disk/lock.ts';
import { refusal } from '../../contract/night.ts';
import type { Definition } from '../../jobs/definition.ts';
import type { History } from '../history/history.ts';

const POLL_MS = 200;

/** Whether two runs of a job can go on at once with nothing doubled: it only prints rows, or puts whole tables in place. */
export function mayOverlap({ kind, members, settings }: Definition): boolean {
  const isHarmless = (stage: unknown): boolean => {
    const { type, path, table, mode, baseline, before, after } = Object(stage) as Record<string, unknown>;
    if (type !== 'write') return !baseline && !['container', 'hashfile', 'scd'].includes(String(type));
    return table
      ? (mode === 'replace' || mode === 'upsert') && !before && !after
      : String(path).startsWith('/dev/std');
  };
  const { before, after, sql } = settings;
  return kind === 'job' && !before && !after && !sql && Object.values(members).every(isHarmless);
}

export class NightLocks {
  readonly #history: History;
  readonly #held = new Map<string, Lock>();

  constructor(history: History) {
    this.#history = history;
  }

  /** Resolves to an error with this message, if another run has the lock. */
  async tryToTake(name: string, message: string): Promise<Error | undefined> {
    if (this.#held.has(name)) return undefined;
    const lock = new Lock(this.#history.liveFolder(name));
    const holder = await lock.take(0);
    if (holder)
      return holder.host
        ? heldError(lock.folder, holder)
        : refusal(message, { hint: 'Try again when it ends.' });
    this.#held.set(name, lock);
    return undefined;
  }

  /** With a signal, it waits for a run on this machine. */
  async take(name: string, message: string, signal?: AbortSignal): Promise<void> {
    for (;;) {
      const error = await this.tryToTake(name, message);
      if (!error) return;
      if (!signal || !asRestageError(error).diagnostics[0].isRefusal) throw error;
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  async release(name: string): Promise<void> {
    await this.#held.get(name)?.release();
    this.#held.delete(name);
  }

  async releaseAll(): Promise<void> {
    for (const name of [...this.#held.keys()]) await this.release(name);
  }
}
