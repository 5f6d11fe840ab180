import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { asRestageError, errorCode } from '../../config/diagnostics.ts';

const PAUSE_MS = 60;

/**
 * Sends growing files to the disk while tasks are still filling them, so that the commit's sync finds little left.
 * Returns the function that stops it. That throws if a flush failed, for a later sync would not hear of the failure.
 */
export function startFlushing(files: () => string[]): () => Promise<void> {
  const stopping = new AbortController();
  const flushing = (async () => {
    while (await sleep(PAUSE_MS, true, { signal: stopping.signal }).catch(() => false)) {
      for (const path of files()) {
        try {
          const file = await open(path, 'r');
          await file.datasync().finally(() => file.close());
        } catch (error) {
          if (errorCode(error) !== 'ENOENT') return asRestageError(error, path);
        }
      }
    }
    return undefined;
  })();
  return async () => {
    stopping.abort();
    const failure = await flushing;
    if (failure) throw failure;
  };
}
