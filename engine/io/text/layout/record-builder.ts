import { holdsBytes, isNumeric } from '../../../../config/data-type.ts';
import { runError } from '../../../../config/diagnostics.ts';
import { type Batch, type Column, originOf } from '../../../../partitions/batch/batch.ts';
import { endAt, isNullAt, startAt } from '../../../../partitions/batch/cells.ts';
import type { Refuse } from '../../../../partitions/batch/column-text.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { heapBuffer, sharedInScope, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import type { TakeBytes } from '../../files/lines.ts';
import { BUFFER_BYTES } from '../delimited/emitter.ts';
import { fieldEncoder, type FieldEncoder, isAt } from './field-codec.ts';
import type { FieldLayout, Layout } from './layout.ts';

function put(bytes: string, at: number): number {
  for (let index = 0; index < bytes.length; index++) u8[at++] = bytes.charCodeAt(index);
  return at;
}

function fill(pad: string, at: number, end: number): number {
  for (let index = 0; at < end; index++) u8[at++] = pad.charCodeAt(index % pad.length);
  return end;
}

function copy(start: number, end: number, at: number): number {
  if (end - start > 32) u8.copyWithin(at, start, end);
  else for (let index = 0; index < end - start; index++) u8[at + index] = u8[start + index];
  return at + end - start;
}

/** Writes batches, with a column for each field, as laid-out records. */
export class RecordBuilder {
  readonly #layout: Layout;
  readonly #fields: FieldLayout[];
  readonly #encoders: FieldEncoder[];
  readonly #take: TakeBytes;
  readonly #arena = sharedInScope('laid-out values', () => new Arena());
  readonly #buffer: Region;
  /** All that a record may take beside its values. */
  readonly #overhead: number;
  #buffered = 0;

  constructor(layout: Layout, take: TakeBytes, bufferBytes = BUFFER_BYTES) {
    this.#buffer = new Region(bufferBytes);
    this.#layout = layout;
    this.#fields = layout.fields;
    this.#encoders = layout.fields.map(fieldEncoder);
    this.#take = take;
    const spare = ({
      position = 0,
      skip,
      width = 0,
      nulls = '',
      delimiter,
      actualLength,
    }: FieldLayout): number => position + skip + width + nulls.length + delimiter.length + actualLength + 16;
    this.#overhead = layout.fields.reduce(
      (bytes, field) => bytes + spare(field),
      (layout.length ?? 0) + layout.terminator.length,
    );
  }

  push(batch: Batch): void {
    const refuse =
      (field: number): Refuse =>
      (row, { reason, hint }) => {
        throw runError(`${this.#fields[field].name}: ${reason}`, { origins: [originOf(batch, row)], hint });
      };
    this.#arena.reset();
    const columns = this.#encoders.map((encode, field) =>
      encode(batch.columns[field], batch.count, this.#arena, refuse(field)),
    );
    for (let row = 0; row < batch.count; row++) {
      let bytes = this.#overhead;
      for (const column of columns) bytes += 2 * (endAt(column, row) - startAt(column, row));
      if (this.#buffered + bytes > this.#buffer.capacity) this.flush();
      const start = this.#buffer.reserve(bytes) + this.#buffered;
      this.#buffered += this.#record(columns, row, start, refuse) - start;
    }
  }

  flush(): void {
    if (this.#buffered > 0) this.#take(this.#buffer.address, this.#buffer.address + this.#buffered);
    this.#buffered = 0;
  }

  #record(columns: Column[], row: number, start: number, refuse: (field: number) => Refuse): number {
    const { length = 0, terminator, isLines } = this.#layout;
    let [at, end] = [start, start];
    for (let index = 0; index < columns.length; index++) {
      const field = this.#fields[index];
      at = (field.position === undefined ? at : start + field.position) + field.skip;
      if (at > end) fill(field.space, end, at);
      const after = writeField(field, columns[index], row, at);
      if (typeof after !== 'number') return refuse(index)(row, after) as never;
      if (
        isLines &&
        holdsBytes(field.type) &&
        kernels.findByte(at, after, terminator.charCodeAt(terminator.length - 1)) < after
      )
        refuse(index)(row, new BadValue('a line end cannot be written in this layout'));
      end = Math.max(end, (at = after));
    }
    if (length > 0 && end - start > length)
      refuse(columns.length - 1)(
        row,
        new BadValue(`the record has more than its record_length of ${length} bytes`),
      );
    return put(terminator, fill(this.#fields[0].space, end, Math.max(end, start + length)));
  }
}

function writePrefix({ prefix, isLittleEndian }: FieldLayout, size: number, at: number): number {
  if (prefix === 0) return at;
  return isLittleEndian ? heapBuffer.writeUIntLE(size, at, prefix) : heapBuffer.writeUIntBE(size, at, prefix);
}

function writeNull(field: FieldLayout, at: number): number | BadValue {
  const { nulls, nullLength, width, form, type, pad, space } = field;
  if (field.prefix > 0 && nullLength !== undefined)
    return fill('\0', (at = writePrefix(field, nullLength, at)), at + field.actualLength);
  if (nulls === undefined && form === 'machine' && !field.isDropped)
    return new BadValue('null has no binary form', 'Give the field a null_field.');
  const size = width ?? nulls?.length ?? 0;
  if ((nulls?.length ?? 0) > size) return new BadValue(`its null_field does not fit its ${size} bytes`);
  at = writePrefix(field, size, at);
  return put(field.delimiter, fill(holdsBytes(type) ? pad : space, put(nulls ?? '', at), at + size));
}

function writeField(field: FieldLayout, column: Column, row: number, at: number): number | BadValue {
  if (isNullAt(column, row)) return writeNull(field, at);
  const { width, prefix, delimiter, quote, pad, type } = field;
  let start = startAt(column, row);
  const end = endAt(column, row);
  const most = Math.min(
    width ?? Infinity,
    field.maxWidth ?? Infinity,
    prefix > 0 ? 256 ** prefix - 1 : Infinity,
  );
  if (end - start > most) return new BadValue(`its ${end - start} bytes do not fit a width of ${most}`);
  if (prefix > 0 && end - start === field.nullLength)
    return new BadValue(`its length, ${end - start}, is the one that stands for null`);
  if (width === undefined && prefix === 0) {
    const text = heapBuffer.toString('latin1', start, end);
    const needsQuotes =
      (quote !== '' && text.includes(quote)) ||
      (delimiter !== '' && text.includes(delimiter)) ||
      (field.endsAtSpaces && !/^[^\t]+$/.test(text));
    if (needsQuotes && quote === '')
      return new BadValue('it holds its delimiter, and the field has no quote');
    return put(
      delimiter,
      put(needsQuotes ? quote + text.replaceAll(quote, quote + quote) + quote : text, at),
    );
  }
  at = writePrefix(field, end - start, at);
  const stop = at + (prefix > 0 ? end - start : width!);
  if (!isNumeric(type)) return put(delimiter, fill(pad, copy(start, end, at), stop));
  // Zeros go between the sign and the digits.
  if (pad !== field.space && field.form === 'text' && isAt(start, end, field.minus))
    at = copy(start, (start += pad.length), at);
  return put(delimiter, copy(start, end, fill(pad, at, stop - (end - start))));
}
