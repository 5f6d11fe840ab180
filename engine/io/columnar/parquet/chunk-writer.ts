import type { ColumnMetaData, Encoding, SchemaElement } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import { holdsBytes } from '../../../../config/data-type.ts';
import type { Field } from '../../../../config/schema.ts';
import { type Column, newColumn, newRowList } from '../../../../partitions/batch/batch.ts';
import { DictionaryCoder, likelyDistinct } from '../../../../partitions/batch/dictionary.ts';
import { WordList } from '../../../../partitions/batch/word-list.ts';
import { packNumbers } from '../../../../partitions/dataset/encoding.ts';
import {
  type Address,
  allocate,
  heapBuffer,
  heapView,
  sharedInScope,
  u8,
} from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, FLAGS_AT, NULL, WIDE_BYTES } from '../../../../partitions/kernels/layout.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import { COMPRESSORS, type Compression } from '../codecs.ts';
import { Extremes } from './extremes.ts';
import { elementFor, storedWidthOf } from './types.ts';

const [PAGE_BYTES, PAGE_ROWS] = [512 * 1024, 64 * 1024];
/** With more, a dictionary costs more time than compressing the values does. */
const [ENTRIES_MAX, DICTIONARY_BYTES_MAX] = [48 * 1024, 2 * 1024 * 1024];
/** What a page has before its levels, or between those and its codes. */
const HEADS_BYTES = 32;

/** Bytes that grow at their end. */
class Bytes {
  size = 0;
  readonly #region = new Region();

  get start(): Address {
    return this.#region.address;
  }

