// Folds that choose one of the frame's values.
import { type DataType, holdsBytes } from '../../../config/data-type.ts';
import { type Column, newColumn } from '../../../partitions/batch/batch.ts';
import {
  copyCell,
  endAt,
  isNullAt,
  numberAt,
  setNull,
  setNumber,
  setSpan,
  startAt,
} from '../../../partitions/batch/cells.ts';
import type { Arena } from '../../../partitions/kernels/arena.ts';
import { type Address, heapBuffer, u8 } from '../../../partitions/kernels/heap.ts';
import { NEW_GROUP } from '../../../partitions/kernels/layout.ts';
import { exact, type Exact } from '../../../partitions/values/exact.ts';
import type { Fold, Saved } from './fold.ts';

/** A value that outlives its batch. Text has a character for each byte, so that it compares as its bytes do. */
type Kept = Exact | string;

/** More rows than any group has. */
const ENDLESS = 2 ** 52;
/** A queue is moved to the start of its list once so many places there are spent. */
const SPENT_PLACES_MIN = 1024;

/** Moves values between cells and their kept form. */
class Keeper {
  readonly #isText: boolean;
  readonly #isFloat: boolean;
  readonly #arena: Arena;

  constructor(type: DataType, arena: Arena) {
    this.#isText = holdsBytes(type);
    this.#isFloat = type.kind === 'float';
    this.#arena = arena;
  }

  read(column: Column, row: number): Kept {
    return this.#isText
      ? heapBuffer.toString('latin1', startAt(column, row), endAt(column, row))
      : numberAt(column, row);
  }

  write(column: Column, row: number, value?: Kept | null): void {
    if (value === undefined || value === null) return setNull(column, row);
    if (typeof value !== 'string') return setNumber(column, row, value, this.#arena);
    const start = this.#arena.take(value.length);
    setSpan(column, row, start, start + heapBuffer.write(value, start, value.length, 'latin1'));
  }

  save(value?: Kept | null): Saved {
    if (value === undefined) return [];
    return [value === null ? null : Object.is(value, -0) ? '-0' : String(value)];
  }

  restore(saved: string): Kept {
    return this.#isText ? saved : this.#isFloat ? Number(saved) : exact(BigInt(saved));
  }
}

/** The least or the greatest value. It keeps a queue of those that no later one beats, so the best is the oldest. */
export class Extreme implements Fold {
  readonly #results = newColumn();
  readonly #keeper: Keeper;
  readonly #isLeast: boolean;
  readonly #frameRows: number;
  readonly #values: Kept[] = [];
  /** The number of the first row whose frame each is no longer in. */
  readonly #expiries: number[] = [];
  #head = 0;
  #tail = 0;
  #rows = 0;

  constructor(type: DataType, arena: Arena, isLeast: boolean, frameRows = ENDLESS) {
    this.#keeper = new Keeper(type, arena);
    this.#isLeast = isLeast;
    this.#frameRows = frameRows;
  }

  run(values: Column, count: number, marks: Address): Column {
    const results = this.#results;
    let written = NaN;
    for (let row = 0; row < count; row++, this.#rows++) {
      if (u8[marks + row] === NEW_GROUP) this.#head = this.#tail = 0;
      else if (this.#head < this.#tail && this.#expiries[this.#head] === this.#rows) this.#head++;
      if (!isNullAt(values, row)) this.#offer(this.#keeper.read(values, row));
      const best = this.#head < this.#tail ? this.#expiries[this.#head] : NaN;
      if (best === this.#rows + this.#frameRows) copyCell(values, row, results, row);
      else if (best === written) copyCell(results, row - 1, results, row);
      else this.write(results, row);
      written = best;
    }
    this.#compact();
    return results;
  }

  write(column: Column, row: number): void {
    this.#keeper.write(column, row, this.#best());
  }

  save(): Saved {
    return this.#keeper.save(this.#best());
  }

  resume(saved: Saved): void {
    for (const value of saved) this.#offer(this.#keeper.restore(value!));
    this.#rows++;
  }

  #best(): Kept | undefined {
    return this.#head < this.#tail ? this.#values[this.#head] : undefined;
  }

  #offer(value: Kept): void {
    const values = this.#values;
    let tail = this.#tail;
    while (tail > this.#head && (this.#isLeast ? value < values[tail - 1] : value > values[tail - 1])) tail--;
    if (tail > this.#head && this.#frameRows === ENDLESS) return;
    values[tail] = value;
    this.#expiries[tail] = this.#rows + this.#frameRows;
    this.#tail = tail + 1;
  }

  #compact(): void {
    if (this.#head < Math.max(SPENT_PLACES_MIN, this.#tail - this.#head)) return;
    for (const list of [this.#values, this.#expiries]) list.splice(0, this.#head);
    this.#tail -= this.#head;
    this.#head = 0;
  }
}

/** The value in the group's first row, or in its latest. */
export class End implements Fold {
  readonly #results = newColumn();
  readonly #keeper: Keeper;
  readonly #isFirst: boolean;
  #value?: Kept | null;

  constructor(type: DataType, arena: Arena, isFirst: boolean) {
    this.#keeper = new Keeper(type, arena);
    this.#isFirst = isFirst;
  }

  run(values: Column, count: number, marks: Address): Column {
    const results = this.#results;
    for (let row = 0; row < count; row++) {
      const isChosen = !this.#isFirst || u8[marks + row] === NEW_GROUP;
      if (isChosen || (row === 0 && this.#value === undefined)) copyCell(values, row, results, row);
      else if (row === 0) this.write(results, row);
      else copyCell(results, row - 1, results, row);
    }
    this.#value = isNullAt(results, count - 1) ? null : this.#keeper.read(results, count - 1);
    return results;
  }

  write(column: Column, row: number): void {
    this.#keeper.write(column, row, this.#value);
  }

  save(): Saved {
    return this.#keeper.save(this.#value);
  }

  resume(saved: Saved): void {
    for (const value of saved)
      if (!this.#isFirst || this.#value === undefined)
        this.#value = value === null ? null : this.#keeper.restore(value);
  }
}
