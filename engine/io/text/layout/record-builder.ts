import { holdsBytes, isNumeric } from '../../../../config/data-type.ts';
import { runError } from '../../../../config/diagnostics.ts';
import { indexOfColumn } from '../../../../config/schema.ts';
import { type Batch, type Column, originOf } from '../../../../partitions/batch/batch.ts';
import { endAt, isNullAt, startAt } from '../../../../partitions/batch/cells.ts';
import type { Refuse } from '../../../../partitions/batch/column-text.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { heapBuffer, sharedInScope, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import type { TakeBytes } from '../../files/lines.ts';
import { encoded } from '../../files/encoding.ts';
import { BUFFER_BYTES } from '../delimited/emitter.ts';
import { isAt, mayBeBlank } from './field-bytes.ts';
import { fieldEncoder, type FieldEncoder } from './field-encoder.ts';
import { type FieldLayout, type Layout, lineMarkOf } from './layout.ts';
import { WORD_BYTES } from './size-words.ts';
import { hasTables, Walker } from './walker.ts';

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

/** Half a track of a 3390 disk, which is the usual size. */
const BLOCK_BYTES = 27_998;

/** What a copybook's record has where it has no column. */
function blankRecord({ shape, space, encoding }: Layout): Buffer | undefined {
  if (!shape) return undefined;
  const record = Buffer.alloc(shape.bytes, space, 'latin1');
  for (const { part, position, storage, text } of shape.constants)
    encoded(text, encoding)?.copy(record, shape.parts[part].home + position, 0, storage.bytes);
  return record;
}

