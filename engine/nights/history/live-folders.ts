import { rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { namesIn, removeIfEmpty } from '../../../partitions/disk/files.ts';
import { clearDead } from '../../../partitions/disk/lock.ts';
import { type History, STOP_FILE } from './history.ts';

/** Clears away the locks of dead processes. It takes no lock, so it is never in the way of a run that is starting. */
export async function removeDeadLiveFolders(history: History): Promise<void> {
  const [parent, prefix] = [dirname(history.liveFolder('')), basename(history.liveFolder(''))];
  for (const name of namesIn(parent).filter((candidate) => candidate.startsWith(prefix))) {
    const folder = join(parent, name);
    try {
      const stops = namesIn(folder).filter((file) => file.startsWith(`${STOP_FILE}-`));
      if (await clearDead(folder)) continue;
      for (const stop of stops) rmSync(join(folder, stop), { force: true });
      removeIfEmpty(folder);
    } catch {
      // It is another user's.
    }
  }
}
