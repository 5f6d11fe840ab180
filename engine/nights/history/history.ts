import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Project } from '../../../config/project.ts';
import { findHolder } from '../../../partitions/disk/lock.ts';
import { RecordStore } from '../../../partitions/stores/record-store.ts';
import { instanceOf, type LogEntry, type RunRecord } from './records.ts';

export const STOP_FILE = 'stop';

/** A project's past and present runs. */
export class History {
  readonly store: RecordStore;
  readonly project: Project;

  private constructor(store: RecordStore, project: Project) {
    this.store = store;
    this.project = project;
  }

  static async use<Result>(
    project: Project,
    access: 'read' | 'write',
    work: (history: History) => Result | Promise<Result>,
  ): Promise<Result> {
    const store = await RecordStore.open(join(project.stateFolder, 'history', 'runs.mdb'), access);
    try {
      return await work(new History(store, project));
    } finally {
      await store.close();
    }
  }

  /** The folder of a lock that a process holds while it does something of this name. */
  liveFolder(name: string): string {
    return join(this.project.stateFolder, 'history', `live-${name}`);
  }

  run(batch: number): Promise<RunRecord | undefined> {
    return this.#current(
      () => this.store.get(['run', batch]) ?? [...this.latestRuns()].find((run) => run.batch === batch),
    );
  }

  latestOf(instance: string): Promise<RunRecord | undefined> {
    return this.#current(() => this.store.get(['last', instance]));
  }

  /** The latest first. */
  async *runs(job?: string): AsyncGenerator<RunRecord> {
    for (const [key] of this.store.list(job === undefined ? ['run'] : ['of', job], { backward: true })) {
      const run = await this.run(key.at(-1) as number);
      if (run) yield run;
    }
  }

  instancesOf(job: string): string[] {
    return [...this.latestRuns()].filter((run) => run.job === job).map(instanceOf);
  }

  *entries(instance: string, range: { from?: number; backward?: boolean } = {}): Generator<LogEntry> {
    for (const [, entry] of this.store.list<LogEntry>(['log', instance], range)) yield entry;
  }

  *entriesOf(run: RunRecord, from = run.firstEntry): Generator<LogEntry> {
    let hasEnded = false;
    // A run that crashed has no entry that says it ended.
    const lastId = this.store.get<number>(['logged', run.batch]) ?? Infinity;
    for (const entry of this.entries(instanceOf(run), { from: Math.max(from, run.firstEntry) })) {
      if (entry.batch !== run.batch && (hasEnded || entry.id > lastId)) return;
      if (entry.batch !== run.batch) continue;
      hasEnded ||= entry.type === 'STARTED' && entry.id > run.firstEntry;
      yield entry;
    }
  }

  /** Must be called in a transaction. Returns the id of the first. */
  addEntries(instance: string, entries: Omit<LogEntry, 'id'>[]): number {
    const [newest] = this.entries(instance, { backward: true });
    const first = (newest?.id ?? -1) + 1;
    entries.forEach((entry, index) => {
      this.store.put(['log', instance, first + index], { id: first + index, ...entry });
      this.store.put(['logged', entry.batch], first + index);
    });
    return first;
  }

  log(instance: string, entry: Omit<LogEntry, 'id'>): void {
    this.store.transact(() => this.addEntries(instance, [entry]));
  }

  /** Asks a run to stop, with the steps that it is running. */
  requestStop({ lock, batch }: RunRecord): void {
    if (existsSync(this.liveFolder(lock)))
      writeFileSync(join(this.liveFolder(lock), `${STOP_FILE}-${batch}`), '');
  }

  /** Each instance's latest, as it is stored: one that has crashed still says that it is running. */
  *latestRuns(): Generator<RunRecord> {
    for (const [, run] of this.store.list<RunRecord>(['last'])) yield run;
  }

  /** A run that is recorded as running, and whose process is gone, has crashed, unless it has just ended. */
  async #current(read: () => RunRecord | undefined): Promise<RunRecord | undefined> {
    const run = read();
    if (run?.status !== 'running' || (await findHolder(this.liveFolder(run.lock)))) return run;
    const again = read();
    return again?.batch === run.batch && again.status === 'running' ? { ...again, status: 'crashed' } : again;
  }
}
