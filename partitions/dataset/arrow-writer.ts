import { basename } from 'node:path';
import { MetadataVersion } from 'apache-arrow/enum';
import { FileBlock, Footer } from 'apache-arrow/ipc/metadata/file';
import { BufferRegion, FieldNode, Message, RecordBatch } from 'apache-arrow/ipc/metadata/message';
import type { Schema as ArrowSchema } from 'apache-arrow/schema';
import { type Batch, placeAt } from '../batch/batch.ts';
import { disk, type OpenFile } from '../disk/disk.ts';
import { writeFrom } from '../disk/files.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { f64, heapView, i32, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { FLAGS_AT, MISSING, NULL, UNCHANGED } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import {
  arrowSchema,
  CHECKSUM_BYTES,
  type FileShape,
  OWNER_KEY,
  padded,
  type StoredColumn,
  storedColumns,
  widthOf,
} from './arrow-layout.ts';
import { packNumbers } from './arrow-numbers.ts';
import type { DataFile } from './descriptor.ts';

const MAGIC = Buffer.from('ARROW1');
const CONTINUATION = -1;

interface Stretch {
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
    for (
      let row = 0;
      (row = kernels.packText(column, row, count, offsets, values.address, values.capacity)) < count;
    ) {
      values.reserve(2 * values.capacity + 1024, this.bytes(rows + row));
    }
  }

  /** The column's buffers in Arrow's order. They are valid until the next `append`, which starts afresh. */
  finish(rows: number): { nulls: number; buffers: Stretch[] } {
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

/** The seed of a block's checksums. It ties the block to its file and its position. */
export function blockSeed(head: Uint8Array): (position: number) => bigint {
  const seed = BigInt(`0x${checksumOf(head)}`);
  return (position) => seed ^ BigInt(position);
}

/** Writes one data file: Arrow IPC, with checksums in the padding of each record batch's metadata. */
export class ArrowWriter {
  readonly #file: OpenFile;
  readonly #schema: ArrowSchema;
  readonly #builders: ColumnBuilder[];
  readonly #blockBytes: number;
  readonly #head: Buffer;
  readonly #seedAt: (position: number) => bigint;
  readonly #blocks: FileBlock[] = [];
  readonly #block = new Region();
  #position: number;
  #pendingRows = 0;
  #rows = 0;

  constructor(file: OpenFile, shape: FileShape, owner: string, blockBytes: number) {
    const columns = storedColumns(shape);
    this.#file = file;
    this.#schema = arrowSchema(
      columns,
      new Map([
        [OWNER_KEY, owner],
        ['restage.file', basename(file.path)],
      ]),
    );
    this.#builders = columns.map((column) => new ColumnBuilder(column));
    this.#blockBytes = blockBytes;
    this.#head = Buffer.concat([MAGIC, Buffer.alloc(2), framed(Message.from(this.#schema))]);
    this.#seedAt = blockSeed(this.#head);
    this.#position = this.#head.length;
    disk.write(file, this.#head, 0);
  }

  push(batch: Batch): void {
    let bytes = 0;
    for (const builder of this.#builders) {
      builder.append(batch, this.#pendingRows);
      bytes += builder.bytes(this.#pendingRows + batch.count);
    }
    this.#pendingRows += batch.count;
    if (bytes >= this.#blockBytes) this.#writeBlock();
  }

  finish(): Omit<DataFile, 'partition'> {
    this.#writeBlock();
    const footer = Footer.encode(new Footer(this.#schema, MetadataVersion.V5, this.#blocks, []));
    const tail = Buffer.concat([words(CONTINUATION, 0), footer, words(footer.length), MAGIC]);
    disk.write(this.#file, tail, this.#position);
    return {
      path: this.#file.path,
      rows: this.#rows,
      blocks: this.#blocks.length,
      bytes: this.#position + tail.length,
      headBytes: this.#head.length,
      tailBytes: tail.length,
      checksum: checksumOf(Buffer.concat([this.#head, tail])),
    };
  }

  #writeBlock(): void {
    const rows = this.#pendingRows;
    if (rows === 0) return;
    const columns = this.#builders.map((builder) => builder.finish(rows));
    let bodyBytes = 0;
    const regions = columns
      .flatMap(({ buffers }) => buffers)
      .map(({ bytes }) => new BufferRegion((bodyBytes += padded(bytes)) - padded(bytes), bytes));
    const nodes = columns.map(({ nulls }) => new FieldNode(rows, nulls));
    const checksumBytes = CHECKSUM_BYTES * (columns.length + 1);
    const metadata = framed(
      Message.from(new RecordBatch(rows, nodes, regions, null), bodyBytes),
      checksumBytes,
    );

    const start = this.#block.reserve(2 ** Math.ceil(Math.log2(metadata.length + bodyBytes)));
    const seed = this.#seedAt(this.#position);
    u8.set(metadata, start);
    let at = start + metadata.length;
    let checksumAt = at - checksumBytes;
    for (const { buffers } of columns) {
      const columnStart = at;
      for (const { address, bytes } of buffers) {
        u8.copyWithin(at, address, address + bytes);
        u8.fill(0, at + bytes, (at += padded(bytes)));
      }
      heapView.setBigInt64(checksumAt, kernels.hashBytes(columnStart, at, seed), true);
      checksumAt += CHECKSUM_BYTES;
    }
    heapView.setBigInt64(checksumAt, kernels.hashBytes(start, checksumAt, seed), true);

    writeFrom(this.#file, start, at, this.#position);
    this.#blocks.push(new FileBlock(metadata.length, bodyBytes, this.#position));
    this.#position += at - start;
    this.#rows += rows;
    this.#pendingRows = 0;
  }
}
