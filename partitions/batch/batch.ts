import {
  type Address,
  allocate,
  allocateWords,
  allocateZeroed,
  currentScope,
  f64,
  i32,
  inScope,
  u8,
  type WordIndex,
} from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BATCH_ROWS, COLUMN_BYTES, FLAGS_AT, NULL, PLACE_BYTES } from '../kernels/layout.ts';

/** The address of a column's cells and flags: see kernels/layout.ts. */
export type Column = Address;

/**
 * Up to BATCH_ROWS rows, by column. A batch is borrowed: it is valid until `push` returns, only its maker
 * writes to it, and an operator that keeps rows must copy them. A column that nothing downstream reads may be NULLS.
 */
export interface Batch {
  count: number;
  columns: Column[];
  /**
   * Three doubles for each row. Its *ordinal* and then its *branch* give its order on the link;
   * its *origin* is its position in the run's input files, for messages.
   */
  places: Address;
  /** For the columns that came from a dictionary. */
  coded?: Map<Column, Codes>;
}

/** A list of each row's code. Under one `dictionary`, rows with one code have the same cell and flags. */
export interface Codes {
  dictionary: { size: number };
  codes: Address;
}

export type Push = (batch: Batch) => void;

export const ORDINAL = 0;
export const BRANCH = 1;
export const ORIGIN = 2;

/** The index in `f64` of a row's place. */
export function placeAt(places: Address, row: number): WordIndex {
  return (places >> 3) + 3 * row;
}

export function originOf({ places }: Batch, row: number): number {
  return f64[placeAt(places, row) + ORIGIN];
}

export function setPlace(
  places: Address,
  row: number,
  ordinal: number,
  branch: number,
  origin: number,
): void {
  const at = placeAt(places, row);
  f64[at + ORDINAL] = ordinal;
  f64[at + BRANCH] = branch;
  f64[at + ORIGIN] = origin;
}

/**
 * The branch of the nth child of a row. A branch is the midpoint of an interval within 0 to 1, and its last binary
 * digit tells the interval's length. The children divide that interval in order. So rows keep their order however
 * they are later partitioned, and the number of children need not be known.
 */
export function branchOf(parent: number, nth: number): number {
  let half = 0.5;
  while (!Number.isInteger(parent / half)) half /= 2;
  const start = parent === 0 ? 0 : parent - half;
  const group = (1 << (31 - Math.clz32(nth + 1))) >>> 0;
  return start + 2 * half * (1 - 1 / group + (nth + 1.5 - group) / (2 * group * group));
}

export function newColumn(): Column {
  return allocateZeroed(COLUMN_BYTES);
}

export function newPlaces(): Address {
  return allocate(BATCH_ROWS * PLACE_BYTES);
}

/** A list of 32-bit numbers, one for each row of a batch. */
export function newRowList(): Address {
  return allocate(4 * BATCH_ROWS);
}

/** A column of nulls, and one of empty text. */
export const NULLS = newColumn();
u8.fill(NULL, NULLS + FLAGS_AT, NULLS + COLUMN_BYTES);
export const EMPTIES = newColumn();

/** The list 0, 1, 2 and so on. */
export const ALL_ROWS = allocateWords(Array.from({ length: BATCH_ROWS }, (_, row) => row));

/** A batch with room for the listed columns of `width`. */
export function newBatch(width: number, present?: readonly number[]): Batch {
  const columns = new Array<Column>(width).fill(NULLS);
  for (const index of present ?? columns.keys()) columns[index] = newColumn();
  return { count: 0, columns, places: newPlaces() };
}

export function copyColumn(from: Column, to: Column, count: number): void {
  kernels.copyBytes(to, from, 8 * count);
  kernels.copyBytes(to + FLAGS_AT, from + FLAGS_AT, count);
}

/** Clears flags in the first rows of a column. */
export function clearFlags(column: Column, count: number, flags: number): void {
  const kept = ~(flags * 0x01010101);
  for (let word = (column + FLAGS_AT) >> 2, left = count; left > 0; left -= 4) i32[word++] &= kept;
}

/** Some columns of every batch on a link, in the form in which kernels take them. */
export class ColumnList {
  readonly indexes: readonly number[];
  readonly #marks: number[];
  readonly #address: number;

  /** `marks` are added to the columns' addresses, as IS_TEXT is. */
  constructor(indexes: readonly number[], marks = indexes.map(() => 0)) {
    this.indexes = indexes;
    this.#marks = marks;
    this.#address = allocate(4 * indexes.length);
  }

  addressFor(columns: readonly Column[]): number {
    const { indexes } = this;
    for (let at = 0; at < indexes.length; at++)
      i32[(this.#address >> 2) + at] = columns[indexes[at]] + this.#marks[at];
    return this.#address;
  }
}

/** Makes batches of chosen rows of other batches. Each result is valid until the next. */
export class Gatherer {
  readonly #columns: Column[] = [];
  readonly #places = newPlaces();
  readonly #kept = newRowList();
  readonly #scope = currentScope();

  /** `rows` lists row numbers, in any order and any number of times. */
  gather(batch: Batch, rows: number, count: number): Batch {
    const columns = batch.columns.map((column, index) => {
      if (column === NULLS) return NULLS;
      kernels.gatherColumn(column, rows, count, (this.#columns[index] ??= inScope(this.#scope, newColumn)));
      return this.#columns[index];
    });
    kernels.gatherPlaces(batch.places, rows, count, this.#places);
    return { count, columns, places: this.#places };
  }

  /** `rows` lists row numbers in order, each at most once. */
  select(batch: Batch, rows: number, count: number): Batch {
    return count === batch.count ? batch : this.gather(batch, rows, count);
  }

  filter(batch: Batch, keeps: (row: number) => boolean): Batch {
    const rows = this.#kept;
    let count = 0;
    for (let row = 0; row < batch.count; row++) if (keeps(row)) i32[(rows >> 2) + count++] = row;
    return this.select(batch, rows, count);
  }
}
