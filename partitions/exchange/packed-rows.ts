// Rows that must outlive their batch are packed: see kernels/layout.ts. Exchanges, sorts and spills all hold
// this one form, in memory and in scratch files.
import { holdsBytes } from '../../config/data-type.ts';
import type { Schema } from '../../config/schema.ts';
import { type Batch, type Column, ColumnList, newBatch, newColumn, newRowList } from '../batch/batch.ts';
import { WordList } from '../batch/word-list.ts';
import { Arena } from '../kernels/arena.ts';
import { heapView } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BATCH_ROWS, IS_TEXT, ROW_KEY_SIZE_AT, ROW_PLACE_AT } from '../kernels/layout.ts';

/** Which columns of a link the packed rows hold. */
export interface RowShape {
  schema: Schema;
  columns: number[];
}

/** Takes a list of at most BATCH_ROWS addresses of packed rows, which are valid until it returns. */
export type TakeRows = (addresses: number, count: number) => void;

function listOf({ schema, columns }: RowShape): ColumnList {
  const marks = columns.map((index) => (holdsBytes(schema[index].type) ? IS_TEXT : 0));
  return new ColumnList(columns, marks);
}

export function rowBytesAt(row: number): number {
  return heapView.getInt32(row, true);
}

/** In bytes. */
export function keySizeAt(row: number): number {
  return heapView.getInt32(row + ROW_KEY_SIZE_AT, true);
}

/** `part` is ORDINAL, BRANCH or ORIGIN. */
export function placeOfRow(row: number, part: number): number {
  return heapView.getFloat64(row + ROW_PLACE_AT + 8 * part, true);
}

/** Feeds a long list of addresses to a consumer a batch at a time. */
export function inBatches(addresses: number, count: number, take: TakeRows, batchRows = BATCH_ROWS): void {
  for (let done = 0; done < count; done += batchRows)
    take(addresses + 4 * done, Math.min(batchRows, count - done));
}

/** Packs batches into rows that are valid until the next batch. */
export class RowPacker {
  readonly #list: ColumnList;
  readonly #arena = new Arena();
  readonly #addresses = newRowList();

  constructor(shape: RowShape) {
    this.#list = listOf(shape);
  }

  packInto(arena: Arena, addresses: number, { count, columns, places }: Batch, keys: Column): void {
    const list = this.#list.addressFor(columns);
    const width = this.#list.indexes.length;
    arena.fill(count, (row, out, limit) =>
      kernels.packRows(list, width, keys, places, row, count, addresses, out, limit),
    );
  }

  /** With an arena, the rows are put there, and last as long as it does. */
  pack(batch: Batch, keys: Column, arena?: Arena): number {
    this.#arena.reset();
    this.packInto(arena ?? this.#arena, this.#addresses, batch, keys);
    return this.#addresses;
  }
}

/** Makes batches of packed rows. Each is valid until the next, and while its rows are. */
export class RowUnpacker {
  readonly #list: ColumnList;
  readonly #batch: Batch;
  readonly #keys = newColumn();

  constructor(shape: RowShape) {
    this.#list = listOf(shape);
    this.#batch = newBatch(shape.schema.length, shape.columns);
  }

  /** The address 0 gives a row of nulls. */
  unpack(addresses: number, count: number): Batch {
    const { columns, places } = this.#batch;
    kernels.unpackRows(addresses, count, this.#list.addressFor(columns), this.#list.indexes.length, places);
    return { count, columns, places };
  }

  keysOf(addresses: number, count: number): Column {
    kernels.rowKeys(addresses, count, this.#keys);
    return this.#keys;
  }
}

/** Packed rows kept in memory. */
export class RowStore {
  readonly addresses = new WordList();
  readonly arena = new Arena(256 * 1024);

  get count(): number {
    return this.addresses.length;
  }

  get bytes(): number {
    return this.arena.bytes + 4 * this.count;
  }

  pack(packer: RowPacker, batch: Batch, keys: Column): void {
    packer.packInto(this.arena, this.addresses.extend(batch.count), batch, keys);
  }

  /** Lists rows that were put straight into its arena. */
  adopt(addresses: number, count: number): void {
    kernels.copyBytes(this.addresses.extend(count), addresses, 4 * count);
  }

  /** Copies rows in, and returns the list of the copies. */
  keep(addresses: number, count: number): number {
    const copies = this.addresses.extend(count);
    this.arena.fill(count, (row, out, limit) => kernels.copyRows(addresses, row, count, copies, out, limit));
    return copies;
  }

  clear(): void {
    this.addresses.length = 0;
    this.arena.reset();
  }

  release(): void {
    this.arena.release();
    this.addresses.release();
  }
}
