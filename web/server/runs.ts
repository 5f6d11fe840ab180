// The history, in the shapes of the API.
import {
  type History,
  instanceOf,
  isUnfinished,
  momentAt,
  type RunFilter,
  type RunIndex,
  type RunRecord,
  type Views,
} from '../../engine/index.ts';
import type { LogEntry, Night, RunDetail, RunList, RunStatus, RunSummary } from '../api.ts';
import { CALL_INVOCATION } from './call.ts';
import { Refusal } from './refusal.ts';

/** The statuses that say how a night went, the worst last. */
const SEVERITY: RunStatus[] = ['ok', 'warning', 'running', 'stopped', 'failed', 'crashed'];

export class Runs {
  readonly history: History;
  readonly views: Views;
  readonly index: RunIndex;

  constructor(history: History, views: Views) {
    this.views = views;
    this.history = history;
    this.index = new views.RunIndex(history);
  }

  async record(id: number): Promise<RunRecord> {
    const run = await this.history.run(id);
    if (!run) throw new Refusal(404, `there is no run ${id}`);
    return run;
  }

  summary(run: RunRecord): RunSummary {
    const { batch: id, job, invocation, kind, parent, status, startMs } = run;
    return {
      ...{ id, job, invocation, kind, parent, status, startMs },
      businessDate: this.index.dateOf(run),
      seconds: ((run.endMs ?? (status === 'running' ? Date.now() : this.#lastHeardMs(run))) - startMs) / 1000,
      rows: run.rowsWritten,
      changes: this.index.changesOf(run),
    };
  }

  async list(filter: RunFilter, limit: number): Promise<RunList> {
    await this.index.refresh();
    const found = this.index.find(filter, limit + 1);
    return {
      runs: this.index.recordsOf(found.slice(0, limit)).map((run) => this.summary(run)),
      next: found.length > limit ? found[limit - 1].batch : undefined,
    };
  }

  /** An undated night counts for the business date on which it began. */
  async nights(job: string | undefined, days: number, to?: string): Promise<Night[]> {
    const last = momentAt(Date.parse(to ?? this.index.dateOf({ atMs: Date.now() })), 'UTC');
    const dates = Array.from({ length: days }, (_, index) =>
      last.minus({ days: days - 1 - index }).toISODate()!,
    );
    const calendar = new Map(dates.map((date): [string, Night] => [date, { date, runs: 0 }]));
    const seen = new Set<string>();
    for await (const record of this.views.nightsSince(this.history, dates[0])) {
      const { name, invocation, jobs, status, date } = record;
      const night = calendar.get(date || this.index.dateOf(record));
      if (!night || (job !== undefined && name !== job && !jobs.includes(job))) continue;
      night.runs += record.runs;
      // Of a job's undated nights of one date, the latest says how it went.
      if (!date && seen.size === seen.add(JSON.stringify([name, invocation, night.date])).size) continue;
      if (SEVERITY.indexOf(status) >= SEVERITY.indexOf(night.status ?? 'ok')) night.status = status;
    }
    return [...calendar.values()];
  }

  async detail(id: number): Promise<RunDetail> {
    const run = await this.record(id);
    await this.index.refresh();
    const { params, user, host, error, userStatus } = run;
    return {
      ...{ ...this.summary(run), params, user, host, error, userStatus },
      progress: this.views.progressOf(this.history, run),
      files: this.views.filesOf(this.history, run),
      children: this.index
        .recordsOf(this.index.stepsOf(id))
        .map((own) => ({ ...this.summary(own), step: own.step })),
      canResume: (await this.obstacleToResuming(run)) === undefined,
    };
  }

  async obstacleToResuming(run: RunRecord): Promise<string | undefined> {
    const night = await this.views.nightOfRun(this.history, run);
    const isOpen = night?.name === run.job && night.canResume;
    if (!isUnfinished(run.status) && !isOpen)
      return 'only a run that failed, was stopped or crashed can be resumed';
    if (run.parent) return `it is a step of run ${run.parent}, so resume that`;
    if (run.invocation === CALL_INVOCATION) return "a call's rows are not kept, so call again";
    if (run.env !== this.history.project.env)
      return `it ran in another environment than the server's, so restart it with ${run.env ? `--env ${run.env}` : 'no --env'}`;
    if (!run.given) return 'it never started, so run it afresh';
    if (night && night.name !== run.job) return `it is a step of ${night.name}, so resume that`;
    return isOpen ? undefined : `${instanceOf(run)} has run again since`;
  }

  log(run: RunRecord, after: number, limit: number): LogEntry[] {
    const entries: LogEntry[] = [];
    for (const entry of this.history.entriesOf(run, after))
      if (entry.id > after && entries.push(entry) === limit) break;
    return entries;
  }

  /** A run that crashed has no end. Its log goes as far as the instance's next run. */
  #lastHeardMs(run: RunRecord): number {
    let lastMs = run.startMs;
    for (const { batch, timeMs } of this.history.entries(instanceOf(run), { from: run.firstEntry })) {
      if (batch !== run.batch) break;
      lastMs = timeMs;
    }
    return lastMs;
  }
}
