// Finds the fields of one record.
import type { Column } from '../../../../partitions/batch/batch.ts';
import { setNull, setSpan } from '../../../../partitions/batch/cells.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import { heapBuffer, u8 } from '../../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { isAt } from './field-bytes.ts';
import type { FieldLayout } from './layout.ts';

/** The record goes on past the bytes that were given. */
export const TOO_SHORT = new BadValue('the record ends before this field does', 'Widths count bytes.');

/** In a multi-byte code page a delimiter's byte may end a character, so a lead byte takes the next along. */
function find(at: number, end: number, bytes: string, { space, hasTrailBytes }: FieldLayout): number {
  while (at < end && !isAt(at, end, bytes))
    at += hasTrailBytes && u8[at] > 128 && u8[at + 1] >= 0x30 ? 2 : space.length;
  return at < end ? at : -1;
}

export class RecordCutter {
  /** Where the last record's fields ended; or the field that was at fault. */
  end = 0;
  field = 0;
  readonly #fields: FieldLayout[];
  readonly #columns: Column[];
  readonly #arena: Arena;
  #at = 0;

  constructor(fields: FieldLayout[], columns: Column[], arena: Arena) {
    this.#fields = fields;
    this.#columns = columns;
    this.#arena = arena;
  }

  /** Points one row of the columns at the fields' bytes. */
  cut(start: number, end: number, row: number): BadValue | undefined {
    this.#at = this.end = start;
    for (this.field = 0; this.field < this.#fields.length; this.field++) {
      const field = this.#fields[this.field];
      this.#at = (field.position === undefined ? this.#at : start + field.position) + field.skip;
      const bad = this.#cutField(field, this.#columns[this.field], row, end);
      if (bad) return bad;
      if (this.#at > this.end) this.end = this.#at;
    }
    return undefined;
  }

  #cutField(field: FieldLayout, column: Column, row: number, end: number): BadValue | undefined {
    const { prefix, delimiter, quote, maxWidth, endsAtSpaces } = field;
    let start = this.#at;
    let width = field.width;
    if (start + prefix > end) return TOO_SHORT;
    if (prefix > 0)
      width = field.isLittleEndian
        ? heapBuffer.readUIntLE(start, prefix)
        : heapBuffer.readUIntBE(start, prefix);
    start += prefix;
    if (prefix > 0 && width === field.nullLength) {
      setNull(column, row);
      return (this.#at = start + field.actualLength) > end ? TOO_SHORT : undefined;
    }
    if (prefix > 0 && field.form !== 'text' && field.form !== 'bytes' && width !== field.width)
      return new BadValue(`its length is ${width}, not ${field.width}`);
    while (endsAtSpaces && width === undefined && start < end && (u8[start] === 32 || u8[start] === 9))
      start++;

    let stop: number;
    if (width === undefined && quote !== '' && isAt(start, end, quote))
      stop = this.#cutQuoted(field, column, row, start, end);
    else {
      stop =
        width !== undefined ? start + width : delimiter === '' ? end : find(start, end, delimiter, field);
      const tab = endsAtSpaces && width === undefined ? find(start, stop < 0 ? end : stop, '\t', field) : -1;
      if (tab >= 0) stop = tab;
      setSpan(column, row, start, stop);
    }
    if (stop < 0 || stop + delimiter.length > end) return TOO_SHORT;
    if (!endsAtSpaces && !isAt(stop, end, delimiter)) return new BadValue('its delimiter does not follow it');
    this.#at = stop + delimiter.length;
    while (endsAtSpaces && this.#at < end && (u8[this.#at] === 32 || u8[this.#at] === 9)) this.#at++;
    return maxWidth !== undefined && stop - start > maxWidth + 2 * quote.length * +isAt(start, end, quote)
      ? new BadValue(`it has more than its max_width of ${maxWidth} bytes`)
      : undefined;
  }

  /** Returns the address after the closing quote, or -1. */
  #cutQuoted(field: FieldLayout, column: Column, row: number, start: number, end: number): number {
    const { quote } = field;
    let close = find(start + quote.length, end, quote, field);
    while (close >= 0 && isAt(close + quote.length, end, quote))
      close = find(close + 2 * quote.length, end, quote, field);
    if (close < 0) return close;
    const text = heapBuffer.toString('latin1', start + quote.length, close).replaceAll(quote + quote, quote);
    const copy = this.#arena.take(text.length);
    setSpan(column, row, copy, copy + heapBuffer.write(text, copy, 'latin1'));
    return close + quote.length;
  }
}
