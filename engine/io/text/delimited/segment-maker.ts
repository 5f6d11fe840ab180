import type { Schema } from '../../../../config/schema.ts';
import { type Column, ColumnList, newColumn } from '../../../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../../../partitions/batch/cells.ts';
import { columnFormatter, type ColumnFormatter } from '../../../../partitions/batch/column-text.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import type { Address } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BLANK, CANONICAL } from '../../../../partitions/kernels/layout.ts';
import type { DelimitedFile } from './blocks.ts';
import { dialectInHeap } from './dialect.ts';
import type { RecordScanner } from './scanner.ts';
import { isDelimitedAlike, isFramedAlike, type TextSegment } from './segments.ts';

/** Gives a segment's column: the records' own bytes where those are what the writer would write, or else new ones. */
export class SegmentMaker {
  readonly carrier: number;
  readonly #schema: Schema;
  readonly #segment: TextSegment;
  readonly #columns: Column[];
  readonly #spelt: number[];
  readonly #holds: string[];
  readonly #formatters: ColumnFormatter[];
  readonly #dialect: Address;
  readonly #list: ColumnList;
  readonly #out = newColumn();
  #file?: DelimitedFile;
  #isFileAlike = false;

  /** The three lists are those of a FieldCutter, which cuts every column that is not plain text. */
  constructor(schema: Schema, segment: TextSegment, columns: Column[], spelt: number[], holds: string[]) {
    const { dialect, formats, marks } = segment.spelling;
    this.carrier = segment.carrier;
    this.#schema = schema;
    this.#segment = segment;
    this.#columns = columns;
    this.#spelt = spelt;
    this.#holds = holds;
    this.#formatters = segment.columns.map((index, at) => columnFormatter(schema[index].type, formats[at]));
    this.#dialect = dialectInHeap(dialect, segment.columns.length);
    this.#list = new ColumnList([...segment.columns.keys()], marks);
  }

  make(scanner: RecordScanner, file: DelimitedFile, records: Address, count: number, arena: Arena): Column {
    const { columns } = this.#segment;
    if (columns.length > 1 && this.#isAlike(file) && this.#copy(scanner, file, records, count, arena))
      return this.#out;
    const texts = columns.map((index, at) => {
      const column = this.#columns[index];
      if (!this.#holds[index]) scanner.cut(records, count, file.fields[index], column);
      return this.#holds[index] === 'values' ? this.#formatters[at](column, count, arena) : column;
    });
    // One column alone keeps its nulls, and the writer quotes it.
    if (texts.length === 1) return texts[0];
    const list = this.#list.addressFor(texts);
    arena.fill(count, (row, out, limit) =>
      kernels.emitRecords(list, row, count, this.#dialect, this.#out, out, limit),
    );
    return this.#out;
  }

  /** Returns false if the fields must be written one by one. */
  #copy(
    scanner: RecordScanner,
    { dialect, fields }: DelimitedFile,
    records: Address,
    count: number,
    arena: Arena,
  ): boolean {
    const { columns, spelling } = this.#segment;
    if (scanner.goodCount < scanner.records) return false;
    scanner.span(records, count, fields[columns[0]], fields[columns.at(-1)!], this.#out);
    if (isDelimitedAlike(dialect, spelling) && scanner.isAsWritten()) return true;
    const room = arena.reserve(endAt(this.#out, count - 1) - startAt(this.#out, 0));
    const end = kernels.changeDelimiter(
      this.#out,
      count,
      dialect.delimiter.charCodeAt(0),
      this.#dialect,
      room,
    );
    arena.next = end || room;
    return end !== 0;
  }

  #isAlike(file: DelimitedFile): boolean {
    const { columns, spelling } = this.#segment;
    if (file !== this.#file) {
      const { dialect, fields } = (this.#file = file);
      this.#isFileAlike = columns.every(
        (index, at) =>
          fields[index] === fields[columns[0]] + at &&
          isFramedAlike(this.#schema[index], dialect, fields[index], spelling, at),
      );
    }
    const isCanonical = (index: number, at: number): boolean =>
      this.#schema[index].type.kind === 'text' ||
      this.#spelt[index] >= (spelling.formats[at].nulls ? CANONICAL : BLANK);
    return this.#isFileAlike && columns.every(isCanonical);
  }
}
