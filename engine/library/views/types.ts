// What the console and the HTML and SVG outputs show. Every cell is text, or null.
import type { RowKind } from '../../nights/history/file-kinds.ts';
import type { NodeStatus } from '../../nights/history/records.ts';

export type Cell = string | null;

/** A stage, a container or a step. */
export interface OutlineNode {
  /** As reports name it: STAGE, CONTAINER/STAGE, or a step. */
  id: string;
  label: string;
  /** A stage's type, or a step's kind. */
  type: string;
  /** Such as its file or its table. */
  detail?: string;
  /** The container or the step that it is within. */
  parent?: string;
}

export interface OutlineEdge {
  from: string;
  to: string;
  /** The name under which a run counts its rows. */
  link?: string;
  /** An output's name, or a trigger. */
  label?: string;
  isReject?: boolean;
  isDashed?: boolean;
}

/** An entry of `missing`. */
export interface OutlineGap {
  text: string;
  /** The id of the node that it is about. */
  member?: string;
}

/** A group comes before its members. */
export interface Outline {
  members: OutlineNode[];
  joins: OutlineEdge[];
  /** Absent where there are none. */
  gaps?: OutlineGap[];
}

/** How far a run has come, or how it ended. */
export interface Progress {
  /** From 0 to 1. */
  fraction: number;
  label?: string;
  links: Record<string, number>;
  /** Each link's rows in each partition. */
  partitions: Record<string, number[]>;
  /** By a node's id. */
  nodes: Record<string, NodeStatus>;
}

/** A file or a dataset that a run read or wrote. */
export interface DataFile {
  stage: string;
  /** From the project's folder, where it lies in it. */
  path: string;
  role: 'input' | 'output';
  /** `changes` has ETL_FLAG, and `rejects` is written from a reject link. */
  kind: RowKind;
  format: string;
}

export interface DataPage {
  columns: { name: string; type: string }[];
  rows: Cell[][];
  /** The number of the first row, from 0. */
  offset: number;
  hasMore: boolean;
  /** Absent where only reading it all would tell. */
  total?: number;
  /** For changes: each row's flag, and the places of the cells that changed. */
  changes?: { flag: string; changed: number[]; before?: Cell[] }[];
  /** For rejects: the place of the column that has the reason. */
  reasonColumn?: number;
  /** The greatest offset that can be asked for, where a file is read from its start. */
  offsetMax?: number;
  /** Set where malformed records were left out on the way to these rows. */
  hasMalformed?: boolean;
  /** Set where the file has been written again since the run ended. */
  isNewer?: boolean;
  dataset?: {
    bytes: number;
    partitions: { rows: number; bytes: number }[];
    segments: { rows: number; bytes: number; writtenMs?: number }[];
  };
}
