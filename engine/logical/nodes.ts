// The logical plan: what a job computes, as plain data. It says nothing of threads, exchanges or passes over the rows.
import type { Position } from '../../config/diagnostics.ts';
import type { Field, Schema } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import type { Partitioning } from '../../partitions/dataset/descriptor.ts';
import type {
  Combination,
  DiffRole,
  DiffRules,
  JoinRules,
  KeyRequest,
  RejectPolicy,
  WindowFunction,
} from './rules.ts';
import type { LoopConfig, Program } from './transform/program.ts';

/** Reads one output of a node. */
export interface Edge {
  node: number;
  output: number;
  schema: Schema;
  /** Set where the job says that whatever partitioning the rows have is to be kept. */
  keepsPartitioning?: boolean;
}

/** For each column of an output, the column of the node's first input whose values it has. */
export type ColumnSources = (number | undefined)[];

export interface NodeOutput {
  schema: Schema;
  sources?: ColumnSources;
}

/** The rows over which a node carries state from one to the next. */
export type StateScope = 'row' | 'partition' | 'all';

export interface Distribution {
  method: Exclude<Partitioning['method'], 'auto'>;
  key: Key;
}

/** Each kind of node, with what it needs beside its inputs and its outputs. A reject link is its second output. */
export interface NodeKinds {
  /** These three stand for something that is no plain data, which the catalog keeps: a source, a target, or a format's own step. */
  scan: { label: string };
  write: { label: string };
  custom: { label: string; hasEffect: boolean };

  /** `orderOf` is an earlier edge. If its rows were in order, and a join has since scattered them, they are put back in order. */
  project: { orderOf?: Edge };
  /** For each input, its column for each of the output's. */
  union: { sources: ColumnSources[] };
  /** Its last output is the reject link. */
  transform: { program: Program; scope: StateScope };
  loop: { config: LoopConfig; scope: StateScope };
  /** Adds a column for each key: whether the next row differs in it, or there is none. */
  lookAhead: { groups: Key[]; scope: StateScope };
  /** Each row gives a row for each place in the lists. The last columns are that place, and its name in the first list. */
  unpivot: { kept: number[]; spread: { field: Field; sources: number[] }[] };
  /** A row for each member of a column's JSON array. It adds the member's `fields`, or with `isWhole` the member itself, and then its place. */
  explode: { column: number; fields: Schema; isWhole: boolean; keepsEmpty: boolean; policy: RejectPolicy };

  /** Stable. With no key, the rows only regain their order. */
  sort: { key: Key };
  /** Adds a column that is 1 on the first row of each run of equal keys. */
  markKeyChanges: { key: Key };
  /** Adds a column with the number of earlier rows that have the same key. */
  rowNumber: { key: Key };
  /** Sorts as `sort` does, and adds a column for each function. The first `groupedBy` columns of the key make a group. */
  window: { key: Key; groupedBy: number; functions: WindowFunction[] };
  /** Adds the columns that `PLACE_COLUMNS` lists. */
  places: { ranking?: Key };
  /** The rows numbered from `first`, `every` apart, below `end`. A negative `first` counts from the last row. */
  slice: { first: number; end?: number; every: number; anyOrder?: boolean };
  /** Output `n` takes the rows whose lots, from 0 to 1, are from `bounds[n]` up to the next bound. */
  sample: { bounds: number[]; seed: number };
  sampleBlocks: { percent: number; seed: number; at?: Position };
  repartition: Distribution;

  join: { keys: [left: Key, right: Key]; rules: JoinRules };
  /** One row for each key, in the place of its first. With `givesTotal`, no rows at all give one row of nulls. */
  aggregate: { key: Key; combinations: Combination[]; givesTotal: boolean };
  /** The first or last row of each key, by `ranking` and then by the input's order. The second output has the others. */
  distinct: { key: Key; keep: 'first' | 'last'; ranking?: Key };
  /** An input for each role, and then checks that must pass first. The third output has the earlier rows that are not deleted only because their later ones were rejected. */
  diff: { rules: DiffRules; keyed: { role: DiffRole; key: Key; columns: number[] }[] };
  assignKeys: { requests: (KeyRequest & { column: number })[]; policy: RejectPolicy };

  /** Fails the run at any row; or, with `whereNull`, at one that has a null in one of those columns. */
  refuse: { message: string; hint: string; whereNull?: number[] };
  /** Fails the run at a numbered row that is not its key's first. */
  requireUnique: { key: number[]; name: string };
  /** Shows its rows among the run's messages. */
  peek: { columns: number[]; rows: number };
}

export interface Placed<Output = NodeOutput> {
  id: number;
  /** The stage that it belongs to. */
  stage: string;
  inputs: Edge[];
  outputs: Output[];
}

export type Details<Kinds = NodeKinds> = { [Kind in keyof Kinds]: { kind: Kind } & Kinds[Kind] }[keyof Kinds];
export type LogicalNode = Details & Placed;

export interface LogicalPlan {
  /** By their ids. Each comes after its inputs. */
  nodes: LogicalNode[];
  /** The links whose rows must all flow though nothing may read them, because they are counted or checked. */
  drained: Edge[];
}

/** Whether a node runs though nothing reads it. */
export function hasEffect(node: Details): boolean {
  return node.kind === 'custom'
    ? node.hasEffect
    : ['write', 'refuse', 'requireUnique', 'peek'].includes(node.kind);
}
