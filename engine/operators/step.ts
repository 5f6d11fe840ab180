// A step is a node of the optimised plan, as the conductor sees it. It declares what it needs of its inputs and what is
// true of its outputs, and gives its operator a configuration when its phase starts.
import type { AptNode } from '../../config/apt.ts';
import type { Position } from '../../config/diagnostics.ts';
import type { Schema } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import type { Partitioning } from '../../partitions/dataset/descriptor.ts';
import type { RowShape } from '../../partitions/exchange/packed-rows.ts';
import type { PartitionRule } from '../../partitions/exchange/partitioner.ts';
import type { JobContext } from '../contract/job.ts';
import type { Operator, Pipeline, Split } from '../contract/operator.ts';
import { columnSet } from '../logical/columns.ts';
import type { Edge, NodeOutput, Placed, StateScope } from '../logical/nodes.ts';
import type { SegmentTaker } from './segments.ts';

/** What is known of some rows before they flow. */
export interface Properties {
  /** Whether the splits, taken in turn, give the rows in order. */
  ordered: boolean;
  /** Whether rows may share an ordinal. */
  branched: boolean;
  /** A number above every ordinal. */
  span: number;
  /** Roughly how large the rows are, by the best knowledge at the time of asking. */
  bytes(): number;
  /** Set where each split belongs to one partition. `isExplicit` says that the job chose this. */
  partitioning?: { method: Partitioning['method']; key: number[]; count: number; isExplicit: boolean };
}

/** A generous span for rows that cannot be measured beforehand. Doubles have room for two thousand such. */
export const UNKNOWN_SPAN = 2 ** 42;

/** For rows that have been through an exchange. */
export const SCATTERED = { ordered: false, partitioning: undefined };

/** A step's input. */
export interface Stream extends Properties {
  schema: Schema;
  /** The number of routes by which its rows come. A sink takes a phase for each. */
  routes: number;
  /** Whether another step's task can read it, with no exchange between them. */
  canBePulled: boolean;
  /** Unset for a link with no rows. */
  producer?: Producer;
  output: number;
}

export interface PlannedOutput extends NodeOutput {
  /** The columns that anything reads. Unset where nothing reads the rows. */
  projection?: number[];
  needsOrdinals?: boolean;
}

export interface Producer {
  node: Placed<PlannedOutput>;
  step: Step;
  inputs: Stream[];
  outputs: Stream[];
  /** One from each task that has run it, in the tasks' order. */
  results: unknown[];
}

export const resultsOf = <Result>({ producer }: Stream): Result[] => producer!.results as Result[];

/** The columns that an exchange or a sort carries. */
export const carriedBy = ({ schema, producer }: Stream): RowShape => ({
  schema,
  columns: producer!.node.outputs[0].projection!,
});

/** How an exchange chooses each row's bucket. */
export interface Routing {
  method: PartitionRule['method'];
  key: Key;
  count?: number;
  /** In place of a count: the largest of these decides it. */
  peers?: Edge[];
  /** In place of a count: there is a bucket for each split that this one's producer has seen. */
  splitsOf?: Edge;
}

/** What a step needs of an input. Only the optimiser acts on it. */
export interface Need {
  order?: boolean;
  /** All of each partition's rows in one task. */
  wholePartitions?: boolean;
  /** Each key's rows in one bucket, the same as for the step's other such inputs. */
  byKey?: Key;
  exchange?: Routing;
  /** In runs that are sorted by this key. */
  sortedRuns?: Key;
  /** These two give the step one more input, with each split's count of rows, or with samples of a key. */
  counts?: boolean;
  samples?: Key;
}

/** For each output, the columns that are read; undefined where its rows are not. */
export type Projections = (number[] | undefined)[];

/** Takes each task's result as soon as the tasks before it have ended. */
export interface Follower<Result> {
  take(result: Result): void;
  /** The phase runs again, so the results that it has taken no longer count. */
  withdraw(): void;
}

export interface Step<Config = unknown, SplitData = unknown, Result = unknown> {
  /**
   * A source starts a phase, and a sink ends one; an action is a phase of its own. A step starts only when the sinks and
   * actions among its inputs have ended. A `pull` hands its rows to a source's tasks.
   */
  role: 'source' | 'operator' | 'sink' | 'action' | 'pull';
  operator: Operator<Config, SplitData, Result>;
  /** What it does, for `explain` and the progress bar. */
  label: string;

