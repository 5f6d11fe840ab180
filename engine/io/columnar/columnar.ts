// What Parquet and Arrow files have in common: groups of rows, each of which can be had as Arrow streams.
import type { Field as ArrowField, Schema as ArrowSchema } from 'apache-arrow/schema';
import { runError } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import type { OpenFile } from '../../../partitions/disk/disk.ts';

/** Marks a field of 12 bytes as one of Parquet's old timestamps. */
export const INT96_FIELD_ID = -96;

/** Plain JSON. `place` means something to the format alone. */
export interface RowGroup<Place = unknown> {
  rows: number;
  bytes: number;
  place: Place;
}

export interface Contents<Place> {
  schema: ArrowSchema;
  groups: RowGroup<Place>[];
}

/** The end of a file that is being written. */
export interface Ending {
  /** How many bytes of the file that it continues stay, and what comes next. */
  kept: number;
  opening: Uint8Array;
  /** Takes a note of `encode`, and the position at which its bytes were written. */
  add(note: string, position: number): void;
  closing(): Uint8Array;
}

export interface ColumnarFormat<Place = unknown> {
  describe(file: OpenFile, size: number): Contents<Place>;
  /** The group's rows, some at a time. Each stream has at least the named columns. */
  streams(file: OpenFile, group: RowGroup<Place>, names: string[]): Iterable<Uint8Array>;
  /** `old` is a file to go on from. */
  begin(schema: ArrowSchema, old?: { file: OpenFile; size: number }): Ending;
}

/** Turns a record batch's message into the bytes of a row group, with a note for the file's footer. */
export type Encode = (message: Uint8Array, bodyStart: number) => { bytes: Uint8Array; note: string };

export type ColumnarName = 'parquet' | 'arrow';

/** The library writes an empty name as none, and reads that as null. */
export const nameOf = ({ name }: ArrowField): string => name ?? '';

export function refuseLargeGroup(bytes: number): void {
  if (bytes <= limits.rowGroupBytesMax) return;
  throw runError(`a row group may have at most ${formatBytes(limits.rowGroupBytesMax)}`, {
    hint: 'Have the file written with smaller ones.',
  });
}

export function otherColumnsError(): Error {
  return runError('its columns or their types are not those of the rows to append');
}

export const COLUMNAR_TITLES = { parquet: 'a Parquet file', arrow: 'an Arrow file' };
