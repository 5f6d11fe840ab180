import type { Column } from '../batch/batch.ts';
import { type Address, i32 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { FLAGS_AT, NULL } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { type Encoding, packNumbers } from './encoding.ts';

export interface ArrowBuffer {
  address: Address;
  bytes: number;
}

/** Gathers one column of a record batch. That of a dictionary is given its codes, as numbers. */
export class ColumnBuilder {
  readonly #encoding: Encoding;
  readonly #flags = new Region();
  readonly #offsets = new Region(4);
  readonly #values = new Region();
  #rows = 0;
  #hasNulls = false;

  constructor(encoding: Encoding) {
    this.#encoding = encoding;
    i32[this.#offsets.address >> 2] = 0;
  }

  /** With its flags and offsets, which are all that a column of nulls has. */
  get bytes(): number {
    return this.#valueBytes(this.#rows) + (this.#encoding.width ? 1 : 5) * this.#rows;
  }

  append(column: Column, count: number): void {
    const rows = this.#rows;
    kernels.copyBytes(this.#flags.reserve(rows + count, rows) + rows, column + FLAGS_AT, count);
    this.#hasNulls ||= (kernels.flagsSeen(column, count) & NULL) !== 0;
    if (this.#encoding.width) {
      const used = this.#valueBytes(rows);
      const out = this.#values.reserve(this.#valueBytes(rows + count), used) + used;
      packNumbers(this.#encoding, column, count, out);
    } else this.#appendText(column, count);
    this.#rows += count;
  }

  /** The column's buffers in Arrow's order. They are valid until the next `append`, which starts afresh. */
  finish(): { nulls: number; buffers: ArrowBuffer[] } {
    const [rows, flags] = [this.#rows, this.#flags.address];
    const nulls = this.#hasNulls ? kernels.packValidity(flags, rows, flags) : 0;
    this.#hasNulls = false;
    this.#rows = 0;
    const validity = { address: flags, bytes: nulls ? Math.ceil(rows / 8) : 0 };
    const offsets = this.#encoding.width ? [] : [{ address: this.#offsets.address, bytes: 4 * (rows + 1) }];
    const values = { address: this.#values.address, bytes: this.#valueBytes(rows) };
    return { nulls, buffers: [validity, ...offsets, values] };
  }

  #valueBytes(rows: number): number {
    return this.#encoding.width ? this.#encoding.width * rows : i32[(this.#offsets.address >> 2) + rows];
  }

  #appendText(column: Column, count: number): void {
    const [rows, values] = [this.#rows, this.#values];
    const offsets = this.#offsets.reserve(4 * (rows + count + 1), 4 * (rows + 1)) + 4 * rows;
    let row = 0;
    while ((row = kernels.packText(column, row, count, offsets, values.address, values.capacity)) < count)
      values.reserve(2 * values.capacity + 1024, this.#valueBytes(rows + row));
  }
}
