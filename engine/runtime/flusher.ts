import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { asRestageError, errorCode } from '../../config/diagnostics.ts';

const PAUSE_MS = 60;
/** Listing the files of many outputs takes time, and a pause is at least so many times as long. */
const PAUSE_FACTOR = 20;

/**
 * Sends growing files to the disk while tasks are still filling them, so that the commit's sync finds little left.
 * Returns the function that stops it. That throws if a flush failed, for a later sync would not hear of the failure.
 */
export function startFlushing(files: () => string[]): () => Promise<void> {
  const stopping = new AbortController();
  const flushing = (async () => {
    let pauseMs = PAUSE_MS;
    while (await sleep(pauseMs, true, { signal: stopping.signal }).catch(() => false)) {
      const startMs = performance.now();
      const paths = files();
      pauseMs = Math.max(PAUSE_MS, PAUSE_FACTOR * (performance.now() - startMs));
      for (const path of paths) {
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
