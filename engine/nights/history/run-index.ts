// For a process that is asked about runs again and again: what the filters need of each, in memory.
import { businessDate } from '../../../config/clock.ts';
import type { History } from './history.ts';
import { type ChangeCounts, instanceOf, type RunRecord, type RunStatus, sumOfChanges } from './records.ts';

/** Every zone's midnight is on a quarter of an hour. */
const QUARTER_HOUR_MS = 900_000;

const ownChanges = (run?: RunRecord): ChangeCounts | undefined =>
  sumOfChanges(Object.values(run?.stages ?? {}));

export interface IndexedRun extends Pick<RunRecord, 'batch' | 'job' | 'parent' | 'status'> {
  instance: string;
  date: string;
  changes?: ChangeCounts;
}

export interface RunFilter {
  /** Unset: those of any job that are no steps. */
  job?: string;
  status?: RunStatus;
  date?: string;
  /** A batch number. */
  before?: number;
}

export class RunIndex {
  readonly #history: History;
  /** By batch number. */
  readonly #runs: IndexedRun[] = [];
  readonly #running = new Set<IndexedRun>();
  readonly #steps = new Map<number, IndexedRun[]>();
  readonly #dates = new Map<string, string>();

  constructor(history: History) {
    this.#history = history;
  }

  /** Takes in what has begun, ended or been forgotten since the last call. */
  async refresh(): Promise<void> {
    const { store } = this.#history;
    const from = (this.#runs.at(-1)?.batch ?? 0) + 1;
    for (const [, run] of store.list<RunRecord>(['run'], { from })) {
      const { batch, job, parent, status } = run;
      const own = {
        batch,
        job,
        parent,
        status,
        instance: instanceOf(run),
        date: this.dateOf(run),
        changes: ownChanges(run),
      };
      this.#runs.push(own);
      if (parent !== undefined) this.#steps.get(parent)?.push(own);
      if (run.kind === 'sequence') this.#steps.set(batch, []);
      if (status === 'running') this.#running.add(own);
    }
    const [oldest] = store.list<RunRecord>(['run']);
    const firstKept = this.#runs.findIndex(({ batch }) => batch === oldest?.[1].batch);
    for (const { batch } of this.#runs.splice(0, firstKept)) this.#steps.delete(batch);
    for (const own of [...this.#running]) {
      const run = await this.#history.run(own.batch);
      if (run?.status === 'running') continue;
      own.status = run?.status ?? 'crashed';
      own.changes = ownChanges(run);
      this.#running.delete(own);
    }
  }

  /** Its business date, as 2026-03-01. */
  dateOf({ atMs, zone = this.#history.project.zone }: Pick<RunRecord, 'atMs' | 'zone'>): string {
    const key = `${zone} ${Math.floor(atMs / QUARTER_HOUR_MS)}`;
    if (!this.#dates.has(key)) this.#dates.set(key, businessDate({ atMs, zone }).toISODate()!);
    return this.#dates.get(key)!;
  }

  /** Without steps. */
  get running(): IndexedRun[] {
    return [...this.#running].filter(({ parent }) => parent === undefined);
  }

  /** The latest first. */
  find({ job, status, date, before = Infinity }: RunFilter, limit = Infinity): IndexedRun[] {
    const found: IndexedRun[] = [];
    for (let place = this.#runs.length - 1; place >= 0 && found.length < limit; place--) {
      const run = this.#runs[place];
      const isChosen = job === undefined ? run.parent === undefined : run.job === job;
      if (
        isChosen &&
        run.batch < before &&
        run.status === (status ?? run.status) &&
        run.date === (date ?? run.date)
      )
        found.push(run);
    }
    return found;
  }

  /** What its compares found, or those of its steps. */
  changesOf(run: RunRecord): ChangeCounts | undefined {
    const within = (batch: number): (ChangeCounts | undefined)[] =>
      this.stepsOf(batch).flatMap((step) => [step.changes, ...within(step.batch)]);
    return ownChanges(run) ?? sumOfChanges(within(run.batch));
  }

  recordsOf(runs: IndexedRun[]): RunRecord[] {
    return runs.flatMap(({ batch, status }) => {
      const run = this.#history.store.get<RunRecord>(['run', batch]);
      return run ? { ...run, status: run.status === 'running' ? status : run.status } : [];
    });
  }

  stepsOf(batch: number): IndexedRun[] {
    return this.#steps.get(batch) ?? [];
  }
}
