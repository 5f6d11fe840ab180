// Runs one task in this thread. Inline runs, pool threads and Spark's executors all come through here.
import { closeSync, fstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  amended,
  asRestageError,
  type Diagnostic,
  type FailureKind,
  type RestageError,
  stoppedError,
} from '../../config/diagnostics.ts';
import type { Push } from '../../partitions/batch/batch.ts';
import { Digester, type DigestedRange } from '../../partitions/disk/content.ts';
import { disk, type OpenFile, succeeds } from '../../partitions/disk/disk.ts';
import { openFile } from '../../partitions/disk/files.ts';
import { uniqueId } from '../../partitions/disk/unique-id.ts';
import { enterScope, inScope, releaseScope, type Scope } from '../../partitions/kernels/heap.ts';
import {
  FilterNeeded,
  type Instance,
  operatorNamed,
  type Output,
  type Pipeline,
  PULL_END,
  type Task,
  WrongSplit,
} from '../contract/operator.ts';
import { loadFunctions } from '../expression/loading.ts';
import type { Counted } from './graph.ts';

/** The words of a phase's control block. Tasks from STOP_FROM on are to stop. */
export const [STOP_FROM, SPLITS_DONE] = [0, 1];
const CONTROL_WORDS = 2;
const SHARED_PER_NODE = 2;
const SPLITS_PER_FEED = 2 ** 24;
const OPEN_FILES_MAX = 300;

export interface TaskSpec {
  phase: string;
  pipeline: Pipeline;
  /** What the thread must load for the functions that the job calls. */
  loads: string[];
  splits: { data: unknown; index: number }[];
  index: number;
  partition: number;
  partitions: number;
  memoryBytes: number;
  batchRows: number;
  /** For each pool of scratch disks, the run's folder on one of them. */
  scratch: Record<string, string>;
  /** For a task on the conductor's thread: when it must give up, so that the phase can move to the pool. */
  deadlineMs?: number;
  /** For a task on another host: the name of the run's folder on each disk. It writes nowhere else. */
  runFolder?: string;
  /** Whether it digests the input files that it reads. */
  digestsInputs: boolean;
  /** How many the plan has. */
  steps: number;
  control: Int32Array;
  shared: BigInt64Array;
}

export function sharedMemory(steps: number): Pick<TaskSpec, 'control' | 'shared'> {
  return {
    control: new Int32Array(new SharedArrayBuffer(4 * CONTROL_WORDS)),
    shared: new BigInt64Array(new SharedArrayBuffer(8 * SHARED_PER_NODE * steps)),
  };
}

/** A file that counts only if its attempt is chosen. It then becomes `to`; or, with a `base`, a piece of that. */
export interface Proposal {
  from: string;
  to: string;
  base?: number;
}

export interface StepResult extends Counted {
  result?: unknown;
}

/** What must change before the phase runs again. `split` is the one that did not end at a record. */
export type Retry = { again: 'resplit'; split: number } | { again: 'threads' | 'filter' };

/** A failure is data too: a thrown error would lose its fields between threads. */
export type TaskResult =
  | {
      steps: StepResult[];
      proposals: Proposal[];
      contents: [path: string, ranges: DigestedRange[]][];
      spilledBytes: number;
      seconds: number;
    }
  | { failure: { kind: FailureKind; diagnostics: Diagnostic[] } }
  | Retry;

class TooLong extends Error {}

/** Ends a source's reading, when nothing needs more of its rows. */
class AllDone extends Error {}

let lasting = { phase: '', scope: new Set() as Scope, values: new Map<string, unknown>() };

/** Frees what the last phase kept in this thread. */
export function forgetPhase(next = ''): void {
  releaseScope(lasting.scope);
  lasting = { phase: next, scope: new Set(), values: new Map() };
}

interface Started {
  instance: Instance<unknown, unknown>;
  pipeline: Pipeline;
  result: StepResult;
  readers: Started[];
}

function isDone({ instance, readers }: Started): boolean {
  return (instance.isDone?.() ?? false) || (readers.length > 0 && readers.every(isDone));
}

