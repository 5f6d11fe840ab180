// The rows at a fixed distance from each row.
import { type Column, newRowList } from '../../../partitions/batch/batch.ts';
import { type RowShape, RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import type { RowTape, TapeReader } from '../../../partitions/exchange/row-tape.ts';
import { type Address, i32 } from '../../../partitions/kernels/heap.ts';
import { BATCH_ROWS } from '../../../partitions/kernels/layout.ts';
import type { Boundaries } from './boundaries.ts';

export class Neighbours {
  /** For the latest rows. They are null where the group has no such row. */
  columns: Column[] = [];
  readonly #tape: RowTape;
  readonly #reader: TapeReader;
  readonly #unpacker: RowUnpacker;
  readonly #addresses = newRowList();
  /** The number of the next row's neighbour, which may be off either end of the tape. */
  #next: number;
  #taken = 0;

  constructor(tape: RowTape, shape: RowShape, offset: number) {
    this.#tape = tape;
    this.#reader = tape.reader();
    this.#unpacker = new RowUnpacker(shape);
    this.#next = offset;
  }

  /** Finds those of the next rows, which `boundaries` has just marked. */
  find(rows: Address, count: number, boundaries: Boundaries): void {
    const [first, end] = [this.#next, this.#next + count].map((row) =>
      Math.max(0, Math.min(row, this.#tape.length)),
    );
    for (; this.#taken < first; this.#taken += Math.min(BATCH_ROWS, first - this.#taken))
      this.#reader.take(Math.min(BATCH_ROWS, first - this.#taken));
    const addresses = this.#addresses;
    i32.fill(0, addresses >> 2, (addresses >> 2) + count);
    if (end > first) this.#reader.take(end - first, addresses + 4 * (first - this.#next));
    this.#taken = end;
    this.#next += count;
    boundaries.dropStrangers(rows, addresses, count);
    this.columns = this.#unpacker.unpack(addresses, count).columns;
  }
}
