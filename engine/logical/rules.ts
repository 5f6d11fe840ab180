// What the larger kinds of node are told to do.
import { DFLOAT, STRING } from '../../config/data-type.ts';
import type { Field, Schema } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import type { Expression } from '../expression/expression.ts';

export interface RejectPolicy {
  stage?: string;
  /** Whether the job reads the stage's reject link. If not, a bad row fails the run. */
  isWired: boolean;
  most?: number;
  /** The input's columns that the link has. A row rejected twice keeps only the later reason. */
  columns: number[];
}

/** Where an output column comes from. A key that rows of either side alone may carry has both. */
export interface JoinColumn extends Field {
  left?: number;
  right?: number;
}

/** What becomes of a left row that has no pair. */
export type Fate = 'keep' | 'drop' | 'reject' | 'fail';

export interface JoinRules {
  /** Whether a left row goes out with every right row of its key, or only the first. */
  isMultiple: boolean;
  unmatchedLeft: Fate;
  /** A column of the left's key. A row in which it is not 1 has this fate, and not that of the unmatched. */
  gate?: { column: number; skipped: Fate };
  /** The left's columns that a message shows. Unset: those that decide a match. */
  named?: number[];
  keepsUnmatchedRight: boolean;
  /** For a look-up: right columns are unchanged where the left key is, whatever masks they had. */
  derivesMasks: boolean;
  columns: JoinColumn[];
  /** What must hold of a pair beside their keys being equal. */
  range?: RangeRule;
  rightName: string;
  /** Set where the right may have a key twice, since its rows give nothing but the match. */
  mayRepeat?: boolean;
  policy: RejectPolicy;
}

/** A side that has a single value has it as both its bounds. A null bound is open, and a null value meets nothing. */
export interface RangeRule {
  left: [low: Key, high: Key];
  right: [low: Key, high: Key];
  /** Whether a value that equals the high bound is outside. */
  isHalfOpen: boolean;
}

export type Combination =
  /** Of exact numbers; or of floats, as lists of terms. Nulls are passed over. */
  | { kind: 'sum' | 'terms'; column: number }
  /**
   * Takes the columns from the row that is least, or greatest, in `by`. A row with a null in the first is passed over.
   * `branch` is the column that settles ties, where rows may share an ordinal.
   */
  | { kind: 'least' | 'greatest'; by: number[]; columns: number[]; branch?: number }
  /** For columns that are the same in all the rows of a key. */
  | { kind: 'any'; columns: number[] };

/** The rows of a group up to this one, all of them, or the last so many up to this one. */
export type Frame = 'running' | 'whole' | number;

export type Ranking = 'number' | 'rank' | 'denseRank';

/** Combines a column's values in a frame. All but `first` and `last` pass over nulls; and those two take no number of rows. */
export interface Framed {
  kind: 'sum' | 'terms' | 'least' | 'greatest' | 'first' | 'last';
  column: number;
  frame: Frame;
}

/** A `shift` takes the column from the row so many later in the group, or earlier if negative. */
export type WindowFunction = { kind: Ranking } | { kind: 'shift'; column: number; offset: number } | Framed;

export interface KeyRequest {
  name: string;
  domain: string;
  /** Text expressions. */
  parts: Expression[];
  missing: 'create' | 'continue' | 'reject';
}

/** All lists are of columns of `schema`, which is after's, with types that hold both sides' values. */
export interface Alignment {
  schema: Schema;
  /** Before's column for each. */
  sources: (number | undefined)[];
  key: number[];
  /** The columns, beside the key, that decide whether a row has changed; and those of them that may be masked. */
  compared: number[];
  masked: number[];
  /** New columns in which any value makes a row changed. */
  added: number[];
  previous: number[];
  output: Schema;
}

/** `redo` keys go out whole. A `toResend` row's key does too, or else as a delete with that row's values. */
export type DiffRole = 'before' | 'after' | 'redo' | 'toResend' | 'lost before' | 'lost after';

export interface DiffRules {
  alignment: Alignment;
  duplicates: 'fail' | 'first' | 'last' | 'reject';
  deletes: boolean;
  /** Whether rows that did not change go out too. */
  copies: boolean;
  maxDeletes?: string;
  policy: RejectPolicy;
  /** Whether its inserts, updates and deletes are the stage's, for the report. */
  isCounted: boolean;
  /** The later side's, for messages. */
  file?: string;
}

export const KEYLESS = {
  message:
    'this row was rejected and its key is not known, so a row that is still there could be taken for deleted',
  hint: 'Fix the row, or set deletes: false',
};

/** A row's encoded ranking, its ordinal and branch, the number of its split, and its number there. */
export const PLACE_COLUMNS: Schema = ['rank', 'ordinal', 'branch', 'split', 'row'].map((name) => ({
  name: `@${name}`,
  type: name === 'rank' ? STRING : DFLOAT,
  nullable: false,
}));
