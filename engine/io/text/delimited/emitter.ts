import { STRING } from '../../../../config/data-type.ts';
import { runError, showValue } from '../../../../config/diagnostics.ts';
import { type Batch, type Column, ColumnList, originOf } from '../../../../partitions/batch/batch.ts';
import { cellText, endAt, isNullAt, startAt } from '../../../../partitions/batch/cells.ts';
import { i32, sharedInScope } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { RESULT_COUNT, RESULT_END, VERBATIM } from '../../../../partitions/kernels/layout.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import { encoded, Recoder, UTF8 } from '../../files/encoding.ts';
import type { TakeBytes } from '../../files/lines.ts';
import { type Dialect, dialectInHeap, terminatorOf } from './dialect.ts';

export const BUFFER_BYTES = 256 * 1024;
const NEEDS_QUOTES = 'cannot be written without quotes';

/** Writes batches of text columns as delimited records, and hands on the bytes a block at a time. */
export class RecordEmitter {
  readonly #names: string[];
  readonly #encoding: string;
  readonly #dialect: number;
  readonly #list: ColumnList;
  readonly #recoder?: Recoder;
  readonly #take: TakeBytes;
  readonly #buffer: Region;
  /** Set where the last field is written as it is, and may hold anything but this byte. */
  readonly #terminator?: number;
  #buffered = 0;

  /** A column's mark may be ALWAYS_QUOTED or VERBATIM. */
  constructor(
    dialect: Dialect,
    names: string[],
    take: TakeBytes,
    marks: number[] = [],
    bufferBytes = BUFFER_BYTES,
  ) {
    this.#buffer = new Region(bufferBytes);
    this.#names = names;
    this.#encoding = dialect.encoding;
    this.#dialect = dialectInHeap(dialect, names.length);
    if (dialect.lastTakesRest && dialect.quote === '') this.#terminator = terminatorOf(dialect);
    const verbatim = this.#terminator === undefined ? -1 : names.length - 1;
    this.#list = new ColumnList(
      [...names.keys()],
      names.map((_, index) => (index === verbatim ? VERBATIM : (marks[index] ?? 0))),
    );
    this.#take = take;
    if (dialect.encoding !== UTF8)
      this.#recoder = sharedInScope(`encoder of ${dialect.encoding}`, () => new Recoder(dialect.encoding));
  }

  push(batch: Batch): void {
    if (this.#terminator !== undefined) this.#refuseLineEnds(batch, this.#terminator);
    const buffer = this.#buffer;
    const columns = this.#list.addressFor(batch.columns);
    for (let row = 0; row < batch.count;) {
      const start = buffer.address + this.#buffered;
      row = kernels.emitRecords(
        columns,
        row,
        batch.count,
        this.#dialect,
        0,
        start,
        buffer.address + buffer.capacity,
      );
      this.#buffered = i32[RESULT_END] - buffer.address;
      if (i32[RESULT_COUNT] >= 0) {
        throw this.#error(
          batch,
          row,
          i32[RESULT_COUNT],
          NEEDS_QUOTES,
          'Allow quotes, or use another delimiter.',
        );
      }
      if (this.#buffered === 0) buffer.reserve(2 * buffer.capacity);
      // A character that the encoding lacks must be found while its row is still at hand.
      else if (row < batch.count || this.#recoder) this.flush(batch);
    }
  }

  flush(batch?: Batch): void {
    const start = this.#buffer.address;
    const end = start + this.#buffered;
    this.#buffered = 0;
    if (start === end) return;
    if (!this.#recoder) this.#take(start, end);
    else if (this.#recoder.encode(start, end)) this.#take(this.#recoder.start, this.#recoder.end);
    else throw this.#unencodable(batch!);
  }

  #refuseLineEnds(batch: Batch, terminator: number): void {
    const field = this.#names.length - 1;
    const column = batch.columns[field];
    for (let row = 0; row < batch.count; row++) {
      const end = endAt(column, row);
      if (!isNullAt(column, row) && kernels.findByte(startAt(column, row), end, terminator) < end)
        throw this.#error(batch, row, field, NEEDS_QUOTES, 'Allow quotes, or use another lineEnd.');
    }
  }

  #unencodable(batch: Batch): Error {
    const fails = (column: Column, row: number): boolean =>
      !encoded(cellText(column, row, STRING) ?? '', this.#encoding);
    const reason = `cannot be written in ${this.#encoding}`;
    for (let row = 0; row < batch.count; row++) {
      const field = batch.columns.findIndex((column) => fails(column, row));
      if (field >= 0)
        return this.#error(
          batch,
          row,
          field,
          reason,
          'Choose one that has every character, such as encoding: UTF-8',
        );
    }
    return runError(`the delimiter or a marker ${reason}`);
  }

  #error(batch: Batch, row: number, field: number, reason: string, hint: string): Error {
    const value = showValue(cellText(batch.columns[field], row, STRING)!);
    return runError(`${this.#names[field]}: ${value} ${reason}`, { origins: [originOf(batch, row)], hint });
  }
}