const putSize = (start: number, end: number): number =>
  heapBuffer.writeUInt32BE((end - start) * 2 ** 16, start);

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
  readonly #blank?: Buffer;
  /** For each field: where it goes, if not after the one before; and whether spaces cannot stand for null in it. */
  readonly #homes: (number | undefined)[];
  readonly #needsValue: boolean[];
  readonly #walker?: Walker;
  #start = 0;
  #buffered = 0;
  /** Where the open block starts in the buffer. */
  #blockAt?: number;

  constructor(layout: Layout, take: TakeBytes, bufferBytes = BUFFER_BYTES) {
    this.#buffer = new Region(bufferBytes);
    this.#layout = layout;
    this.#fields = layout.fields;
    this.#encoders = layout.fields.map(fieldEncoder);
    this.#take = take;
    this.#blank = blankRecord(layout);
    const { shape, fields } = layout;
    this.#homes = fields.map(({ part, position }) =>
      shape ? shape.parts[part!].home + position! : position,
    );
    this.#needsValue = fields.map(
      (field) =>
        /binary|float|edited/.test(field.form) &&
        !mayBeBlank(field) &&
        field.nulls === undefined &&
        field.nullLength === undefined &&
        !field.isDropped,
    );
    if (hasTables(shape))
      this.#walker = new Walker(layout, (part, address) => {
        const home = this.#start + shape.parts[part].home;
        u8.copyWithin(address, home, home + shape.parts[part].bytes);
      });
    const spare = ({
      position = 0,
      skip,
      width = 0,
      nulls = '',
      delimiter,
      actualLength,
    }: FieldLayout): number =>
      (shape ? 0 : position) + skip + width + nulls.length + delimiter.length + actualLength + 16;
    this.#overhead = layout.fields.reduce(
      (bytes, field) => bytes + spare(field),
      (shape?.bytes ?? layout.length ?? 0) + layout.terminator.length + 2 * WORD_BYTES,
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
    const isSized = this.#layout.framing === 'variable' || this.#layout.framing === 'blocked';
    for (let row = 0; row < batch.count; row++) {
      let bytes = this.#overhead;
      for (const column of columns) bytes += 2 * (endAt(column, row) - startAt(column, row));
      if (this.#buffered + bytes > this.#buffer.capacity) this.flush();
      this.#buffer.reserve(bytes);
      if (isSized) this.#addSized(columns, row, refuse);
      else
        this.#buffered =
          this.#record(columns, row, this.#buffer.address + this.#buffered, refuse) - this.#buffer.address;
    }
  }

  flush(): void {
    if (this.#buffered > 0) this.#take(this.#buffer.address, this.#buffer.address + this.#buffered);
    this.#buffered = 0;
    this.#blockAt = undefined;
  }

  #addSized(columns: Column[], row: number, refuse: (field: number) => Refuse): void {
    const [{ framing, shape }, { address }] = [this.#layout, this.#buffer];
    const isFull =
      this.#blockAt === undefined || this.#buffered - this.#blockAt + WORD_BYTES + shape!.bytes > BLOCK_BYTES;
    if (framing === 'blocked' && isFull) {
      this.#blockAt = this.#buffered;
      this.#buffered += WORD_BYTES;
    }
    const start = address + this.#buffered;
    const end = this.#record(columns, row, start + WORD_BYTES, refuse);
    putSize(start, end);
    if (this.#blockAt !== undefined) putSize(address + this.#blockAt, end);
    this.#buffered = end - address;
  }

  #record(columns: Column[], row: number, start: number, refuse: (field: number) => Refuse): number {
    const [{ length = 0, terminator, shape, space }, mark] = [this.#layout, lineMarkOf(this.#layout)];
    let [at, end] = [start, start];
    if (this.#blank) end += this.#blank.copy(u8, start);
    for (let index = 0; index < columns.length; index++) {
      const [field, home] = [this.#fields[index], this.#homes[index]];
      at = (home === undefined ? at : start + home) + field.skip;
      if (at > end) fill(field.fill ?? field.space, end, at);
      const after = writeField(field, columns[index], row, at);
      if (typeof after !== 'number') return refuse(index)(row, after) as never;
      if (mark !== undefined && holdsBytes(field.type) && kernels.findByte(at, after, mark) < after)
        refuse(index)(row, new BadValue('a line end cannot be written in this layout'));
      end = Math.max(end, (at = after));
    }
    if (shape) end = this.#walker ? this.#closeGaps(row, start, refuse) : start + shape.parts[0].bytes;
    for (let index = 0; index < columns.length; index++)
      this.#requireFitting(columns[index], index, row, refuse);
    if (length > 0 && end - start > length)
      refuse(columns.length - 1)(
        row,
        new BadValue(`the record has more than its record_length of ${length} bytes`),
      );
    return put(terminator, fill(space, end, Math.max(end, start + length)));
  }

  /** Leaves out the occurrences that the record's counters do, and returns its end. */
  #closeGaps(row: number, start: number, refuse: (field: number) => Refuse): number {
    this.#start = start;
    const fault = this.#walker!.walk(start, start + this.#layout.shape!.bytes);
    if (fault) refuse(Math.max(0, indexOfColumn(this.#fields, fault.column)))(row, fault.bad);
    return this.#walker!.end;
  }

  #requireFitting(column: Column, index: number, row: number, refuse: (field: number) => Refuse): void {
    const { part, storage } = this.#fields[index];
    if (this.#walker?.addresses[part!] === 0) {
      if (startAt(column, row) !== endAt(column, row))
        refuse(index)(row, new BadValue("it has a value, but its table's count leaves it out"));
    } else if (this.#needsValue[index] && isNullAt(column, row))
      refuse(index)(
        row,
        new BadValue(
          'null has no form in this field',
          storage ? 'Give it a number in a transform, as with NullToZero.' : 'Give the field a null_field.',
        ),
      );
  }
}

function writePrefix({ prefix, isLittleEndian }: FieldLayout, size: number, at: number): number {
  if (prefix === 0) return at;
  return isLittleEndian ? heapBuffer.writeUIntLE(size, at, prefix) : heapBuffer.writeUIntBE(size, at, prefix);
}

function writeNull(field: FieldLayout, at: number): number | BadValue {
  const { nulls, nullLength, width, type, pad, space } = field;
  if (field.prefix > 0 && nullLength !== undefined)
    return fill('\0', (at = writePrefix(field, nullLength, at)), at + field.actualLength);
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
      (quote !== '' && (field.isAlwaysQuoted || text.includes(quote))) ||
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
  if (!isNumeric(type) && !field.storage?.isJustified)
    return put(delimiter, fill(pad, copy(start, end, at), stop));
  // Zeros go between the sign and the digits.
  if (pad !== field.space && field.form === 'text' && isAt(start, end, field.minus))
    at = copy(start, (start += pad.length), at);
  return put(delimiter, copy(start, end, fill(pad, at, stop - (end - start))));
}
