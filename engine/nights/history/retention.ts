import { DAY_MS } from '../../../config/clock.ts';
import type { RecordKey } from '../../../partitions/stores/record-store.ts';
import type { History } from './history.ts';
import { instanceOf, type RunRecord } from './records.ts';

/** For one transaction, so that no run waits long for it. */
const RUNS_MAX = 500;

/** Must be called in a transaction. Each instance keeps its latest status, and its newest log entry. */
export function forgetOldRuns(history: History, nowMs: number): void {
  const { store, project } = history;
  const oldestMs = nowMs - project.historyDays * DAY_MS;
  const old: RunRecord[] = [];
  for (const [, run] of store.list<RunRecord>(['run']))
    if (run.startMs >= oldestMs || old.push(run) === RUNS_MAX) break;
  for (const run of old) {
    const instance = instanceOf(run);
    const [newest] = history.entries(instance, { backward: true });
    const keys: RecordKey[] = ['run', 'progress', 'files', 'logged'].map((kind) => [kind, run.batch]);
    keys.push(['of', run.job, run.batch]);
    for (const { id, batch } of history.entries(instance)) {
      if (batch > run.batch || id === newest.id) break;
      keys.push(['log', instance, id]);
    }
    for (const key of keys) store.remove(key);
  }
}
