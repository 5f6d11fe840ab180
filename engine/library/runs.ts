import { jobError } from '../../config/diagnostics.ts';
import { findProject, type ProjectChoice } from '../../config/project.ts';
import { History } from '../nights/history/history.ts';
import type { LogEntry, RunRecord, RunStatus } from '../nights/history/records.ts';

/** The latest runs first: 20, unless `limit` says otherwise. */
export function listRuns(
  options: ProjectChoice & { job?: string; status?: RunStatus; limit?: number } = {},
): Promise<RunRecord[]> {
  const { folder = '.', env, job, status, limit = 20 } = options;
  return History.use(findProject(folder, env), 'read', async (history) => {
    const found: RunRecord[] = [];
    for await (const run of history.runs(job)) {
      if (found.length >= limit) break;
      if (run.status === (status ?? run.status)) found.push(run);
    }
    return found;
  });
}

async function latestRun(history: History, job?: string): Promise<RunRecord | undefined> {
  let run = job === undefined ? undefined : await history.latestOf(job);
  if (!run) for await (run of history.runs(job)) if (job !== undefined || !run.parent) break;
  return run;
}

/** The run with a batch number, or the latest of a job, or else the latest that was not a step. */
export function readLog(
  which?: number | string,
  { folder = '.', env }: ProjectChoice = {},
): Promise<{ run: RunRecord; entries: LogEntry[] }> {
  return History.use(findProject(folder, env), 'read', async (history) => {
    const run = await (typeof which === 'number' ? history.run(which) : latestRun(history, which));
    if (!run && which === undefined) throw jobError('nothing has run in this project');
    if (!run) throw jobError(`there is no run ${typeof which === 'number' ? '' : 'of '}${which}`);
    return { run, entries: [...history.entriesOf(run)] };
  });
}
