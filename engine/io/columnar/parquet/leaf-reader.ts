import type { SchemaElement } from 'hyparquet';
import { type DataType, holdsBytes, TIMESTAMP } from '../../../../config/data-type.ts';
import { runError } from '../../../../config/diagnostics.ts';
import { type Column, newRowList } from '../../../../partitions/batch/batch.ts';
import { isNullAt, numberAt, setNull, setNumber, startAt } from '../../../../partitions/batch/cells.ts';
import type { Refuse } from '../../../../partitions/batch/column-text.ts';
import { type Encoding, unpackNumbers } from '../../../../partitions/dataset/encoding.ts';
import type { OpenFile } from '../../../../partitions/disk/disk.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import { type Address, allocate, heapView, i32, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { FLAGS_AT, RUNS_BYTES, WIDE_BYTES } from '../../../../partitions/kernels/layout.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import type { BadValue } from '../../../../partitions/values/bad-value.ts';
import { timestampFrom } from '../../../../partitions/values/calendar.ts';
import { multiply } from '../../../../partitions/values/exact.ts';
import { cellChecker, outOfRange, tooFine } from '../cell-checks.ts';
import type { ColumnReader } from '../columnar.ts';
import { type ChunkPlace, type Page, Pages } from './pages.ts';
import { type LeafType, leafTypeOf, storedWidthOf } from './types.ts';
import { type Decode, need, ValueDecoder } from './values.ts';

const JULIAN_DAY_OF_1970 = 2_440_588;
/** A batch has fewer rows where they may be long. */
const BATCH_BYTES = 8 * 1024 * 1024;

/** The greatest level of repetition and of definition that a column's values have. */
export type Depth = [repetition: number, definition: number];

/** Reads a column that has no others inside it. In a nested one, a "row" is an entry of its levels. */
export class LeafReader implements ColumnReader {
  readonly type: DataType;
  readonly json: LeafType['json'];
  /** Lists of the last rows' levels of repetition and of definition, for a nested column. */
  readonly levels = [newRowList(), newRowList()];
  readonly #conversion: LeafType['conversion'];
  /** Unset for bytes. */
  readonly #encoding?: Encoding;
  readonly #depth: Depth;
  readonly #isNested: boolean;
  readonly #pages: Pages;
  readonly #regions = { data: new Region(), dictionary: new Region() };
  readonly #levelRuns = [allocate(RUNS_BYTES), allocate(RUNS_BYTES)];
  readonly #values: ValueDecoder;
  readonly #check: ReturnType<typeof cellChecker>;
  #decode?: Decode;
  #leftInPage = 0;

  /** Only a column that is not nested has a `wanted` type. */
  constructor(file: OpenFile, chunk: ChunkPlace, element: SchemaElement, depth: Depth, wanted?: DataType) {
    ({ type: this.type, json: this.json, conversion: this.#conversion } = leafTypeOf(element, wanted));
    const [{ kind, name }, width] = [this.type, storedWidthOf(element)];
    const isBytes =
      holdsBytes(this.type) || this.#conversion === 'big-endian' || this.#conversion === 'INT96';
    if (!isBytes)
      this.#encoding = {
        kind: kind === 'float' ? kind : name.startsWith('uint') ? 'unsigned' : 'signed',
        width,
      };
    const stored =
      this.json === 'boolean' ? this.json : !isBytes ? 'number' : kind === 'text' ? kind : 'bytes';
    this.#depth = depth;
    this.#isNested = wanted === undefined;
    this.#pages = new Pages(file, chunk);
    this.#values = new ValueDecoder(width, stored);
    this.#check = cellChecker(this.type);
  }

  ready(most: number): number {
    while (this.#leftInPage === 0) {
      const page = this.#pages.next(this.#regions);
      if (page.isDictionary) this.#values.takeDictionary(page);
      else if (page.count > 0) {
        this.#decode = this.#values.open(page, this.#openLevels(page));
        this.#leftInPage = page.count;
      }
    }
    return Math.min(most, this.#leftInPage, Math.ceil(BATCH_BYTES / this.#values.longest));
  }

  read(count: number, column: Column, arena: Arena, refuse: Refuse): void {
    const present = this.#readLevels(count);
    const values = present > 0 && this.#decode!(present, column, arena);
    u8.fill(0, column + FLAGS_AT, column + FLAGS_AT + count);
    if (values) unpackNumbers(this.#encoding!, values, present, column, arena);
    if (present < count) kernels.spreadCells(column, present, this.levels[1], this.#depth[1], count);
    this.#convert(column, count, arena, (row, bad) => (setNull(column, row), refuse(row, bad)));
    this.#check(column, count, refuse, this.#values.isText);
    this.#leftInPage -= count;
  }

  /** Returns where the page's values start. */
  #openLevels({ start: at, end, levelBytes, levelEncodings }: Page): Address {
    this.#depth.forEach((most, kind) => {
      if (!levelBytes && most === 0) return;
      if (levelEncodings && levelEncodings[kind] !== 'RLE')
        throw runError(`a column's levels have the encoding ${levelEncodings[kind]}, which restage lacks`);
      const start = levelBytes ? at : at + 4;
      at = start + (levelBytes?.[kind] ?? heapView.getUint32(at, true));
      need(at >= start && at <= end, 'levels');
      kernels.openRuns(this.#levelRuns[kind], start, at, 32 - Math.clz32(most));
    });
    return at;
  }

  /** Returns how many of the rows have a value. */
  #readLevels(count: number): number {
    const defined = this.#depth[1];
    if (!this.#isNested && (defined === 0 || kernels.skipRun(this.#levelRuns[1], count, defined)))
      return count;
    this.#depth.forEach((most, kind) => {
      const list = this.levels[kind];
      if (most > 0) need(kernels.readRuns(this.#levelRuns[kind], count, most + 1, list), 'levels');
      else i32.fill(0, list >> 2, (list >> 2) + count);
    });
    return kernels.countWord(this.levels[1], count, defined);
  }

  #convert(column: Column, count: number, arena: Arena, refuse: Refuse): void {
    /** A kernel goes on until it meets a bad value. */
    const refuseStops = (from: (row: number) => number, bad: BadValue): void => {
      for (let row = from(0); row < count; row = from(row + 1)) refuse(row, bad);
    };
    if (this.#conversion === 'NANOS')
      refuseStops((row) => kernels.takeThousandths(column, row, count), tooFine(this.type));
    else if (this.#conversion === 'big-endian') {
      const spare = arena.take(WIDE_BYTES * count);
      refuseStops((row) => kernels.readBigEndian(column, row, count, spare), outOfRange(this.type));
    } else
      for (let row = 0; this.#conversion && row < count; row++) {
        if (isNullAt(column, row)) continue;
        if (this.#conversion === 'MILLIS')
          setNumber(column, row, multiply(numberAt(column, row), 1000), arena);
        else readInt96(column, row, arena, refuse);
      }
  }
}

/** The nanoseconds of the day, and then the day. */
function readInt96(column: Column, row: number, arena: Arena, refuse: Refuse): void {
  const at = startAt(column, row);
  const nanoseconds = heapView.getUint32(at, true) + heapView.getInt32(at + 4, true) * 2 ** 32;
  if (nanoseconds % 1000 !== 0) return refuse(row, tooFine(TIMESTAMP));
  setNumber(
    column,
    row,
    timestampFrom(heapView.getInt32(at + 8, true) - JULIAN_DAY_OF_1970, nanoseconds / 1000),
    arena,
  );
}
