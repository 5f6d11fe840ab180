import { runError, showCount } from '../../../config/diagnostics.ts';
import { ALL_ROWS, type Batch, EMPTIES, Gatherer, ORIGIN } from '../../../partitions/batch/batch.ts';
import { copyCell } from '../../../partitions/batch/cells.ts';
import {
  inBatches,
  placeOfRow,
  RowPacker,
  type RowShape,
  RowStore,
  RowUnpacker,
} from '../../../partitions/exchange/packed-rows.ts';
import { i32 } from '../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';

/** The queue of SaveInputRecord and GetSavedInputRecord. */
export class SavedRows {
  readonly #shape: RowShape;
  readonly #bytesMax: number;
  readonly #packer: RowPacker;
  readonly #unpacker: RowUnpacker;
  readonly #gatherer = new Gatherer();
  #store = new RowStore();
  #spare = new RowStore();
  /** Of the store's rows; and of those that were queued since the queue was last empty. */
  #taken = 0;
  #turn = 0;

  constructor(shape: RowShape, bytesMax: number) {
    this.#shape = shape;
    this.#bytesMax = bytesMax;
    this.#packer = new RowPacker(shape);
    this.#unpacker = new RowUnpacker(shape);
  }

  get #length(): number {
    return this.#store.count - this.#taken;
  }

  save(batch: Batch, row: number): number {
    if (this.#length === 0) this.#turn = 0;
    this.#store.pack(this.#packer, this.#gatherer.gather(batch, ALL_ROWS + 4 * row, 1), EMPTIES);
    return this.#length;
  }

  /** Writes the oldest row over a row of a batch. Its text lasts until the batch ends. */
  restore(batch: Batch, row: number): number {
    if (this.#length === 0) throw new BadValue('GetSavedInputRecord finds no saved row');
    const { columns } = this.#unpacker.unpack(this.#store.addresses.address + 4 * this.#taken++, 1);
    for (const index of this.#shape.columns) copyCell(columns[index], 0, batch.columns[index], row);
    return ++this.#turn;
  }

  endBatch(): void {
    if (this.#taken > 0) {
      this.#spare.clear();
      inBatches(this.#store.addresses.address + 4 * this.#taken, this.#length, (addresses, count) =>
        this.#spare.keep(addresses, count),
      );
      [this.#store, this.#spare, this.#taken] = [this.#spare, this.#store, 0];
    }
    if (this.#store.bytes > this.#bytesMax)
      throw this.#stuck(
        'do not fit in memory',
        'Run with more --memory; or use an aggregate, and look its results up.',
      );
  }

  requireEmpty(): void {
    if (this.#length > 0)
      throw this.#stuck('were never taken', 'Call GetSavedInputRecord once for each SaveInputRecord.');
  }

  #stuck(fault: string, hint: string): Error {
    return runError(`${showCount(this.#length, 'saved row')}, from this one on, ${fault}`, {
      origins: [placeOfRow(i32[this.#store.addresses.base], ORIGIN)],
      hint,
    });
  }
}
