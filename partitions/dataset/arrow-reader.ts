import { fstatSync } from 'node:fs';
import { Message } from 'apache-arrow/fb/message';
import { RecordBatch } from 'apache-arrow/fb/record-batch';
import { Footer } from 'apache-arrow/ipc/metadata/file';
import { ByteBuffer } from 'flatbuffers';
import { runError } from '../../config/diagnostics.ts';
import { type Batch, newBatch, ORIGIN } from '../batch/batch.ts';
import { setNull } from '../batch/cells.ts';
import type { OpenFile } from '../disk/disk.ts';
import { readBytes, readInto } from '../disk/files.ts';
import { Arena } from '../kernels/arena.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { heapView, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { FLAGS_AT, PLACE_BYTES } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import {
  CHECKSUM_BYTES,
  type FileShape,
  padded,
  type StoredColumn,
  storedColumns,
  widthOf,
} from './arrow-layout.ts';
import { unpackNumbers } from './arrow-numbers.ts';
import { blockSeed } from './arrow-writer.ts';
import type { DataFile } from './descriptor.ts';

/** The end-of-stream mark before the footer, and its size and the magic after it. */
const BEFORE_FOOTER_BYTES = 8;
const AFTER_FOOTER_BYTES = 10;

function headerOf(message: Uint8Array): { bytes: ByteBuffer; header: RecordBatch } {
  const bytes = new ByteBuffer(message);
  return { bytes, header: Message.getRootAsMessage(bytes).header(new RecordBatch()) as RecordBatch };
}

/** A data file whose size, header and footer have been checked. */
export class ArrowFile {
  readonly file: OpenFile;
  readonly footer: Footer;
  readonly seedAt: (position: number) => bigint;

  constructor(file: OpenFile, { bytes, headBytes, tailBytes, checksum }: DataFile) {
    this.file = file;
    const { size } = fstatSync(file.descriptor);
    if (size !== bytes) throw this.damaged(`it has ${size} bytes, and was written with ${bytes}`);
    const head = readBytes(file, headBytes, 0);
    const tail = readBytes(file, tailBytes, bytes - tailBytes);
    if (checksumOf(Buffer.concat([head, tail])) !== checksum)
      throw this.damaged('its header or footer fails its checksum');
    this.footer = Footer.decode(tail.subarray(BEFORE_FOOTER_BYTES, -AFTER_FOOTER_BYTES));
    this.seedAt = blockSeed(head);
  }

  /** Reads only the block's metadata. */
  rowsIn(block: number): number {
    const { offset, metaDataLength } = this.footer.getRecordBatch(block)!;
    return Number(headerOf(readBytes(this.file, metaDataLength, offset).subarray(8)).header.length());
  }

  damaged(cause: string): Error {
    return runError(`the data file is damaged: ${cause}`, {
      at: { file: this.file.path },
      hint: 'Restore it, or run the job that wrote the dataset again.',
    });
  }
}

/** Where a column of the current block lies in the heap. It starts with its validity bits. */
interface ColumnPlace {
  start: number;
  offsets: number;
  values: number;
  end: number;
  hasNulls: boolean;
}

/** Reads the record batches of data files of one shape. It reads, and checks, only the columns that are wanted. */
export class ArrowReader {
  readonly #batchRows: number;
  readonly #columnCount: number;
  /** Each has the indexes of its first and last buffer. */
  readonly #columns: (StoredColumn & { position: number; first: number; last: number; width: number })[];
  readonly #batch: Batch;
  readonly #block = new Region();
  readonly #arena = new Arena();

  constructor(shape: FileShape, columns: readonly number[], batchRows: number, needsOrdinals = true) {
    this.#batchRows = batchRows;
    let buffers = 0;
    const all = storedColumns(shape).map((column, position) => {
      const width = widthOf(column.type);
      return { ...column, position, width, first: buffers, last: (buffers += width ? 2 : 3) - 1 };
    });
    const wanted = new Set(columns);
    this.#columnCount = all.length;
    this.#columns = all.filter(({ role, index }) =>
      role === 'place' ? needsOrdinals || index === ORIGIN : wanted.has(index),
    );
    this.#batch = newBatch(shape.schema.length, columns);
    u8.fill(0, this.#batch.places, this.#batch.places + batchRows * PLACE_BYTES);
  }

