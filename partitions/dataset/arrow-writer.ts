import { basename } from 'node:path';
import { FileBlock } from 'apache-arrow/ipc/metadata/file';
import type { Schema as ArrowSchema } from 'apache-arrow/schema';
import { holdsBytes, STRING } from '../../config/data-type.ts';
import type { Batch, Column } from '../batch/batch.ts';
import { numberBoundsAt } from '../batch/bounds.ts';
import { DictionaryCoder } from '../batch/dictionary.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { allocate, heapView, sharedInScope, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BOUND_BYTES } from '../kernels/layout.ts';
import {
  arrowSchema,
  blockSeed,
  CHECKSUM_BYTES,
  type FileShape,
  FIRST_ROW_BYTES,
  OWNER_KEY,
  type StoredColumn,
  storedColumns,
  summaryBytesOf,
} from './arrow-layout.ts';
import { BlockBounds } from './block-bounds.ts';
import type { ColumnSummary, DataFile, StoredDigests } from './descriptor.ts';
import { type Encoding, plainEncoding, showEncoding } from './encoding.ts';
import { capacityOf, codesIn } from './encoding-choice.ts';
import { type Block, fileHead, fileTail, RecordBatchBuilder } from './record-batch.ts';
import { StoredCells } from './stored-cells.ts';
import { RowDigester } from './stored-digests.ts';

export type WriteAt = (bytes: Uint8Array, position: number) => void;

export interface FileSettings {
  shape: FileShape;
  owner: string;
  blockBytes: number;
  digestPageRows: number;
}

export type WrittenFile = Omit<DataFile, 'partition'> & { columns: ColumnSummary[] };

interface OpenColumn extends StoredColumn {
  encoding: Encoding;
  capacity?: [number, number];
  bounds: BlockBounds;
  dictionary?: { coder: DictionaryCoder; texts: RecordBatchBuilder };
  bytes: number;
  plainBytes: number;
}

/** What a number takes in memory, and a text beside its bytes. */
const [NUMBER_BYTES, OFFSET_BYTES] = [8, 4];
/** Decoded, a block may be so many times as large. A batch of long texts from a dictionary would otherwise have no bound. */
const PLAIN_FACTOR = 4;
/** So many of a batch's texts stand for all in its size. */
const MEASURED_ROWS = 128;

/** Writes one data file: Arrow IPC, with checksums and bounds in the padding of each record batch's metadata. */
export class ArrowWriter {
  readonly #path: string;
  readonly #write: WriteAt;
  readonly #settings: FileSettings;
  readonly #columns: OpenColumn[];
  readonly #schema: ArrowSchema;
  readonly #builder: RecordBatchBuilder;
  readonly #cells = sharedInScope('stored cells', () => new StoredCells());
  readonly #digester?: RowDigester;
  readonly #head: Buffer;
  readonly #seedAt: (position: number) => bigint;
  readonly #blocks: FileBlock[] = [];
  readonly #digests: StoredDigests[] = [];
  #position = 0;
  #rows = 0;
  #plainBytesWritten = 0;

