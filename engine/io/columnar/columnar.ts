// What Parquet and Arrow files have in common: typed columns, in groups of rows.
import type { DataType } from '../../../config/data-type.ts';
import { runError } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import type { Schema } from '../../../config/schema.ts';
import type { Batch, Column } from '../../../partitions/batch/batch.ts';
import type { Bounds } from '../../../partitions/batch/bounds.ts';
import type { Refuse } from '../../../partitions/batch/column-text.ts';
import type { OpenFile } from '../../../partitions/disk/disk.ts';
import type { Arena } from '../../../partitions/kernels/arena.ts';
import type { Address } from '../../../partitions/kernels/heap.ts';

export interface StoredField {
  name: string;
  nullable: boolean;
  isBoolean: boolean;
  /** Undefined where it has a type only for want of values, as a data frame's column may. It throws for one that restage lacks. */
  type(): DataType | undefined;
}

/** Plain JSON. `place` means something to the format alone. */
export interface RowGroup<Place = unknown> {
  rows: number;
  bytes: number;
  place: Place;
}

export interface Contents<Place> {
  fields: StoredField[];
  groups: RowGroup<Place>[];
}

/** What a column's values are to restage. */
export interface ValueKind {
  type: DataType;
  /** What they are in JSON, where the type does not say. */
  json?: 'boolean' | 'nested';
}

/** Reads one column of a row group, from its first row on. */
export interface ColumnReader extends ValueKind {
  /** How many of so many rows it can give in one call. */
  ready(most: number): number;
  /** A refused cell becomes null. The cells are valid until `ready` is next called, and while the arena's are. */
  read(count: number, column: Column, arena: Arena, refuse: Refuse): void;
}

/** A column that a job wants, by the file's name for it. */
export interface WantedColumn {
  name: string;
  type: DataType;
}

/** The end of a file that is being written. */
export interface Ending {
  /** How many bytes of the file that it continues stay, and what comes next. */
  kept: number;
  opening: Uint8Array;
  /** Takes a note of a GroupWriter's, and the position at which its bytes were written. */
  add(note: string, position: number): void;
  closing(): Uint8Array;
}

export interface GroupWriter {
  /** What it holds, uncompressed. */
  readonly bytes: number;
  push(batch: Batch): void;
  /** Gives the rows so far as one group, and returns a note for the file's footer. */
  take(write: (start: Address, end: Address) => void): string;
}

export interface ColumnarFormat<Place = unknown> {
  describe(file: OpenFile, size: number): Contents<Place>;
  /** What the readers allocate is in the current scope. */
  readers(file: OpenFile, group: RowGroup<Place>, wanted: WantedColumn[]): ColumnReader[];
  /** Undefined where the file does not say, or the column is not of the wanted type. */
  boundsOf?(group: RowGroup<Place>, wanted: WantedColumn): Bounds | undefined;
  /** `old` is a file to go on from. */
  begin(schema: Schema, old?: { file: OpenFile; size: number }): Ending;
}

export type ColumnarName = 'parquet' | 'arrow';

/** `what` is read whole. */
export function refuseLarge(what: string, bytes: number): void {
  if (bytes <= limits.pageBytesMax) return;
  throw runError(`${what} may have at most ${formatBytes(limits.pageBytesMax)}`, {
    hint: 'Have the file written with smaller ones.',
  });
}

export function otherColumnsError(hint?: string): Error {
  return runError('its columns, or the way that they are stored, are not those of the rows to append', {
    hint,
  });
}

export const COLUMNAR_TITLES = { parquet: 'a Parquet file', arrow: 'an Arrow file' };

export function lackedTypeError(column: string, type: string): Error {
  return runError(`the column ${column} has the type ${type}, which restage lacks`, {
    hint: 'To read the others, name them in a schema.',
  });
}
