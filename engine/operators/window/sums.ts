// Sums that lose nothing, so that a value which leaves the frame can be taken off again.
import { type Column, newColumn, NULLS } from '../../../partitions/batch/batch.ts';
import {
  endAt,
  isNullAt,
  numberAt,
  setNull,
  setNumber,
  setSpan,
  startAt,
} from '../../../partitions/batch/cells.ts';
import type { Arena } from '../../../partitions/kernels/arena.ts';
import { type Address, f64, heapView, u8 } from '../../../partitions/kernels/heap.ts';
import { FLAGS_AT, NEW_GROUP, NULL, WIDE } from '../../../partitions/kernels/layout.ts';
import { add, exact, type Exact, SAFE, subtract } from '../../../partitions/values/exact.ts';
import {
  addTerm,
  shorten,
  TERM_BYTES,
  type Terms,
  writeTerms,
} from '../../../partitions/values/float-sum.ts';
import type { Fold, Saved } from './fold.ts';

/** Stands for any sum that no cell holds. It fits no type. */
const WIDE_MAX = 2n ** 127n - 1n;
/** No group has enough terms below this size to overflow. */
const HUGE_MIN = 2 ** 960;
const HUGE_SCALE = 2 ** 64;

export class ExactSum implements Fold {
  readonly #results = newColumn();
  readonly #arena: Arena;
  #total: Exact = 0;
  /** How many of the frame's values are not null. */
  #values = 0;

  constructor(arena: Arena) {
    this.#arena = arena;
  }

  run(values: Column, count: number, marks: Address, leaving = NULLS): Column {
    for (let row = 0; (row = this.#runInDoubles(values, leaving, marks, row, count)) < count; row++) {
      if (u8[marks + row] === NEW_GROUP) this.#total = this.#values = 0;
      if (!isNullAt(leaving, row)) this.#change(subtract(this.#total, numberAt(leaving, row)), -1);
      if (!isNullAt(values, row)) this.#change(add(this.#total, numberAt(values, row)), 1);
      this.write(this.#results, row);
    }
    return this.#results;
  }

  write(column: Column, row: number): void {
    const total = this.#total;
    if (this.#values === 0) setNull(column, row);
    else setNumber(column, row, total > WIDE_MAX || total < -WIDE_MAX ? WIDE_MAX : total, this.#arena);
  }

  save(): Saved {
    return this.#values > 0 ? [String(this.#total)] : [];
  }

  resume(saved: Saved): void {
    for (const total of saved) this.#change(add(this.#total, exact(BigInt(total!))), 1);
  }

  #change(total: Exact, values: number): void {
    this.#total = total;
    this.#values += values;
  }

  /** Returns the first row that needs more than doubles. */
  #runInDoubles(values: Column, leaving: Column, marks: Address, row: number, count: number): number {
    if (typeof this.#total !== 'number') return row;
    const results = this.#results;
    let total = this.#total;
    let present = this.#values;
    for (; row < count; row++) {
      const comes = u8[values + FLAGS_AT + row];
      const goes = u8[leaving + FLAGS_AT + row];
      if (u8[marks + row] === NEW_GROUP) total = present = 0;
      const rest = goes & NULL ? total : total - f64[(leaving >> 3) + row];
      const next = comes & NULL ? rest : rest + f64[(values >> 3) + row];
      if ((comes | goes) & WIDE || Math.abs(rest) > SAFE || Math.abs(next) > SAFE) break;
      present += (goes & NULL) - (comes & NULL);
      f64[(results >> 3) + row] = total = next;
      u8[results + FLAGS_AT + row] = present === 0 ? NULL : 0;
    }
    this.#total = total;
    this.#values = present;
    return row;
  }
}

/** Its values and results are lists of terms. */
export class FloatSum implements Fold {
  readonly #results = newColumn();
  readonly #arena: Arena;
  readonly #terms: Terms = [];
  /** The huge terms, scaled down, so that a frame whose sum overflows does not spoil the later ones. */
  readonly #huge: Terms = [];
  #values = 0;
  /** Terms that have overflowed are only counted, since they could not be taken off again. */
  #overflows = 0;

  constructor(arena: Arena) {
    this.#arena = arena;
  }

  run(values: Column, count: number, marks: Address, leaving = NULLS): Column {
    for (let row = 0; row < count; row++) {
      if (u8[marks + row] === NEW_GROUP) this.#clear();
      this.#addCell(leaving, row, -1);
      this.#addCell(values, row, 1);
      this.write(this.#results, row);
    }
    return this.#results;
  }

  write(column: Column, row: number): void {
    if (this.#values === 0) return setNull(column, row);
    const terms = this.#total();
    const start = this.#arena.take(TERM_BYTES * terms.length);
    setSpan(column, row, start, writeTerms(terms, start));
  }

  save(): Saved {
    return this.#total().map(String);
  }

  resume(saved: Saved): void {
    this.#values += saved.length;
    for (const term of saved) this.#add(Number(term), 1);
  }

  #clear(): void {
    shorten(this.#terms);
    shorten(this.#huge);
    this.#values = this.#overflows = 0;
  }

  #total(): Terms {
    if (this.#overflows > 0) return [Infinity];
    if (this.#huge.length === 0) return this.#terms;
    const terms = [...this.#terms];
    for (const term of this.#huge) addTerm(terms, term * HUGE_SCALE);
    return terms;
  }

  #add(term: number, sign: number): void {
    if (Math.abs(term) < HUGE_MIN) addTerm(this.#terms, sign * term);
    else if (Number.isFinite(term)) addTerm(this.#huge, (sign * term) / HUGE_SCALE);
    else this.#overflows += sign;
  }

  #addCell(column: Column, row: number, sign: number): void {
    if (isNullAt(column, row)) return;
    this.#values += sign;
    for (let at = startAt(column, row); at < endAt(column, row); at += TERM_BYTES)
      this.#add(heapView.getFloat64(at, true), sign);
  }
}