  constructor(path: string, write: WriteAt, settings: FileSettings, encodings: Encoding[]) {
    const { shape, owner } = settings;
    const columns = storedColumns(shape);
    const bounds = allocate(2 * BOUND_BYTES * columns.length);
    this.#path = path;
    this.#write = write;
    this.#settings = settings;
    this.#columns = columns.map((column, at) => ({
      ...column,
      encoding: encodings[at],
      bounds: new BlockBounds(column.type, bounds + 2 * BOUND_BYTES * at),
      bytes: 0,
      plainBytes: 0,
      capacity: holdsBytes(column.type) ? undefined : capacityOf(column, encodings[at]),
      dictionary:
        encodings[at].kind === 'dictionary'
          ? { coder: new DictionaryCoder(), texts: new RecordBatchBuilder([plainEncoding(STRING)]) }
          : undefined,
    }));
    const metadata = { [OWNER_KEY]: owner, 'restage.file': basename(path) };
    this.#schema = arrowSchema(columns, encodings, new Map(Object.entries(metadata)));
    this.#builder = new RecordBatchBuilder(encodings);
    this.#digester = shape.digestKey && new RowDigester(shape.schema, shape.digestKey);
    this.#head = fileHead(this.#schema);
    this.#seedAt = blockSeed(this.#head);
    this.#append(this.#head);
  }

  /** For each column that has a dictionary: its entries, and the memory that it takes. */
  get dictionaries(): ({ size: number; bytes: number } | undefined)[] {
    return this.#columns.map(
      ({ dictionary: own }) => own && { size: own.coder.size, bytes: own.coder.bytes + own.texts.bytes },
    );
  }

  /** Returns false, and takes no more rows, if the file's encodings cannot hold the batch. */
  push(batch: Batch): boolean {
    const cells = this.#columns.map((column) => this.#encode(column, batch));
    if (cells.includes(undefined)) return false;
    this.#builder.push(cells as Column[], batch.count);
    this.#digester?.add(batch);
    const bytes = Math.max(this.#builder.bytes, (this.#plainBytes - this.#plainBytesWritten) / PLAIN_FACTOR);
    if (bytes >= this.#settings.blockBytes) this.#writeBlock();
    if (this.#builder.rows === 0 && (this.#digester?.rows ?? 0) >= this.#settings.digestPageRows)
      this.#writeDigests();
    return true;
  }

  finish(): WrittenFile {
    this.#writeBlock();
    if (this.#digester?.rows) this.#writeDigests();
    const dictionaries = this.#columns.flatMap((column, id) =>
      column.dictionary ? this.#seal(column.dictionary.texts.take(2 * CHECKSUM_BYTES, id), [column]) : [],
    );
    const tail = fileTail(this.#schema, this.#blocks, dictionaries);
    this.#append(tail);
    return {
      path: this.#path,
      rows: this.#rows,
      blocks: this.#blocks.length,
      bytes: this.#position,
      headBytes: this.#head.length,
      tailBytes: tail.length,
      checksum: checksumOf(Buffer.concat([this.#head, tail])),
      digests: this.#digester && this.#digests,
      columns: this.#columns.map(({ name, type, encoding, bytes, plainBytes }) => ({
        name,
        encodings: [showEncoding(type, encoding)],
        bytes,
        plainBytes,
      })),
    };
  }

  get #plainBytes(): number {
    return this.#columns.reduce((sum, { plainBytes }) => sum + plainBytes, 0);
  }

  #encode(column: OpenColumn, batch: Batch): Column | undefined {
    const [{ encoding, bounds, capacity, dictionary }, { count }] = [column, batch];
    const cells = this.#cells.of(column, batch);
    bounds.widen(cells, count);
    if (capacity) {
      column.plainBytes += NUMBER_BYTES * count;
      const [least, greatest] = numberBoundsAt(bounds.address);
      const fits = least >= capacity[0] && greatest <= capacity[1];
      return fits && (this.#cells.areWhole || encoding.kind === 'float') ? cells : undefined;
    }
    const measured = Math.min(count, MEASURED_ROWS);
    column.plainBytes += Math.ceil(count * (OFFSET_BYTES + kernels.sizeOfText(cells, measured) / measured));
    if (!dictionary) return cells;
    const { coder, texts } = dictionary;
    const fits = (): boolean => coder.size <= codesIn(encoding.width);
    const codes = coder.code(cells, count, (added, entries) => fits() && texts.push([added], entries));
    return fits() ? this.#cells.ofCodes(column, batch, codes) : undefined;
  }

  #append(bytes: Uint8Array): void {
    this.#write(bytes, this.#position);
    this.#position += bytes.length;
  }

  #writeBlock(): void {
    const [{ rows }, summaryBytes] = [this.#builder, summaryBytesOf(this.#settings.shape)];
    if (rows === 0) return;
    const spare = summaryBytes + CHECKSUM_BYTES * (this.#columns.length + 1);
    const block = this.#builder.take(spare);
    const [summary, bounds] = [block.edges[0] - spare, this.#columns[0].bounds.address];
    heapView.setFloat64(summary, this.#rows, true);
    u8.copyWithin(summary + FIRST_ROW_BYTES, bounds, bounds + summaryBytes - FIRST_ROW_BYTES);
    for (const column of this.#columns) column.bounds.nextBlock();
    this.#rows += rows;
    this.#plainBytesWritten = this.#plainBytes;
    this.#blocks.push(this.#seal(block, this.#columns));
  }

  /** Gives a block its checksums, and writes it. */
  #seal({ start, edges }: Block, columns: OpenColumn[]): FileBlock {
    const [body, end, position] = [edges[0], edges.at(-1)!, this.#position];
    const seed = this.#seedAt(position);
    let checksumAt = body - CHECKSUM_BYTES * (columns.length + 1);
    columns.forEach((column, at) => {
      heapView.setBigInt64(checksumAt, kernels.hashBytes(edges[at], edges[at + 1], seed), true);
      checksumAt += CHECKSUM_BYTES;
      column.bytes += edges[at + 1] - edges[at];
    });
    heapView.setBigInt64(checksumAt, kernels.hashBytes(start, checksumAt, seed), true);
    this.#append(u8.subarray(start, end));
    return new FileBlock(body - start, end - body, position);
  }

  #writeDigests(): void {
    const [start, { rows }] = [this.#position, this.#digester!];
    this.#append(this.#digester!.takePage(this.#seedAt(start)));
    this.#digests.push({ start, rows, endBlock: this.#blocks.length });
  }
}