/** The error, with the stage in which it arose. */
function blamed(error: unknown, { stage }: Pipeline): unknown {
  return [WrongSplit, FilterNeeded, TooLong, AllDone].some((signal) => error instanceof signal)
    ? error
    : amended(asRestageError(error), (own) => ({ stage: own.stage ?? { name: stage } }));
}

function blaming<Result>(pipeline: Pipeline, step: () => Result): Result {
  try {
    return step();
  } catch (error) {
    throw blamed(error, pipeline);
  }
}

class TaskRun {
  readonly results: StepResult[] = [];
  readonly proposals: Proposal[] = [];
  /** The number of the latest split to begin. */
  split = 0;
  readonly #spec: TaskSpec;
  readonly #created: OpenFile[] = [];
  readonly #scratch: OpenFile[] = [];
  readonly #opened = new Map<string, OpenFile>();
  readonly #pulled = new Map<Pipeline, Started>();
  #pulling: Push = () => undefined;
  #reading?: Started;
  readonly #contents: [string, DigestedRange[]][] = [];
  readonly #digester?: Digester;
  #digestedPath = '';

  constructor(spec: TaskSpec) {
    this.#spec = spec;
    if (spec.digestsInputs) this.#digester = new Digester();
  }

  async run(): Promise<void> {
    const { pipeline, splits, control } = this.#spec;
    const root = this.#start(pipeline);
    this.#reading = root;
    for (const [at, { data, index }] of splits.entries()) {
      this.#checkStop();
      this.split = index;
      this.#begin(root, index, at === splits.length - 1);
      try {
        if (!isDone(root)) await root.instance.read!(data);
      } catch (error) {
        if (!(error instanceof AllDone)) throw blamed(error, pipeline);
      }
      Atomics.add(control, SPLITS_DONE, 1);
    }
    this.#reading = undefined;
    this.#end(root);
  }

