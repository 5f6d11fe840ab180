import type { Schema } from '../../../../config/schema.ts';
import { type Column, ColumnList, newColumn } from '../../../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../../../partitions/batch/cells.ts';
import { columnFormatter, type ColumnFormatter } from '../../../../partitions/batch/column-text.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import { type Address, allocateWords, i32 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { CANONICAL, IRREGULAR, UNMARKED } from '../../../../partitions/kernels/layout.ts';
import type { DelimitedFile } from './blocks.ts';
import { dialectInHeap } from './dialect.ts';
import type { FieldReader } from './field-reader.ts';
import type { RecordScanner } from './scanner.ts';
import { isDelimitedAlike, isFramedAlike, type TextSegment } from './segments.ts';

/** A column of plain text that nothing else reads has no reader, and is cut only if the segment must be written anew. */
interface Member {
  reader?: FieldReader;
  column: Column;
  format: ColumnFormatter;
  /** The least grade with which its text can stay as it is. */
  leastGrade: number;
}

/** Gives a segment's column: the records' own bytes where those are what the writer would write, or else new ones. */
export class SegmentMaker {
  readonly carrier: number;
  readonly #schema: Schema;
  readonly #segment: TextSegment;
  readonly #members: Member[];
  readonly #dialect: Address;
  readonly #marks: Address;
  readonly #list: ColumnList;
  readonly #out = newColumn();
  #file?: DelimitedFile;
  #isFileAlike = false;

  constructor(schema: Schema, segment: TextSegment, readers: Map<number, FieldReader>) {
    const { dialect, formats, marks } = segment.spelling;
    this.carrier = segment.carrier;
    this.#schema = schema;
    this.#segment = segment;
    this.#members = segment.columns.map((index, at) => ({
      reader: readers.get(index),
      column: readers.get(index)?.column ?? newColumn(),
      format: columnFormatter(schema[index].type, formats[at]),
      leastGrade: schema[index].type.kind === 'text' ? IRREGULAR : formats[at].nulls ? CANONICAL : UNMARKED,
    }));
    this.#dialect = dialectInHeap(dialect, segment.columns.length);
    this.#marks = allocateWords(marks);
    this.#list = new ColumnList([...segment.columns.keys()], marks);
  }

  make(scanner: RecordScanner, file: DelimitedFile, records: Address, count: number, arena: Arena): Column {
    const { columns } = this.#segment;
    if (columns.length > 1 && scanner.goodCount === scanner.records && this.#isAlike(file))
      return this.#copy(scanner, file, records, count, arena);
    const texts = this.#members.map(({ reader, column, format }, at) => {
      if (!reader) scanner.cut(records, count, file.fields[columns[at]], column);
      return reader?.hasValues ? format(column, count, arena) : column;
    });
    // One column alone keeps its nulls, and the writer quotes it.
    if (texts.length === 1) return texts[0];
    const list = this.#list.addressFor(texts);
    arena.fill(count, (row, out, limit) =>
      kernels.emitRecords(list, row, count, this.#dialect, this.#out, out, limit),
    );
    return this.#out;
  }

  /** Changes as little of the records' bytes as it can. */
  #copy(
    scanner: RecordScanner,
    { dialect, fields }: DelimitedFile,
    records: Address,
    count: number,
    arena: Arena,
  ): Column {
    const [{ columns, spelling }, out] = [this.#segment, this.#out];
    const [first, last] = [fields[columns[0]], fields[columns.at(-1)!]];
    scanner.span(records, count, first, last, out);
    if (isDelimitedAlike(dialect, spelling) && scanner.isAsWritten()) return out;
    const room = arena.reserve(2 * (endAt(out, count - 1) - startAt(out, 0) + 1) + count * columns.length);
    let end = kernels.changeDelimiter(out, count, dialect.delimiter.charCodeAt(0), this.#dialect, room);
    if (end === 0) {
      const [record, { dialectAddress, index }] = [i32[records >> 2], scanner];
      scanner.span(records, count, first, last, out);
      end = kernels.changeQuotes(
        out,
        record,
        count,
        first,
        dialectAddress,
        index,
        this.#marks,
        this.#dialect,
        room,
      );
    }
    arena.next = end;
    return out;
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
    return (
      this.#isFileAlike &&
      this.#members.every(({ reader, leastGrade }) => !reader || reader.grade >= leastGrade)
    );
  }
}
