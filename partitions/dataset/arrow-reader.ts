import {
  ALL_ROWS,
  type Batch,
  type Codes,
  type Column,
  newBatch,
  newColumn,
  newRowList,
  ORDINAL,
  ORIGIN,
} from '../batch/batch.ts';
import { type Bounds, boundsAt } from '../batch/bounds.ts';
import { Arena } from '../kernels/arena.ts';
import { type Address, allocate, currentScope, f64, heapView, inScope, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BATCH_ROWS, BOUND_BYTES, CELL_BYTES, FLAGS_AT, PLACE_BYTES, WIDE_BYTES } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { type ArrowFile, type BufferNumbers, type ColumnPlace, LoadedBlock } from './arrow-file.ts';
import {
  type FileShape,
  FIRST_ROW_BYTES,
  hasImplicitOrdinals,
  type StoredColumn,
  storedColumns,
  summaryBytesOf,
} from './arrow-layout.ts';
import { type Encoding, encodingOf, unpackNumbers } from './encoding.ts';

/** What is added to the ordinals and the origins of a file's rows. */
export interface Bases {
  ordinalBase: number;
  originBase: number;
}

/** Some of a block's rows: `first` plus each entry of a list, which is ALL_ROWS where they are adjacent. */
interface Selection {
  first: number;
  rows: Address;
  count: number;
}

/** A dictionary as cells. The one after its entries is empty, and stands for null. */
interface LoadedDictionary extends Codes {
  cells: Address;
}

type FileColumn = StoredColumn &
  BufferNumbers & { encoding: Encoding; nthDictionary: number; loaded?: LoadedDictionary };

/** Reads the blocks of data files of one shape. It reads, and checks, only the columns that are wanted. */
export class ArrowReader {
  readonly #shape: FileShape;
  readonly #batchRows: number;
  readonly #stored: StoredColumn[];
  readonly #isWanted: (column: StoredColumn) => boolean;
  readonly #numbersRows: boolean;
  readonly #batch: Batch;
  readonly #scope = currentScope();
  readonly #region = new Region();
  readonly #arena = new Arena();
  readonly #gathered = allocate(WIDE_BYTES * BATCH_ROWS);
  readonly #numbers = newColumn();
  /** For each column that has had a dictionary. */
  readonly #rooms: { block: Region; cells: Region; codes: Address }[] = [];
  #path = '';
  #columns: FileColumn[] = [];
  #source?: ArrowFile;
  #block?: LoadedBlock;

