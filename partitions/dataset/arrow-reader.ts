import { fstatSync } from 'node:fs';
import { Footer } from 'apache-arrow/ipc/metadata/file';
import { Message, type RecordBatch } from 'apache-arrow/ipc/metadata/message';
import { runError } from '../../config/diagnostics.ts';
import { type Batch, newBatch, placeAt } from '../batch/batch.ts';
import { setNull } from '../batch/cells.ts';
import type { OpenFile } from '../disk/disk.ts';
import { readInto } from '../disk/files.ts';
import { Arena } from '../kernels/arena.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { allocate, f64, heapView, u8, withScope } from '../kernels/heap.ts';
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

/** A data file whose frame has been checked. */
export class ArrowFile {
  readonly file: OpenFile;
  readonly footer: Footer;
  readonly seedAt: (position: number) => bigint;

  constructor(file: OpenFile, { bytes, headBytes, tailBytes, checksum }: DataFile) {
    this.file = file;
    const { size } = fstatSync(file.descriptor);
    if (size !== bytes) throw this.damaged(`it has ${size} bytes, and was written with ${bytes}`);
    const frame = withScope(() => {
      const start = allocate(headBytes + tailBytes);
      readInto(file, start, headBytes, 0);
      readInto(file, start + headBytes, tailBytes, bytes - tailBytes);
      return u8.slice(start, start + headBytes + tailBytes);
    });
    if (checksumOf(frame) !== checksum) throw this.damaged('its header or footer fails its checksum');
    this.footer = Footer.decode(frame.subarray(headBytes + BEFORE_FOOTER_BYTES, -AFTER_FOOTER_BYTES));
    this.seedAt = blockSeed(frame.subarray(0, headBytes));
  }

  damaged(cause: string): Error {
    return runError(`the data file is damaged: ${cause}`, {
      at: { file: this.file.path },
      hint: 'Restore it, or run the job that wrote the dataset again.',
    });
  }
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

  constructor(shape: FileShape, columns: readonly number[], batchRows: number) {
    this.#batchRows = batchRows;
    let buffers = 0;
    const all = storedColumns(shape).map((column, position) => {
      const width = widthOf(column.type);
      return { ...column, position, width, first: buffers, last: (buffers += width ? 2 : 3) - 1 };
    });
    const wanted = new Set(columns);
    this.#columnCount = all.length;
    this.#columns = all.filter(({ role, index }) => role === 'place' || wanted.has(index));
    this.#batch = newBatch(shape.schema.length, columns);
    u8.fill(0, this.#batch.places, this.#batch.places + batchRows * PLACE_BYTES);
  }

  /** The bases are added to the stored ordinals and origins. */
  *batches(source: ArrowFile, block: number, ordinalBase = 0, originBase = 0): Generator<Batch> {
    const { header, body } = this.#load(source, block);
    for (let row = 0; row < header.length; row += this.#batchRows) {
      const count = Math.min(this.#batchRows, header.length - row);
      this.#unpack(header, body, row, count, [ordinalBase, 0, originBase]);
      yield { ...this.#batch, count };
    }
  }

  #load(source: ArrowFile, block: number): { header: RecordBatch; body: number } {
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
    const header = Message.decode(u8.subarray(start + 8, body)).header() as RecordBatch;

    const { buffers } = header;
    let unread = -1;
    this.#columns.forEach(({ first, last, position }, index) => {
      if (unread < 0) unread = buffers[first].offset;
      if (this.#columns[index + 1]?.position === position + 1) return;
      const end = buffers[last].offset + padded(buffers[last].length);
      readInto(source.file, body + unread, end - unread, offset + metaDataLength + unread);
      unread = -1;
    });
    for (const { first, last, position } of this.#columns) {
      check(
        body + buffers[first].offset,
        body + buffers[last].offset + padded(buffers[last].length),
        position,
      );
    }
    return { header, body };
  }

  #unpack(
    { buffers, nodes }: RecordBatch,
    body: number,
    firstRow: number,
    count: number,
    bases: number[],
  ): void {
    this.#arena.reset();
    for (const { role, index, type, width, first, last, position } of this.#columns) {
      const values = body + buffers[last].offset + width * firstRow;
      const column = this.#batch.columns[index];
      if (role === 'place') {
        spreadPlaces(values >> 3, count, bases[index], placeAt(this.#batch.places, 0) + index);
      } else if (role === 'mask') {
        for (let row = 0; row < count; row++) u8[column + FLAGS_AT + row] |= u8[values + row];
      } else {
        u8.fill(0, column + FLAGS_AT, column + FLAGS_AT + count);
        if (width) unpackNumbers(type, values, count, column, this.#arena);
        else kernels.unpackText(body + buffers[first + 1].offset + 4 * firstRow, values, count, column);
        if (nodes[position].nullCount > 0) markNulls(body + buffers[first].offset, firstRow, count, column);
      }
    }
  }
}

function spreadPlaces(from: number, count: number, base: number, to: number): void {
  for (let row = 0; row < count; row++) f64[to + 3 * row] = base + f64[from + row];
}

function markNulls(validity: number, firstRow: number, count: number, column: number): void {
  for (let row = 0, bit = firstRow; row < count; row++, bit++) {
    if (!((u8[validity + (bit >> 3)] >> (bit & 7)) & 1)) setNull(column, row);
  }
}
