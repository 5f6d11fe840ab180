import type { Column } from '../../../partitions/batch/batch.ts';
import type { Address } from '../../../partitions/kernels/heap.ts';

/** A fold's state as plain JSON: a value, which may be null; or none. */
export type Saved = (string | null)[];

/** Combines a column's values row by row, and starts again with each group. Bytes that it gives are in its owner's arena. */
export interface Fold {
  /** Gives each row's result. For a sum of the last rows, `leaving` has the value that leaves each row's frame, or null. */
  run(values: Column, count: number, marks: Address, leaving?: Column): Column;
  /** Puts the latest result in a cell. */
  write(column: Column, row: number): void;
  save(): Saved;
  /** Goes on as if it had met the rows of a fold that was saved. Not for frames of the last rows. */
  resume(saved: Saved): void;
}