  constructor(shape: FileShape, columns: readonly number[], batchRows: number, needsOrdinals = true) {
    const wanted = new Set(columns);
    this.#shape = shape;
    this.#batchRows = batchRows;
    this.#stored = storedColumns(shape);
    this.#isWanted = ({ role, index }) =>
      role === 'place' ? needsOrdinals || index === ORIGIN : wanted.has(index);
    this.#numbersRows = needsOrdinals && hasImplicitOrdinals(shape);
    this.#batch = newBatch(shape.schema.length, columns);
    u8.fill(0, this.#batch.places, this.#batch.places + batchRows * PLACE_BYTES);
  }

  /** Reads only a block's metadata, and gives its number of rows. The other methods then speak of that block. */
  seek(source: ArrowFile, block: number): number {
    if (source.file.path !== this.#path) this.#columns = this.#columnsOf(source);
    [this.#source, this.#path] = [source, source.file.path];
    this.#block = new LoadedBlock(source, 'block', block, this.#region);
    return this.#block.rows;
  }

  boundsOf(index: number): Bounds | undefined {
    const at = this.#summary + FIRST_ROW_BYTES + 2 * BOUND_BYTES * index;
    return this.#shape.format > 1 ? boundsAt(this.#shape.schema[index].type, at) : undefined;
  }

  /** `picked` lists, in order, the only rows to give. */
  *batches(bases: Bases, picked?: { rows: Address; count: number }): Generator<Batch> {
    const places = this.#block!.read(this.#columns);
    const total = picked?.count ?? this.#block!.rows;
    for (let done = 0; done < total; done += this.#batchRows) {
      const count = Math.min(this.#batchRows, total - done);
      const selection = picked
        ? { first: 0, rows: picked.rows + 4 * done, count }
        : { first: done, rows: ALL_ROWS, count };
      yield this.#unpack(places, selection, bases);
    }
  }

  get #summary(): Address {
    return this.#block!.checksums - summaryBytesOf(this.#shape);
  }

  #columnsOf({ footer }: ArrowFile): FileColumn[] {
    let [buffers, dictionaries] = [0, 0];
    const all = this.#stored.map((column, position) => {
      const encoding = encodingOf(column.type, footer.schema.fields[position].type);
      const nthDictionary = encoding.kind === 'dictionary' ? dictionaries++ : -1;
      const first = buffers;
      buffers += encoding.width ? 2 : 3;
      return { ...column, encoding, nthDictionary, position, first, last: buffers - 1 };
    });
    return all.filter(this.#isWanted);
  }

  #loadDictionary({ index, nthDictionary }: FileColumn): LoadedDictionary {
    const room = (this.#rooms[index] ??= inScope(this.#scope, () => ({
      block: new Region(),
      cells: new Region(),
      codes: newRowList(),
    })));
    const block = new LoadedBlock(this.#source!, 'dictionary', nthDictionary, room.block);
    const [{ offsets, values }] = block.read([{ position: 0, first: 0, last: 2 }]);
    const cells = room.cells.reserve(CELL_BYTES * (block.rows + 1));
    kernels.unpackText(offsets, values, block.rows, cells);
    f64[(cells >> 3) + block.rows] = 0;
    return { dictionary: { size: block.rows + 1 }, cells, codes: room.codes };
  }

  #unpack(places: ColumnPlace[], selection: Selection, { ordinalBase, originBase }: Bases): Batch {
    const [{ first, rows, count }, batch, numbers] = [selection, this.#batch, this.#numbers];
    const coded = new Map<Column, Codes>();
    this.#arena.reset();
    this.#columns.forEach((column, at) => {
      const { role, index, encoding } = column;
      const out = batch.columns[index];
      if (role === 'values') {
        this.#unpackValues(column, places[at], selection, out);
        // A mask may differ between rows of one code.
        if (column.loaded && !this.#shape.masked.includes(index)) coded.set(out, column.loaded);
        return;
      }
      const values = this.#valuesOf(places[at], encoding, selection);
      if (role === 'mask') return markMasks(values, count, out);
      unpackNumbers(encoding, values, count, numbers, this.#arena);
      const base = index === ORDINAL ? ordinalBase : index === ORIGIN ? originBase : 0;
      kernels.unpackPlaces(numbers, count, base, batch.places + 8 * index);
    });
    if (this.#numbersRows) {
      const base = ordinalBase + heapView.getFloat64(this.#summary, true) + first;
      kernels.unpackIntegers(rows, 4, true, count, numbers, 0);
      kernels.unpackPlaces(numbers, count, base, batch.places + 8 * ORDINAL);
    }
    return { count, columns: batch.columns, places: batch.places, coded };
  }

  #unpackValues(column: FileColumn, place: ColumnPlace, selection: Selection, out: Column): void {
    const [{ encoding }, { first, rows, count }] = [column, selection];
    if (place.hasNulls) kernels.unpackValidity(place.start, first, rows, count, out);
    else u8.fill(0, out + FLAGS_AT, out + FLAGS_AT + count);
    if (encoding.kind === 'bytes') {
      if (rows === ALL_ROWS) return kernels.unpackText(place.offsets + 4 * first, place.values, count, out);
      return kernels.unpackSomeText(place.offsets, place.values, rows, count, out);
    }
    const values = this.#valuesOf(place, encoding, selection);
    if (encoding.kind !== 'dictionary') return unpackNumbers(encoding, values, count, out, this.#arena);
    const { dictionary, cells, codes } = (column.loaded ??= this.#loadDictionary(column));
    kernels.unpackCodes(values, encoding.width, count, codes);
    if (place.hasNulls) kernels.codeNulls(out, count, dictionary.size - 1, codes);
    kernels.decodeCells(cells, codes, count, out);
  }

  /** The selected values of a fixed width, end to end. */
  #valuesOf({ values }: ColumnPlace, { width }: Encoding, { first, rows, count }: Selection): Address {
    if (rows === ALL_ROWS) return values + width * first;
    kernels.gatherValues(values, width, rows, count, this.#gathered);
    return this.#gathered;
  }
}

function markMasks(masks: Address, count: number, column: Column): void {
  for (let row = 0; row < count; row++) u8[column + FLAGS_AT + row] |= u8[masks + row];
}
