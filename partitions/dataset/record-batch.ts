// Gathers batches into Arrow record batches, and frames Arrow's files.
import { MetadataVersion } from 'apache-arrow/enum';
import { type FileBlock, Footer } from 'apache-arrow/ipc/metadata/file';
import { BufferRegion, FieldNode, Message, RecordBatch } from 'apache-arrow/ipc/metadata/message';
import type { Schema as ArrowSchema } from 'apache-arrow/schema';
import { type Batch, placeAt } from '../batch/batch.ts';
import { f64, i32, sharedInScope, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { FLAGS_AT, MISSING, NULL, UNCHANGED } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { padded, type StoredColumn, widthOf } from './arrow-layout.ts';
import { packNumbers } from './arrow-numbers.ts';

export const ARROW_MAGIC = Buffer.from('ARROW1');
const CONTINUATION = -1;

interface ArrowBuffer {
  address: number;
  bytes: number;
}

/** Gathers one column of a record batch. */
class ColumnBuilder {
  readonly #stored: StoredColumn;
  readonly #width: number;
  readonly #flags = new Region();
  readonly #offsets = new Region(4);
  readonly #values = new Region();
  #hasNulls = false;

  constructor(stored: StoredColumn) {
    this.#stored = stored;
    this.#width = widthOf(stored.type);
    i32[this.#offsets.address >> 2] = 0;
  }

  bytes(rows: number): number {
    return this.#width ? this.#width * rows : i32[(this.#offsets.address >> 2) + rows];
  }

  /** With its flags and offsets, which are all that a column of nulls has. */
  heldBytes(rows: number): number {
    return this.bytes(rows) + (this.#width ? 1 : 5) * rows;
  }

  append({ columns, places, count }: Batch, rows: number): void {
    const { role, index, type } = this.#stored;
    const column = columns[index];
    if (role === 'values') {
      kernels.copyBytes(this.#flags.reserve(rows + count, rows) + rows, column + FLAGS_AT, count);
      this.#hasNulls ||= (kernels.flagsSeen(column, count) & NULL) !== 0;
      if (!this.#width) return this.#appendText(column, count, rows);
    }
    const out = this.#values.reserve(this.bytes(rows + count), this.bytes(rows)) + this.bytes(rows);
    if (role === 'values') packNumbers(type, column, count, out);
    else if (role === 'place') copyPlaces(placeAt(places, 0) + index, count, out >> 3);
    else
      for (let row = 0; row < count; row++)
        u8[out + row] = u8[column + FLAGS_AT + row] & (UNCHANGED | MISSING);
  }

  #appendText(column: number, count: number, rows: number): void {
    const offsets = this.#offsets.reserve(4 * (rows + count + 1), 4 * (rows + 1)) + 4 * rows;
    const values = this.#values;
    let row = 0;
    while ((row = kernels.packText(column, row, count, offsets, values.address, values.capacity)) < count)
      values.reserve(2 * values.capacity + 1024, this.bytes(rows + row));
  }

  /** The column's buffers in Arrow's order. They are valid until the next `append`, which starts afresh. */
  finish(rows: number): { nulls: number; buffers: ArrowBuffer[] } {
    const nulls = this.#hasNulls ? flagsToValidity(this.#flags.address, rows) : 0;
    this.#hasNulls = false;
    const validity = { address: this.#flags.address, bytes: nulls ? Math.ceil(rows / 8) : 0 };
    const offsets = this.#width ? [] : [{ address: this.#offsets.address, bytes: 4 * (rows + 1) }];
    return {
      nulls,
      buffers: [validity, ...offsets, { address: this.#values.address, bytes: this.bytes(rows) }],
    };
  }
}

function copyPlaces(from: number, count: number, to: number): void {
  for (let row = 0; row < count; row++) f64[to + row] = f64[from + 3 * row];
}

/** Turns flag bytes into a bitmap where they lie, and counts the nulls. */
function flagsToValidity(flags: number, rows: number): number {
  let nulls = 0;
  for (let first = 0; first < rows; first += 8) {
    let bits = 0;
    for (let bit = 0; bit < 8 && first + bit < rows; bit++) {
      const isNull = u8[flags + first + bit] & NULL;
      bits |= (isNull ^ 1) << bit;
      nulls += isNull;
    }
    u8[flags + (first >> 3)] = bits;
  }
  return nulls;
}

function words(...values: number[]): Uint8Array {
  return new Uint8Array(new Int32Array(values).buffer);
}

/** A message as Arrow frames it, with `spare` zero bytes of padding after the usual. */
function framed(message: Message, spare = 0): Buffer {
  const encoded = Message.encode(message);
  const size = padded(encoded.length) + spare;
  return Buffer.concat([words(CONTINUATION, size), encoded], 8 + size);
}

export function schemaMessage(schema: ArrowSchema): Buffer {
  return framed(Message.from(schema));
}

export function fileHead(schema: ArrowSchema): Buffer {
  return Buffer.concat([ARROW_MAGIC, Buffer.alloc(2), schemaMessage(schema)]);
}

export const END_OF_STREAM = words(CONTINUATION, 0);

export function fileTail(schema: ArrowSchema, blocks: FileBlock[]): Buffer {
  const footer = Footer.encode(new Footer(schema, MetadataVersion.V5, blocks, []));
  return Buffer.concat([END_OF_STREAM, footer, words(footer.length), ARROW_MAGIC]);
}

/** A record batch's message in the heap. `edges` are the start of its body, and then the end of each column. */
export interface Block {
  start: number;
  edges: number[];
}

export class RecordBatchBuilder {
  rows = 0;
  bytes = 0;
  readonly #builders: ColumnBuilder[];
  readonly #block = sharedInScope('record batch', () => new Region());

  constructor(columns: StoredColumn[]) {
    this.#builders = columns.map((column) => new ColumnBuilder(column));
  }

  push(batch: Batch): void {
    this.bytes = 0;
    for (const builder of this.#builders) {
      builder.append(batch, this.rows);
      this.bytes += builder.heldBytes(this.rows + batch.count);
    }
    this.rows += batch.count;
  }

  /** The block is valid until any builder's next. It has `spare` zero bytes before its body. */
  take(spare = 0): Block {
    const { rows } = this;
    const columns = this.#builders.map((builder) => builder.finish(rows));
    let bodyBytes = 0;
    const regions = columns
      .flatMap(({ buffers }) => buffers)
      .map(({ bytes }) => new BufferRegion((bodyBytes += padded(bytes)) - padded(bytes), bytes));
    const nodes = columns.map(({ nulls }) => new FieldNode(rows, nulls));
    const metadata = framed(Message.from(new RecordBatch(rows, nodes, regions, null), bodyBytes), spare);

    const start = this.#block.reserve(2 ** Math.ceil(Math.log2(metadata.length + bodyBytes)));
    u8.set(metadata, start);
    let at = start + metadata.length;
    const edges = [at];
    for (const { buffers } of columns) {
      for (const { address, bytes } of buffers) {
        u8.copyWithin(at, address, address + bytes);
        u8.fill(0, at + bytes, (at += padded(bytes)));
      }
      edges.push(at);
    }
    this.rows = this.bytes = 0;
    return { start, edges };
  }
}
