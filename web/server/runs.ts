// The history, in the shapes of the API.
import { momentAt, parseMoment } from '../../config/clock.ts';
import type { History } from '../../engine/nights/history/history.ts';
import { instanceOf, isUnfinished, type RunRecord } from '../../engine/nights/history/records.ts';
import { type IndexedRun, type RunFilter, RunIndex } from '../../engine/nights/history/run-index.ts';
import { dateOfSlot } from '../../engine/nights/ledger/dates.ts';
import { Ledger } from '../../engine/nights/ledger/ledger.ts';
import { canResume, type NightRecord } from '../../engine/nights/ledger/records.ts';
import { filesOf, progressOf } from '../../engine/library/views/index.ts';
import type { LogEntry, Night, RunDetail, RunList, RunStatus, RunSummary } from '../api.ts';
import { CALL_INVOCATION } from './call.ts';
import { Refusal } from './refusal.ts';

/** The statuses that say how a night went, the worst last. */
const SEVERITY: RunStatus[] = ['ok', 'warning', 'running', 'stopped', 'failed', 'crashed'];

const DAY_MS = 86_400_000;

function statusOf({ state, status }: NightRecord): RunStatus {
  if (state === 'loaded') return status === 'warning' || status === 'running' ? status : 'ok';
  return state === 'held' || state === 'incomplete' || state === 'stale' ? 'warning' : state;
}

function* nightsSince(ledger: Ledger, name: string, date: string): Generator<NightRecord> {
  yield* ledger.nightsFrom(name, date.replaceAll('-', ''));
  for (const night of ledger.nightsBackward(name, '')) {
    if (night.atMs < Date.parse(date) - DAY_MS) return;
    yield night;
  }
}

export class Runs {
  readonly history: History;
  readonly index: RunIndex;

  constructor(history: History) {
    this.history = history;
    this.index = new RunIndex(history);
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
      runs: this.#stored(found.slice(0, limit)).map((run) => this.summary(run)),
      next: found.length > limit ? found[limit - 1].batch : undefined,
    };
  }

  /** An undated night counts for the business date on which it began. */
  async nights(job: string | undefined, days: number, to?: string): Promise<Night[]> {
    const ledger = await Ledger.open(this.history);
    const last = momentAt(Date.parse(to ?? this.index.dateOf({ atMs: Date.now() })), 'UTC');
    const dates = Array.from({ length: days }, (_, index) =>
      last.minus({ days: days - 1 - index }).toISODate()!,
    );
    const calendar = new Map(dates.map((date): [string, Night] => [date, { date, runs: 0 }]));
    for (const name of ledger.names()) {
      const seen = new Set<string>();
      for (const record of nightsSince(ledger, name, dates[0])) {
        const date = record.slot
          ? parseMoment(dateOfSlot(record.slot)).toISODate()!
          : this.index.dateOf(record);
        const night = calendar.get(date);
        if (!night || (job !== undefined && name !== job && !record.jobs.includes(job))) continue;
        night.runs += record.runs;
        // Of the undated nights of a date, the latest says how it went.
        if (!record.slot && seen.size === seen.add(`${date} ${record.invocation}`).size) continue;
        const status = statusOf(await ledger.current(record));
        if (SEVERITY.indexOf(status) >= SEVERITY.indexOf(night.status ?? 'ok')) night.status = status;
      }
    }
    return [...calendar.values()];
  }

  async detail(id: number): Promise<RunDetail> {
    const run = await this.record(id);
    await this.index.refresh();
    const { params, user, host, error, userStatus } = run;
    return {
      ...{ ...this.summary(run), params, user, host, error, userStatus },
      progress: progressOf(this.history, run),
      files: filesOf(this.history, run),
      children: this.#stored(this.index.stepsOf(id)).map((own) => ({ ...this.summary(own), step: own.step })),
      canResume: (await this.obstacleToResuming(run)) === undefined,
    };
  }

  async obstacleToResuming(run: RunRecord): Promise<string | undefined> {
    const ledger = await Ledger.open(this.history);
    const stored = run.night
      ? ledger.night(...run.night)
      : isUnfinished(run.status)
        ? [...ledger.nightsBackward(run.job)].find(({ batch }) => batch === run.batch)
        : undefined;
    const night = stored && (await ledger.current(stored));
    const isOpen = night?.name === run.job && canResume(night);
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

  #stored(runs: IndexedRun[]): RunRecord[] {
    return runs.flatMap(({ batch, status }) => {
      const run = this.history.store.get<RunRecord>(['run', batch]);
      return run ? { ...run, status: run.status === 'running' ? status : run.status } : [];
    });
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
