// Writes one task's rows of one partition. Rows that outgrow a file's encodings start another file, with wider ones.
import { allColumns } from '../../config/schema.ts';
import { type Batch, EMPTIES } from '../batch/batch.ts';
import { inBatches, RowPacker, type RowShape, RowStore, RowUnpacker } from '../exchange/packed-rows.ts';
import { PAGE_ROWS } from '../exchange/digests.ts';
import { inScope, lendScope } from '../kernels/heap.ts';
import { DIGEST_BYTES } from '../kernels/layout.ts';
import { type FileShape, type StoredColumn, storedColumns } from './arrow-layout.ts';
import { ArrowWriter, type WriteAt, type WrittenFile } from './arrow-writer.ts';
import { type Encoding, plainEncoding } from './encoding.ts';
import { chooseEncodings, CODE_WIDTHS, codesIn, encodingsFor } from './encoding-choice.ts';

const MiB = 1024 * 1024;
const BLOCK_BYTES = MiB;
const [SAMPLE_ROWS, SAMPLE_BYTES] = [16 * 1024, 4 * MiB];
/** A reader holds a file's dictionaries whole. */
const DICTIONARY_BYTES = 24 * MiB;
/** After so many files, the encodings are ones that any rows fit. */
const NARROW_FILES_MAX = 3;

export interface PartitionSettings {
  shape: FileShape;
  owner: string;
  /** What it may keep in memory. */
  shareBytes: number;
  /** Roughly how large all its rows will be. */
  expectedBytes: number;
  create(nth: number): { path: string; write: WriteAt };
}

export class PartitionWriter {
  readonly #settings: PartitionSettings;
  readonly #columns: StoredColumn[];
  readonly #rowShape: RowShape;
  readonly #packer: RowPacker;
  readonly #sample = new RowStore();
  readonly #dictionaryBytes: number;
  readonly #files: WrittenFile[] = [];
  #open?: { writer: ArrowWriter; encodings: Encoding[] };
  #floors?: Encoding[];

  constructor(settings: PartitionSettings) {
    const { schema } = settings.shape;
    this.#settings = settings;
    this.#columns = storedColumns(settings.shape);
    this.#rowShape = { schema, columns: allColumns(schema) };
    this.#packer = new RowPacker(this.#rowShape);
    this.#dictionaryBytes = Math.min(DICTIONARY_BYTES, settings.shareBytes / 2);
  }

  push(batch: Batch): void {
    if (this.#open && !this.#isFull() && this.#open.writer.push(batch)) return;
    this.#closeFile();
    this.#sample.pack(this.#packer, batch, EMPTIES);
    const { count, bytes } = this.#sample;
    if (count >= SAMPLE_ROWS || bytes >= Math.min(SAMPLE_BYTES, this.#settings.shareBytes / 4))
      this.#openFile(Math.ceil((count * this.#settings.expectedBytes) / bytes) || count);
  }

  finish(): WrittenFile[] {
    if (this.#sample.count > 0) this.#openFile();
    this.#closeFile();
    return this.#files;
  }

  #isFull(): boolean {
    const { dictionaries } = this.#open!.writer;
    return dictionaries.reduce((sum, own) => sum + (own?.bytes ?? 0), 0) > this.#dictionaryBytes;
  }

  #openFile(expectedRows?: number): void {
    const { shape, owner, shareBytes, create } = this.#settings;
    const blockBytes = Math.min(BLOCK_BYTES, shareBytes / 4);
    const digestPageRows = Math.min(PAGE_ROWS, shareBytes / 4 / DIGEST_BYTES);
    lendScope((scope) => {
      const batches: Batch[] = [];
      inBatches(this.#sample.addresses.address, this.#sample.count, (rows, count) =>
        batches.push(inScope(scope, () => new RowUnpacker(this.#rowShape)).unpack(rows, count)),
      );
      const [dictionaryBytes, floors] = [this.#dictionaryBytes, this.#floors];
      const encodings = chooseEncodings(this.#columns, { batches, expectedRows, dictionaryBytes, floors });
      const { path, write } = create(this.#files.length);
      const writer = new ArrowWriter(path, write, { shape, owner, blockBytes, digestPageRows }, encodings);
      if (!batches.every((batch) => writer.push(batch))) throw new Error('rows do not fit their encodings');
      this.#open = { writer, encodings };
    });
    this.#sample.arena.release();
    this.#sample.clear();
  }

  #closeFile(): void {
    if (!this.#open) return;
    const [{ writer, encodings }, isFull] = [this.#open, this.#isFull()];
    const { dictionaries } = writer;
    const evenShare = this.#dictionaryBytes / dictionaries.filter(Boolean).length;
    const isLast = this.#files.push(writer.finish()) >= NARROW_FILES_MAX;
    this.#floors = this.#columns.map((column, at) => {
      const dictionary = dictionaries[at];
      if (!dictionary) return isLast ? encodingsFor(column).at(-1)! : encodings[at];
      if (isFull && (isLast || dictionary.bytes > evenShare / 2)) return plainEncoding(column.type);
      const fitting = CODE_WIDTHS.find((width) => !isLast && codesIn(width) >= dictionary.size) ?? 4;
      return { kind: 'dictionary', width: Math.max(fitting, encodings[at].width) };
    });
    this.#open = undefined;
  }
}
