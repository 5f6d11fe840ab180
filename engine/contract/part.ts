// The working half of a stage. A part is a source, an operator or a sink; it is started afresh in each task,
// from a configuration that is plain JSON, and knows nothing of threads.
import type { Batch, Push } from '../../partitions/batch/batch.ts';
import type { OpenFile } from '../../partitions/disk/disk.ts';
import type { Workspace } from '../../partitions/exchange/run-file.ts';

/** A pipeline: a part, and what reads each of its outputs. */
export interface Pipe {
  /** Its step's number in the plan. */
  node: number;
  part: string;
  stage: string;
  config: unknown;
  /** Tells apart the ways by which rows reach the part, where there are several. */
  feed: number;
  /** Its rows are then one piece, for it may not read far enough to find that the splits must be cut again. */
  stopsEarly?: boolean;
  outputs: { wanted: number[]; readers: Pipe[] }[];
}

/** A piece of a source's rows. */
export interface Split<Data = unknown> {
  data: Data;
  /** A measure of the work in it. */
  bytes: number;
  /** Set where the source's rows are partitioned. */
  partition?: number;
}

export interface Task extends Workspace {
  /** The task's place in its phase. Tasks start in this order. */
  index: number;
  partition: number;
  partitions: number;
  /** Adds to one of the stage's counters. */
  count(counter: string, amount: number): void;
  /** Set on a cluster, where a task shares no memory and no open file, and may run twice at once. */
  isRemote: boolean;
  /** For a remote task: bytes for a file, which go after its first `base` and those of the phase's earlier tasks. */
  createPiece(path: string, base: number): OpenFile;
  /** Two numbers, at first 0, that this part shares with itself in the phase's other tasks, unless it is remote. */
  shared: BigInt64Array;
  /** Builds something once in each thread, for all the tasks of the phase. */
  lasting<Value>(name: string, build: () => Value): Value;
  /** Gives a file of the job's own inputs, whose bytes are then digested as they are read. */
  asInput(file: OpenFile): OpenFile;
  /** Runs a pipeline that a tap describes, here and now. */
  pull(pipe: Pipe, splits: unknown[], push: Push): void;
}

export interface Output {
  /** False where nothing in this phase reads it. */
  isRead: boolean;
  /** The columns that its readers need. */
  wanted: number[];
  push: Push;
}

export interface Work<SplitData, Receipt> {
  /** A source's. */
  read?(split: SplitData): void | Promise<void>;
  /** Announces a split's rows. The same rows come under the same number in every phase. */
  begin?(piece: number, isLast: boolean): void;
  /** An operator's or a sink's. */
  push?(batch: Batch): void;
  /** Whether it needs no more of the task's rows. A source stops when nothing needs them. */
  isSated?(): boolean;
  /** Ends the task's input. The receipt is plain JSON. */
  end?(): Receipt;
}

export interface Part<Config, SplitData = never, Receipt = void> {
  name: string;
  start(config: Config, task: Task, outputs: Output[]): Work<SplitData, Receipt>;
}

const parts = new Map<string, Part<never, never, unknown>>();

export function definePart<Config, SplitData = never, Receipt = void>(
  name: string,
  start: Part<Config, SplitData, Receipt>['start'],
): Part<Config, SplitData, Receipt> {
  if (parts.has(name)) throw new Error(`two parts are named ${name}`);
  parts.set(name, { name, start });
  return { name, start };
}

export function partNamed(name: string): Part<unknown, unknown, unknown> {
  return parts.get(name) as Part<unknown, unknown, unknown>;
}

/** Thrown by a source that finds that its split does not end where a record does. */
export class WrongSplit extends Error {}

/** The end of a pipeline that `Task.pull` runs. */
export const TAP: Part<unknown, never, unknown> = { name: 'tap', start: () => ({}) };