  /** The bases are added to the stored ordinals and origins. */
  *batches(source: ArrowFile, block: number, ordinalBase = 0, originBase = 0): Generator<Batch> {
    const { rows, places } = this.#load(source, block);
    for (let row = 0; row < rows; row += this.#batchRows) {
      const count = Math.min(this.#batchRows, rows - row);
      this.#unpack(places, row, count, [ordinalBase, 0, originBase]);
      yield { ...this.#batch, count };
    }
  }

  #load(source: ArrowFile, block: number): { rows: number; places: ColumnPlace[] } {
    const { offset, metaDataLength, bodyLength } = source.footer.getRecordBatch(block)!;
    const start = this.#block.reserve(2 ** Math.ceil(Math.log2(metaDataLength + bodyLength)));
    const body = start + metaDataLength;
    const seed = source.seedAt(offset);
    const check = (from: number, to: number, position: number): void => {
      const stored = heapView.getBigInt64(body - CHECKSUM_BYTES * (this.#columnCount + 1 - position), true);
      if (kernels.hashBytes(from, to, seed) !== stored)
        throw source.damaged(`block ${block} fails its checksum`);
    };
    readInto(source.file, start, metaDataLength, offset);
    check(start, body - CHECKSUM_BYTES, this.#columnCount);
    const { rows, places } = this.#locate(start + 8, body);

    let unread = -1;
    this.#columns.forEach(({ position }, index) => {
      if (unread < 0) unread = places[index].start;
      if (this.#columns[index + 1]?.position === position + 1) return;
      readInto(source.file, unread, places[index].end - unread, offset + unread - start);
      unread = -1;
    });
    this.#columns.forEach(({ position }, index) => check(places[index].start, places[index].end, position));
    return { rows, places };
  }

  /** Decoding a whole message costs more than reading a narrow column, so this looks only at what is wanted. */
  #locate(message: number, body: number): { rows: number; places: ColumnPlace[] } {
    const { bytes, header } = headerOf(u8.subarray(message, body));
    // The library reads 64-bit numbers as bigints. These are two to a struct, and far below 2^31.
    const numberOf = (struct: { bb_pos: number } | null, nth: number): number =>
      bytes.readInt32(struct!.bb_pos + 8 * nth);
    const places = this.#columns.map(({ first, last, position }) => {
      const [start, offsets, values] = [first, first + 1, last].map(
        (buffer) => body + numberOf(header.buffers(buffer), 0),
      );
      const end = values + padded(numberOf(header.buffers(last), 1));
      return { start, offsets, values, end, hasNulls: numberOf(header.nodes(position), 1) > 0 };
    });
    return { rows: Number(header.length()), places };
  }

  #unpack(places: ColumnPlace[], firstRow: number, count: number, bases: number[]): void {
    this.#arena.reset();
    this.#columns.forEach(({ role, index, type, width }, at) => {
      const { start, offsets, hasNulls } = places[at];
      const values = places[at].values + width * firstRow;
      const column = this.#batch.columns[index];
      if (role === 'place') kernels.unpackPlaces(values, count, bases[index], this.#batch.places + 8 * index);
      else if (role === 'mask') markMasks(values, count, column);
      else {
        u8.fill(0, column + FLAGS_AT, column + FLAGS_AT + count);
        if (width) unpackNumbers(type, values, count, column, this.#arena);
        else kernels.unpackText(offsets + 4 * firstRow, values, count, column);
        if (hasNulls) markNulls(start, firstRow, count, column);
      }
    });
  }
}

function markMasks(masks: number, count: number, column: number): void {
  for (let row = 0; row < count; row++) u8[column + FLAGS_AT + row] |= u8[masks + row];
}

function markNulls(validity: number, firstRow: number, count: number, column: number): void {
  for (let row = 0, bit = firstRow; row < count; row++, bit++) {
    if (!((u8[validity + (bit >> 3)] >> (bit & 7)) & 1)) setNull(column, row);
  }
}
