// An operator does one step's work on batches. It is started afresh in each task, from a configuration that is plain
// JSON, and knows nothing of threads.
import type { Batch, Push } from '../../partitions/batch/batch.ts';
import type { OpenFile } from '../../partitions/disk/disk.ts';
import type { Workspace } from '../../partitions/exchange/run-file.ts';

/** An operator, and what reads each of its outputs. */
export interface Pipeline {
  /** Its step's number in the plan. */
  node: number;
  operator: string;
  stage: string;
  config: unknown;
  /** Tells apart the ways by which rows reach it, where there are several. */
  feed: number;
  /** Its rows then count as one split, for it may not read far enough to find that the splits must be cut again. */
  stopsEarly?: boolean;
  outputs: { projection: number[]; needsOrdinals: boolean; readers: Pipeline[] }[];
}

/** A part of a source's rows that one task can read on its own. */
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
  /** Two numbers, at first 0, that this operator shares with itself in the phase's other tasks, unless it is remote. */
  shared: BigInt64Array;
  /** Builds something once in each thread, for all the tasks of the phase. */
  lasting<Value>(name: string, build: () => Value): Value;
  /** Gives a file of the job's own inputs, whose bytes are then digested as they are read. */
  asInput(file: OpenFile): OpenFile;
  /** Runs the pipeline of an input that is read in place. */
  pull(pipeline: Pipeline, splits: unknown[], push: Push): void;
}

export interface Output {
  /** False where nothing in this phase reads it. */
  isRead: boolean;
  /** The columns that its readers need. */
  projection: number[];
  /** False where no reader looks at the rows' ordinals. */
  needsOrdinals: boolean;
  push: Push;
}

/** An operator as it runs in one task. */
export interface Instance<SplitData, Result> {
  /** A source's. */
  read?(split: SplitData): void | Promise<void>;
  /** Announces a split's rows. The same rows come under the same number in every phase. */
  begin?(split: number, isLast: boolean): void;
  /** An operator's or a sink's. */
  push?(batch: Batch): void;
  /** Whether it needs no more of the task's rows. A source stops when nothing needs them. */
  isDone?(): boolean;
  /** Ends the task's input. The result is plain JSON. */
  end?(): Result;
}

export interface Operator<Config, SplitData = never, Result = void> {
  name: string;
  start(config: Config, task: Task, outputs: Output[]): Instance<SplitData, Result>;
}

const operators = new Map<string, Operator<never, never, unknown>>();

export function defineOperator<Config, SplitData = never, Result = void>(
  name: string,
  start: Operator<Config, SplitData, Result>['start'],
): Operator<Config, SplitData, Result> {
  if (operators.has(name)) throw new Error(`two operators are named ${name}`);
  operators.set(name, { name, start });
  return { name, start };
}

export function operatorNamed(name: string): Operator<unknown, unknown, unknown> {
  return operators.get(name) as Operator<unknown, unknown, unknown>;
}

/** Thrown by a source that finds that its split does not end where a record does. */
export class WrongSplit extends Error {}

/** Thrown by a source that was to give all its records unfiltered, at a bad one that a digest filter might have dropped. */
export class FilterNeeded extends Error {}

/** The end of a pipeline that `Task.pull` runs. */
export const PULL_END: Operator<unknown, never, unknown> = { name: 'pull', start: () => ({}) };
