import { fstatSync } from 'node:fs';
import { DictionaryBatch } from 'apache-arrow/fb/dictionary-batch';
import { Message } from 'apache-arrow/fb/message';
import { RecordBatch } from 'apache-arrow/fb/record-batch';
import { type FileBlock, Footer } from 'apache-arrow/ipc/metadata/file';
import { ByteBuffer } from 'flatbuffers';
import { runError } from '../../config/diagnostics.ts';
import type { OpenFile } from '../disk/disk.ts';
import { readBytes, readInto } from '../disk/files.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { type Address, heapView, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import type { Region } from '../kernels/region.ts';
import { blockSeed, CHECKSUM_BYTES, padded } from './arrow-layout.ts';
import type { DataFile } from './descriptor.ts';

/** The end-of-stream mark before the footer, and its size and the magic after it. */
const [BEFORE_FOOTER_BYTES, AFTER_FOOTER_BYTES] = [8, 10];
const BEFORE_MESSAGE_BYTES = 8;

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

  damaged(cause: string): Error {
    return runError(`the data file is damaged: ${cause}`, {
      at: { file: this.file.path },
      hint: 'Restore it, or run the job that wrote the dataset again.',
    });
  }
}

/** A column's number in a block, and those of its first and last buffer. */
export interface BufferNumbers {
  position: number;
  first: number;
  last: number;
}

/** Where a column lies in the heap. It starts with its validity bits. */
export interface ColumnPlace {
  start: Address;
  offsets: Address;
  values: Address;
  end: Address;
  hasNulls: boolean;
}

/** A record batch or a dictionary, whose metadata has been read into a region and checked. */
export class LoadedBlock {
  readonly rows: number;
  /** Where its checksums start. */
  readonly checksums: Address;
  readonly #source: ArrowFile;
  readonly #name: string;
  readonly #seed: bigint;
  readonly #body: Address;
  /** From a byte's address to its position in the file. */
  readonly #shift: number;
  readonly #bytes: ByteBuffer;
  readonly #header: RecordBatch;

  constructor(source: ArrowFile, kind: 'block' | 'dictionary', nth: number, region: Region) {
    const { footer } = source;
    const isBlock = kind === 'block';
    const place: FileBlock = isBlock ? footer.getRecordBatch(nth)! : footer.getDictionaryBatch(nth)!;
    const { offset, metaDataLength, bodyLength } = place;
    const start = region.reserve(2 ** Math.ceil(Math.log2(metaDataLength + bodyLength)));
    const columnCount = isBlock ? footer.schema.fields.length : 1;
    this.#source = source;
    this.#name = `${kind} ${nth}`;
    this.#seed = source.seedAt(offset);
    this.#body = start + metaDataLength;
    this.#shift = offset - start;
    this.checksums = this.#body - CHECKSUM_BYTES * (columnCount + 1);
    readInto(source.file, start, metaDataLength, offset);
    this.#check(start, this.#body - CHECKSUM_BYTES, columnCount);
    this.#bytes = new ByteBuffer(u8.subarray(start + BEFORE_MESSAGE_BYTES, this.#body));
    const message = Message.getRootAsMessage(this.#bytes);
    this.#header = isBlock
      ? (message.header(new RecordBatch()) as RecordBatch)
      : (message.header(new DictionaryBatch()) as DictionaryBatch).data()!;
    this.rows = Number(this.#header.length());
  }

  /** Reads and checks some columns, which are in the file's order. */
  read(columns: readonly BufferNumbers[]): ColumnPlace[] {
    const places = columns.map((column) => this.#locate(column));
    let unread = -1;
    columns.forEach(({ position }, at) => {
      if (unread < 0) unread = places[at].start;
      if (columns[at + 1]?.position === position + 1) return;
      readInto(this.#source.file, unread, places[at].end - unread, unread + this.#shift);
      unread = -1;
    });
    columns.forEach(({ position }, at) => this.#check(places[at].start, places[at].end, position));
    return places;
  }

  #check(from: Address, to: Address, position: number): void {
    const stored = heapView.getBigInt64(this.checksums + CHECKSUM_BYTES * position, true);
    if (kernels.hashBytes(from, to, this.#seed) !== stored)
      throw this.#source.damaged(`${this.#name} fails its checksum`);
  }

  /** Decoding a whole message costs more than reading a narrow column, so this looks only at what is wanted. */
  #locate({ first, last, position }: BufferNumbers): ColumnPlace {
    const header = this.#header;
    // The library reads 64-bit numbers as bigints. These are two to a struct, and far below 2^31.
    const numberOf = (struct: { bb_pos: number } | null, nth: number): number =>
      this.#bytes.readInt32(struct!.bb_pos + 8 * nth);
    const [start, offsets, values] = [first, first + 1, last].map(
      (buffer) => this.#body + numberOf(header.buffers(buffer), 0),
    );
    const end = values + padded(numberOf(header.buffers(last), 1));
    return { start, offsets, values, end, hasNulls: numberOf(header.nodes(position), 1) > 0 };
  }
}