  contents(): [string, DigestedRange[]][] {
    if (this.#digestedPath) this.#contents.push([this.#digestedPath, this.#digester!.take()]);
    return this.#contents;
  }

  spilledBytes(): number {
    return this.#scratch.reduce((sum, { descriptor }) => sum + fstatSync(descriptor).size, 0);
  }

  discardScratch(): void {
    for (const { path } of this.#scratch) succeeds(() => disk.remove(path));
  }

  close(): void {
    for (const { descriptor } of [...this.#created, ...this.#opened.values()]) closeSync(descriptor);
  }

  #checkStop(): void {
    if (this.#spec.index >= Atomics.load(this.#spec.control, STOP_FROM)) throw stoppedError();
  }

  #start(pipeline: Pipeline): Started {
    const result: StepResult = {
      node: pipeline.node,
      feed: pipeline.feed,
      partition: this.#spec.partition,
      rows: pipeline.outputs.map(() => 0),
      counters: {},
    };
    this.results.push(result);
    const readers = pipeline.outputs.map((output) => output.readers.map((reader) => this.#start(reader)));
    const outputs = pipeline.outputs.map(({ projection, needsOrdinals }, index): Output => ({
      isRead: readers[index].length > 0,
      projection,
      needsOrdinals,
      push: (batch) => {
        if (batch.count === 0) return;
        this.#checkStop();
        if (this.#spec.deadlineMs && performance.now() > this.#spec.deadlineMs) throw new TooLong();
        result.rows[index] += batch.count;
        for (const reader of readers[index]) blaming(reader.pipeline, () => reader.instance.push!(batch));
        if (this.#reading?.pipeline === pipeline && isDone(this.#reading)) throw new AllDone();
      },
    }));
    const instance: Instance<unknown, unknown> =
      pipeline.operator === PULL_END.name
        ? { push: (batch) => this.#pulling(batch) }
        : blaming(pipeline, () =>
            operatorNamed(pipeline.operator).start(pipeline.config, this.#taskFor(result), outputs),
          );
    return { instance, pipeline, result, readers: readers.flat() };
  }

  #begin({ instance, pipeline, readers }: Started, split: number, isLast: boolean): void {
    if (instance.begin)
      blaming(pipeline, () => instance.begin!(pipeline.feed * SPLITS_PER_FEED + split, isLast));
    if (pipeline.stopsEarly && split > 0) return;
    for (const reader of readers) this.#begin(reader, split, isLast || pipeline.stopsEarly === true);
  }

  #end({ instance, pipeline, result, readers }: Started): void {
    result.result = blaming(pipeline, () => instance.end?.());
    for (const reader of readers) this.#end(reader);
  }

  #open(path: string, flags: 'r' | 'r+' = 'r'): OpenFile {
    const key = flags + path;
    if (!this.#opened.has(key)) {
      if (this.#opened.size >= OPEN_FILES_MAX) {
        for (const { descriptor } of this.#opened.values()) closeSync(descriptor);
        this.#opened.clear();
      }
      this.#opened.set(key, openFile(path, flags));
    }
    return this.#opened.get(key)!;
  }

  #asInput(file: OpenFile): OpenFile {
    if (!this.#digester) return file;
    if (file.path !== this.#digestedPath) this.contents();
    this.#digestedPath = file.path;
    return { ...file, onRead: this.#digester.add };
  }

  #taskFor(result: StepResult): Task {
    const { index, partition, partitions, memoryBytes, batchRows, scratch, shared, runFolder } = this.#spec;
    const create = (path: string): OpenFile => this.#created[this.#created.push(disk.create(path)) - 1];
    const propose = (folder: string, to: string, base?: number): OpenFile => {
      const file = create(join(folder, uniqueId()));
      this.proposals.push({ from: file.path, to, base });
      return { ...file, path: to };
    };
    return {
      ...{ index, partition, partitions, memoryBytes, batchRows, isRemote: runFolder !== undefined },
      create: (path) => (runFolder ? propose(join(dirname(path), runFolder), path) : create(path)),
      createPiece: (path, base) => propose(scratch.buffer, path, base),
      shared: shared.subarray(SHARED_PER_NODE * result.node),
      createScratch: (pool = '') =>
        this.#scratch[this.#scratch.push(create(join(scratch[pool], uniqueId()))) - 1],
      open: (path, flags) => this.#open(path, flags),
      asInput: (file) => this.#asInput(file),
      checkStop: () => this.#checkStop(),
      count(counter, amount) {
        result.counters[counter] = (result.counters[counter] ?? 0) + amount;
      },
      lasting<Value>(name: string, build: () => Value): Value {
        if (!lasting.values.has(name)) lasting.values.set(name, inScope(lasting.scope, build));
        return lasting.values.get(name) as Value;
      },
      pull: (pipeline, splits, push) => {
        if (!this.#pulled.has(pipeline)) this.#pulled.set(pipeline, this.#start(pipeline));
        this.#pulling = push;
        for (const split of splits)
          blaming(pipeline, () => this.#pulled.get(pipeline)!.instance.read!(split));
      },
    };
  }
}

export async function runTask(spec: TaskSpec): Promise<TaskResult> {
  if (lasting.phase !== spec.phase) forgetPhase(spec.phase);
  const scope: Scope = new Set();
  const previous = enterScope(scope);
  const [run, startedMs] = [new TaskRun(spec), performance.now()];
  try {
    await loadFunctions(spec.loads);
    await run.run();
    return {
      steps: run.results,
      proposals: run.proposals,
      contents: run.contents(),
      spilledBytes: run.spilledBytes(),
      seconds: (performance.now() - startedMs) / 1000,
    };
  } catch (error) {
    run.discardScratch();
    if (error instanceof WrongSplit) return { again: 'resplit', split: run.split };
    if (error instanceof FilterNeeded) return { again: 'filter' };
    if (error instanceof TooLong) return { again: 'threads' };
    const { kind, diagnostics }: RestageError = asRestageError(error);
    return { failure: { kind, diagnostics } };
  } finally {
    run.close();
    enterScope(previous);
    releaseScope(scope);
  }
}