  needs?: Need[];
  /** The columns of its first input that it needs, beside those that its outputs take from there. */
  uses?: number[];
  /** In place of `uses`: the columns that it needs of each input. */
  reads?(projections: Projections): number[][];
  /** Set where its own work does not depend on its first input's ordinals, so that only its readers can need them. */
  ignoresOrdinals?: boolean;
  /** How its outputs, or each of them, differ from its first input. */
  gives?: Partial<Properties> | Partial<Properties>[];

  /** The splits that one task must take: any that are adjacent, those of a partition, or all. */
  grouping?: 'split' | 'partition' | 'all';
  /** Set where it does less work the more rows each task has. */
  gainsFromLongTasks?: boolean;
  /** Set where it may run inside another's task: it is synchronous, and needs no `begin`, `end` or hook. */
  canBePulled?: boolean;
  /** Set where a source's work is in proportion to the columns that are wanted. */
  readsByColumn?: boolean;
  /** Set where it is soon done, so that it has a pass of its own over the source. */
  stopsEarly?: boolean;
  /** Set where its phase must stay on the conductor's host, as one that opens LMDB must. */
  isLocal?: boolean;
  /** Set where its tasks commit something, so that its phase must not be begun again. */
  commits?: boolean;

  segments?: SegmentTaker<Config>;
  /** For the rows that come by this input. */
  config(input: number): Config;
  splits?(): Split<SplitData>[] | Promise<Split<SplitData>[]>;
  /** After a WrongSplit in this one: mends `splits`. */
  resplit?(wrong: SplitData): Promise<void>;
  /** After a FilterNeeded: makes the actions that it awaits do their work, when they now run again. */
  refilter?(): void;
  /** These run on the conductor, around each phase that has the step. */
  before?(): Promise<void>;
  finish?(results: Result[]): void | Promise<void>;
  /** It gets nothing if the step is in several phases. */
  follower?: Follower<Result>;
  /** For a sink: the scratch files of one task, which go once no phase can read them. */
  scratchFiles?(result: Result): { path: string }[];
  /** Its first output's count of rows, where that is more than flowed. */
  rows?(flowed: number): number;
  /** What it adds to its stage's counters, beside what its tasks count. */
  counters?(): Record<string, number>;
}

/** Checks that a step and its operator agree. */
export const defineStep = <Config, SplitData, Result>(step: Step<Config, SplitData, Result>): Step =>
  step as Step;

/** What a run offers the steps of one stage. */
export interface StageRun {
  name: string;
  job: JobContext;
  /** The nodes of `config.apt` that the stage runs on. */
  nodes: AptNode[];
  streamOf(edge: Edge): Stream;
  /** The pipeline that ends in a `pull`. */
  pipelineTo(stream: Stream): Pipeline;
  rowsOf(edge: Edge): number;
  /** Adds to one of the stage's counters, as its tasks do; and gives the sum so far. */
  count(counter: string, amount: number): void;
  counted(counter: string): number;
  warn(message: string, at?: Position): void;
  /** Shows rows to whoever watches the run. */
  show(lines: string[]): void;
  /** Builds something once, for all the stages of the job that ask by this name. */
  shared<Value>(name: string, build: () => Value): Value;
  /** Clean-up that runs however the job ends. */
  onEnd(work: () => void | Promise<void>): void;
}

/** The optimiser calls it several times as the plan takes shape, so it must have no effects. */
export type StepFor<Details = object> = (
  node: Details & Placed<PlannedOutput>,
  inputs: Stream[],
  run: StageRun,
) => Step;

export function readsOf({ node, step }: Producer, projections: Projections): number[][] {
  const passed = node.outputs.map(({ sources }, at) =>
    projections[at]?.flatMap((index) => sources?.[index] ?? []),
  );
  return step.reads?.(projections) ?? [columnSet(step.uses, ...passed)];
}

/** How a step runs that carries something from one row to the next. */
export function carryingState(
  scope: StateScope,
): Pick<Step, 'needs' | 'grouping'> & { gives?: Partial<Properties> } {
  if (scope === 'row') return {};
  // A later stage that needs the rows in one task must not draw one that goes by partition into it.
  return scope === 'all'
    ? { grouping: scope, needs: [{ order: true }] }
    : { grouping: scope, needs: [{ wholePartitions: true }], gives: { ordered: false } };
}