  /** `write` gets room for so many bytes, and returns the end of those that it wrote. */
  add(most: number, write: (at: Address) => Address): void {
    this.size = write(this.#region.reserve(this.size + most, this.size) + this.size) - this.start;
  }

  append(bytes: Uint8Array): void {
    this.add(bytes.length, (at) => (u8.set(bytes, at), at + bytes.length));
  }

  /** It is valid until more is added. */
  take(): Buffer {
    const { start, size } = this;
    this.size = 0;
    return heapBuffer.subarray(start, start + size);
  }
}

function putVarint(at: Address, value: number): Address {
  for (; value >= 0x80; value >>>= 7) u8[at++] = value | 0x80;
  u8[at] = value;
  return at + 1;
}

/** A run's header has its length, and whether it is bit-packed, in which case the length is in eights. */
const startPackedRun = (at: Address, count: number): Address => putVarint(at, 2 * Math.ceil(count / 8) + 1);

/** Writes one column of each row group. Its values get a dictionary if the first repeat, until that is full. */
export class ChunkWriter {
  readonly #field: Field;
  readonly #element: SchemaElement;
  readonly #width: number;
  readonly #compression: Compression;
  readonly #extremes: Extremes;
  readonly #coder?: DictionaryCoder;
  readonly #shared = sharedInScope('cells for Parquet', () => ({
    rows: newRowList(),
    present: newColumn(),
    spans: newColumn(),
    numbers: allocate(WIDE_BYTES * BATCH_ROWS),
    page: new Bytes(),
  }));
  /** The page being filled has each row's flags, and its values or their codes. */
  readonly #flags = new Bytes();
  readonly #values = new Bytes();
  readonly #codes = new WordList();
  readonly #dictionary = new Bytes();
  readonly #pages = new Bytes();
  #isCoding = false;
  #totals = { rows: 0, nulls: 0, bytes: 0, encodings: new Set<Encoding>(['RLE']) };

  constructor(field: Field, compression: Compression, mayHaveDictionary: boolean) {
    this.#field = field;
    this.#element = elementFor(field);
    this.#width = storedWidthOf(this.#element);
    this.#compression = compression;
    this.#extremes = new Extremes(field.type);
    if (mayHaveDictionary) this.#coder = new DictionaryCoder();
  }

  /** Uncompressed. */
  get bytes(): number {
    return this.#totals.bytes + this.#dictionary.size + this.#pageBytes;
  }

  push(column: Column, count: number): void {
    const { rows, present } = this.#shared;
    const hasNulls = kernels.flagsSeen(column, count) & NULL;
    const values = hasNulls ? kernels.listPresent(column, count, rows) : count;
    if (hasNulls) kernels.gatherColumn(column, rows, values, present);
    this.#flags.add(count, (at) => kernels.copyBytes(at, column + FLAGS_AT, count));
    if (values > 0) this.#addValues(hasNulls ? present : column, values);
    this.#totals.rows += count;
    this.#totals.nulls += count - values;
    const isFull =
      this.#isCoding && (this.#coder!.size > 2 * ENTRIES_MAX || this.#dictionary.size > DICTIONARY_BYTES_MAX);
    if (isFull || this.#pageBytes >= PAGE_BYTES || this.#flags.size >= PAGE_ROWS) this.#endPage();
    if (isFull) this.#isCoding = false;
  }

  /** Writes the chunk, and describes it as lying at this position. */
  take(position: number, write: (start: Address, end: Address) => void): ColumnMetaData {
    this.#endPage();
    const [totals, { page }, hasDictionary] = [this.#totals, this.#shared, this.#dictionary.size > 0];
    if (hasDictionary) {
      const header = { num_values: this.#coder!.size, encoding: 'PLAIN' } as const;
      this.#compress(this.#dictionary.take(), page, {
        type: 'DICTIONARY_PAGE',
        dictionary_page_header: header,
      });
      totals.encodings.add('PLAIN');
    }
    const parts = [page.take(), this.#pages.take()];
    for (const { byteOffset, length } of parts) write(byteOffset, byteOffset + length);
    this.#totals = { rows: 0, nulls: 0, bytes: 0, encodings: new Set(['RLE']) };
    this.#isCoding = false;
    return {
      type: this.#element.type!,
      encodings: [...totals.encodings],
      path_in_schema: [this.#field.name],
      codec: COMPRESSORS[this.#compression].codec,
      num_values: BigInt(totals.rows),
      total_uncompressed_size: BigInt(totals.bytes),
      total_compressed_size: BigInt(parts[0].length + parts[1].length),
      dictionary_page_offset: hasDictionary ? BigInt(position) : undefined,
      data_page_offset: BigInt(position + parts[0].length),
      statistics: { null_count: BigInt(totals.nulls), ...this.#extremes.take() },
    };
  }

  get #pageBytes(): number {
    return this.#flags.size + this.#values.size + 4 * this.#codes.length;
  }

  #addValues(cells: Column, count: number): void {
    const [{ spans, numbers }, width] = [this.#shared, this.#width];
    const isFirst = this.#totals.rows === this.#totals.nulls;
    if (width) this.#packNumbers(cells, count);
    const stored = width ? spans : cells;
    if (width && (isFirst || this.#isCoding)) kernels.spanEvenly(spans, count, numbers, width);
    if (isFirst) this.#isCoding = this.#repeats(stored, count);
    if (width || !this.#isCoding) this.#extremes.add(cells, count);
    if (this.#isCoding) {
      const codes = this.#coder!.code(stored, count, (entries, added) => {
        this.#addSpans(this.#dictionary, entries, added);
        if (!width) this.#extremes.add(entries, added);
      });
      kernels.copyBytes(this.#codes.extend(count), codes, 4 * count);
    } else if (width) this.#values.add(width * count, (at) => kernels.copyBytes(at, numbers, width * count));
    else this.#addSpans(this.#values, cells, count);
  }

  #packNumbers(cells: Column, count: number): void {
    const [{ numbers }, isBigEndian] = [this.#shared, this.#element.type === 'FIXED_LEN_BYTE_ARRAY'];
    const kind = this.#field.type.kind === 'float' ? 'float' : 'signed';
    packNumbers({ kind, width: isBigEndian ? WIDE_BYTES : this.#width }, cells, count, numbers);
    if (isBigEndian) kernels.writeBigEndian(numbers, count, this.#width, numbers);
  }

  #addSpans(to: Bytes, cells: Column, count: number): void {
    const most = kernels.sizeOfText(cells, count) + 4 * count;
    to.add(most, (at) => kernels.writeSpans(cells, count, holdsBytes(this.#field.type), at));
  }

  #repeats(cells: Column, count: number): boolean {
    if (!this.#coder) return false;
    this.#coder.clear();
    this.#coder.code(cells, count);
    const distinct = likelyDistinct(count, this.#coder.size);
    this.#coder.clear();
    return distinct <= ENTRIES_MAX;
  }

  #endPage(): void {
    const [{ page }, rows, codes] = [this.#shared, this.#flags.size, this.#codes];
    if (rows === 0) return;
    const flags = this.#flags.take().byteOffset;
    page.add(HEADS_BYTES + (rows >> 3), (start) => {
      const bits = startPackedRun(start + 4, rows);
      let end = bits + Math.ceil(rows / 8);
      if (kernels.packValidity(flags, rows, bits) === 0)
        u8[(end = putVarint(start + 4, 2 * rows) + 1) - 1] = 1;
      heapView.setUint32(start, end - start - 4, true);
      return end;
    });
    const encoding = codes.length > 0 ? 'RLE_DICTIONARY' : 'PLAIN';
    page.append(this.#values.take());
    if (codes.length > 0)
      page.add(HEADS_BYTES + 4 * codes.length, (at) => {
        const width = (u8[at] = Math.max(1, 32 - Math.clz32(this.#coder!.size - 1)));
        return kernels.packBits(codes.address, codes.length, width, startPackedRun(at + 1, codes.length));
      });
    codes.length = 0;
    this.#totals.encodings.add(encoding);
    const levels = { definition_level_encoding: 'RLE', repetition_level_encoding: 'RLE' } as const;
    this.#compress(page.take(), this.#pages, {
      type: 'DATA_PAGE',
      data_page_header: { num_values: rows, encoding, ...levels },
    });
  }

  #compress(
    bytes: Buffer,
    to: Bytes,
    header: Omit<Parameters<typeof writePageHeader>[1], `${string}_size`>,
  ): void {
    const [compressed, writer] = [COMPRESSORS[this.#compression].compress(bytes), new ByteWriter(64)];
    writePageHeader(writer, {
      ...header,
      uncompressed_page_size: bytes.length,
      compressed_page_size: compressed.length,
    });
    to.append(new Uint8Array(writer.getBuffer()));
    to.append(compressed);
    this.#totals.bytes += writer.offset + bytes.length;
  }
}
