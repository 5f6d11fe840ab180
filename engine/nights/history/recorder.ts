// Writes runs into the history as they happen.
import { rmSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { relative } from 'node:path';
import type { Parameters } from '../../../config/parameters.ts';
import type { Secrets } from '../../../config/secrets.ts';
import { namesIn } from '../../../partitions/disk/files.ts';
import { Lock } from '../../../partitions/disk/lock.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import type { Definition } from '../../jobs/definition.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { type History, STOP_FILE } from './history.ts';
import {
  hasSucceeded,
  instanceOf,
  type LogEntry,
  type NodeStatus,
  type RecordedFile,
  type RunProgress,
  type RunRecord,
} from './records.ts';
import { forgetOldRuns } from './retention.ts';

const TICK_MS = 200;
/** Progress is written at every so many ticks. */
const PROGRESS_TICKS = 2;

/** A container's user may have no name. */
const userName = (): string => orUndefined(() => userInfo().username) ?? String(process.getuid?.());

export interface Recording {
  run: RunRecord;
  /** Aborts when someone asks this run to stop. */
  stopped: AbortSignal;
  log(type: LogEntry['type'], message: string): void;
  /** These three are written a moment later, or with the run's end. */
  setProgress(progress: RunProgress): void;
  setFiles(files: RecordedFile[]): void;
  /** A step that has failed for one item of a loop stays so, whatever the other items do. */
  setStep(step: string, status: NodeStatus, invocation?: string): void;
  /** `onEnd` is called in the same transaction. */
  end(ending: Pick<RunRecord, 'status'> & Partial<RunRecord>, onEnd?: () => void): void;
}

interface RunStart extends Partial<Pick<RunRecord, 'invocation' | 'step'>> {
  parent?: RunRecord;
  /** Is called in the transaction that begins it, and may add to its record. */
  onBegin?(run: RunRecord): void;
  /** The type and the first word of its first log entry. */
  opening?: [LogEntry['type'], string];
}

/** All the runs that one command starts. While it lasts they count as alive. */
export class Recorder {
  readonly history: History;
  readonly #secrets: Secrets;
  readonly #name = uniqueId();
  readonly #running = new Map<number, AbortController>();
  readonly #unwritten: [instance: string, entry: Omit<LogEntry, 'id'>][] = [];
  readonly #details = new Map<string, [key: [string, number], value: unknown]>();
  #ticks = 0;

  private constructor(history: History, secrets: Secrets) {
    this.history = history;
    this.#secrets = secrets;
  }

  static async use<Result>(
    history: History,
    secrets: Secrets,
    work: (recorder: Recorder) => Promise<Result>,
  ): Promise<Result> {
    const recorder = new Recorder(history, secrets);
    const lock = new Lock(history.liveFolder(recorder.#name));
    await lock.take(0);
    const ticker = setInterval(() => recorder.#tick(lock.folder), TICK_MS);
    try {
      return await work(recorder);
    } finally {
      clearInterval(ticker);
      await lock.release();
      rmSync(lock.folder, { recursive: true, force: true });
    }
  }

  begin(
    { name: job, kind, project, clock, file }: Definition,
    parameters: Parameters,
    { invocation, parent, step, onBegin, opening: [type, verb] = ['STARTED', 'Starting'] }: RunStart,
  ): Recording {
    const { store } = this.history;
    const [instance, startMs] = [instanceOf({ job, invocation }), Date.now()];
    const run = this.#transact((): RunRecord => {
      const batch = (store.get<number>(['count', 'batch']) ?? 0) + 1;
      const { wave = 0, lastSuccessMs } = store.get<RunRecord>(['last', instance]) ?? {};
      const message = `${verb} Job ${instance}.`;
      const firstEntry = this.history.addEntries(instance, [{ batch, timeMs: startMs, type, message }]);
      store.put(['count', 'batch'], batch);
      store.put(['of', job, batch], true);
      if (!parent) forgetOldRuns(this.history, startMs);
      const own: RunRecord = {
        ...{ batch, job, invocation, kind, wave: wave + 1, parent: parent?.batch, controller: parent?.job },
        ...{ lock: this.#name, user: userName(), host: hostname(), pid: process.pid, env: project.env },
        ...{ params: this.#secrets.hideAll(parameters), isScheduled: false },
        ...{ atMs: clock.atMs, zone: clock.zone, step, file: file && relative(project.folder, file) },
        ...{ startMs, lastSuccessMs, status: 'running', firstEntry },
      };
      onBegin?.(own);
      return this.#put(own);
    });
    const stopping = new AbortController();
    this.#running.set(run.batch, stopping);
    const keep = (name: string, value: unknown): void =>
      void this.#details.set(`${name} ${run.batch}`, [[name, run.batch], value]);
    const nodes: Record<string, NodeStatus> = Object.create(null);
    const failedFor = new Map<string, string | undefined>();
    return {
      run,
      setProgress: (progress) => keep('progress', progress),
      setFiles: (files) => keep('files', files),
      setStep(name, status, item) {
        if (nodes[name] === 'failed' && failedFor.get(name) !== item) return;
        nodes[name] = status;
        failedFor.set(name, item);
        keep('progress', { nodes });
      },
      stopped: stopping.signal,
      log: (type, message) =>
        this.#unwritten.push([
          instance,
          { batch: run.batch, timeMs: Date.now(), type, message: this.#secrets.hide(message) },
        ]),
      end: (ending, onEnd) => {
        this.#running.delete(run.batch);
        Object.assign(run, ending, { endMs: Date.now() });
        if (parent && run.rowsWritten !== undefined)
          parent.rowsWritten = (parent.rowsWritten ?? 0) + run.rowsWritten;
        if (hasSucceeded(run.status)) run.lastSuccessMs = run.endMs;
        this.#transact(() => {
          this.#put(run);
          onEnd?.();
        });
      },
    };
  }

  #put(run: RunRecord): RunRecord {
    const { store } = this.history;
    store.put(['run', run.batch], run);
    if ((store.get<RunRecord>(['last', instanceOf(run)])?.batch ?? 0) <= run.batch)
      store.put(['last', instanceOf(run)], run);
    return run;
  }

  #transact<Result>(work: () => Result): Result {
    const result = this.history.store.transact(() => {
      for (const [instance, entry] of this.#unwritten) this.history.addEntries(instance, [entry]);
      for (const [key, value] of this.#details.values()) this.history.store.put(key, value);
      return work();
    });
    this.#details.clear();
    this.#unwritten.length = 0;
    return result;
  }

  #tick(folder: string): void {
    try {
      for (const name of namesIn(folder))
        this.#running.get(Number(name.slice(STOP_FILE.length + 1)))?.abort();
      const isDue = ++this.#ticks % PROGRESS_TICKS === 0 && this.#details.size > 0;
      if (isDue || this.#unwritten.length > 0) this.#transact(() => undefined);
    } catch {
      // The run's end writes the same entries, and can report a failure.
    }
  }
}
