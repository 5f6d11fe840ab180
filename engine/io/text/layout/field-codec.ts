// Converts a column between a field's bytes in the file and its values.
import { isUtf8 } from 'node:buffer';
import { showType } from '../../../../config/data-type.ts';
import { showValue } from '../../../../config/diagnostics.ts';
import { type Column, newColumn } from '../../../../partitions/batch/batch.ts';
import {
  endAt,
  flagsAt,
  isNullAt,
  numberAt,
  setNull,
  setNumber,
  setSpan,
  startAt,
} from '../../../../partitions/batch/cells.ts';
import {
  columnFormatter,
  columnParser,
  fallbackOf,
  notNullable,
  type Refuse,
} from '../../../../partitions/batch/column-text.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import { heapBuffer, textAt, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { type Codec, machineCodec, packedCodec, zonedCodec } from '../../../../partitions/values/binary.ts';
import { add, isInvalid, subtract } from '../../../../partitions/values/exact.ts';
import { rangeTest } from '../../../../partitions/values/range.ts';
import { epochOf, tooLong } from '../../../../partitions/values/value-text.ts';
import { decodedBytes, encoded, extendsAscii, iconv, isEbcdic, UTF8 } from '../../files/encoding.ts';
import type { FieldLayout } from './layout.ts';

export function isAt(at: number, end: number, bytes: string): boolean {
  if (at + bytes.length > end) return false;
  for (let index = 0; index < bytes.length; index++)
    if (u8[at + index] !== bytes.charCodeAt(index)) return false;
  return true;
}

/** Where a field ends without its padding. */
function unpadded(start: number, end: number, pad: string): number {
  while (end - pad.length >= start && isAt(end - pad.length, end, pad)) end -= pad.length;
  return end;
}

function codecOf({ form, type, width, encoding, isLittleEndian, takesZeros }: FieldLayout): Codec {
  if (form === 'machine') return machineCodec(type, width!, isLittleEndian);
  return form === 'packed' ? packedCodec(width!, takesZeros) : zonedCodec(width!, isEbcdic(encoding));
}

/** Converts the cells of a column with one library call, by making them lines. Cells that hold a line end go one by one. */
function recodeCells(
  column: Column,
  count: number,
  arena: Arena,
  marks: [string, string],
  convert: (start: number, end: number) => Buffer | undefined,
  fail: (row: number) => void,
): void {
  const rows = Array.from({ length: count }, (_, row) => row).filter((row) => !isNullAt(column, row));
  const [mark, newMark] = marks.map((bytes) => Buffer.from(bytes, 'latin1'));
  const joined = arena.take(
    rows.reduce((bytes, row) => bytes + endAt(column, row) - startAt(column, row) + mark.length, 16),
  );
  let end = joined;
  for (const row of rows) {
    end = kernels.copyBytes(end, startAt(column, row), endAt(column, row) - startAt(column, row));
    for (const byte of mark) u8[end++] = byte;
  }
  const lines = convert(joined, end);
  const start = arena.take(lines?.length ?? 0);
  const linesEnd = start + (lines?.copy(u8, start) ?? 0);
  if (lines && newMark.length === 1 && kernels.countByte(start, linesEnd, newMark[0]) === rows.length) {
    let at = start;
    for (const row of rows)
      setSpan(column, row, at, (at = kernels.findByte(at, linesEnd, newMark[0]) + 1) - 1);
    return;
  }
  for (const row of rows) {
    const bytes = convert(startAt(column, row), endAt(column, row));
    if (!bytes) return fail(row);
    setSpan(column, row, arena.take(bytes.length), arena.next);
    bytes.copy(u8, startAt(column, row));
  }
}

function hasOnlyAscii(column: Column, count: number): boolean {
  for (let row = 0; row < count; row++) {
    for (let at = startAt(column, row), end = endAt(column, row); at < end; at++)
      if (u8[at] > 127) return false;
  }
  return true;
}

export type FieldDecoder = (column: Column, count: number, arena: Arena, refuse: Refuse) => void;

function markNulls(
  { nulls, pad, space, width, form, type, nullable }: FieldLayout,
  column: Column,
  count: number,
): void {
  const zero = '\0'.repeat(space.length);
  const fill = type.kind === 'text' ? pad : space;
  for (let row = 0; row < count; row++) {
    if (isNullAt(column, row)) continue;
    const [start, end] = [startAt(column, row), endAt(column, row)];
    const isMarked = nulls !== undefined && (nulls !== '' || nullable) && isAt(start, end, nulls);
    const rest = start + (nulls?.length ?? 0);
    if (
      isMarked &&
      (rest === end ||
        (width !== undefined &&
          [pad, space, nulls || pad].some((filler) => unpadded(rest, end, filler) === rest)))
    )
      setNull(column, row);
    else if (form === 'text' && width !== undefined)
      setSpan(column, row, start, unpadded(start, unpadded(start, end, zero), fill));
    else if ((form === 'packed' || form === 'zoned') && unpadded(start, end, space) === start)
      setNull(column, row);
  }
}

function textDecoder(field: FieldLayout): FieldDecoder {
  const { encoding } = field;
  const parse = columnParser(field, field.format);
  const [keepsAscii, lineEnd] = [extendsAscii(encoding), encoded('\n', encoding)!.toString('latin1')];
  const decode = (start: number, end: number): Buffer =>
    decodedBytes(iconv().decode(heapBuffer.subarray(start, end), encoding, { stripBOM: false }));
  const invalid = new BadValue(
    `the text is not valid ${encoding}`,
    'Widths count bytes. If the encoding is another, set it, as in encoding: GBK',
  );
  return (column, count, arena, refuse) => {
    if (!keepsAscii || !hasOnlyAscii(column, count)) {
      if (encoding !== UTF8) recodeCells(column, count, arena, [lineEnd, '\n'], decode, () => undefined);
      for (let row = 0; row < count; row++) {
        if (isUtf8(u8.subarray(startAt(column, row), endAt(column, row)))) continue;
        refuse(row, invalid);
        setNull(column, row);
      }
    }
    parse(column, count, arena, refuse);
  };
}

function valueDecoder(field: FieldLayout): FieldDecoder {
  const { type, form, nullable, format } = field;
  const [read, fits, epoch] = form === 'bytes' ? [] : [codecOf(field).read, rangeTest(type), epochOf(format)];
  const fallback = read ? fallbackOf(field, format) : NaN;
  return (column, count, arena, refuse) => {
    for (let row = 0; row < count; row++) {
      const [start, end] = [startAt(column, row), endAt(column, row)];
      let bad = isNullAt(column, row)
        ? nullable
          ? undefined
          : notNullable(field)
        : tooLong(start, end, type);
      if (read && !isNullAt(column, row)) {
        const stored = read(start, end);
        const value = epoch ? add(stored, epoch) : stored;
        if (fits!(value)) setNumber(column, row, value, arena);
        else
          bad = new BadValue(
            `the bytes ${heapBuffer.toString('hex', start, end)} are not a ${form === 'machine' ? 'binary' : form} ${showType(type)}`,
          );
      }
      if (!bad) continue;
      if (isInvalid(fallback)) {
        refuse(row, bad);
        setNull(column, row);
      } else setNumber(column, row, fallback, arena);
    }
  };
}

/** Takes a column that points at the field's bytes. */
export function fieldDecoder(field: FieldLayout): FieldDecoder {
  const decode = field.form === 'text' ? textDecoder(field) : valueDecoder(field);
  return (column, count, arena, refuse) => {
    markNulls(field, column, count);
    decode(column, count, arena, refuse);
  };
}

/** Gives a column that points at the field's bytes, unpadded. */
export type FieldEncoder = (column: Column, count: number, arena: Arena, refuse: Refuse) => Column;

export function fieldEncoder(field: FieldLayout): FieldEncoder {
  const { form, encoding, type, format } = field;
  const out = newColumn();
  if (form === 'bytes') return (column) => column;
  if (form !== 'text') {
    const [{ write, bytesMax }, epoch] = [codecOf(field), epochOf(format)];
    return (column, count, arena) => {
      for (let row = 0, at = arena.take(count * bytesMax); row < count; row++) {
        if (isNullAt(column, row)) setNull(out, row);
        else
          setSpan(
            out,
            row,
            at,
            (at = write(epoch ? subtract(numberAt(column, row), epoch) : numberAt(column, row), at)),
          );
      }
      return out;
    };
  }
  const toText = columnFormatter(type, format);
  const [keepsAscii, lineEnd] = [extendsAscii(encoding), encoded('\n', encoding)!.toString('latin1')];
  return (column, count, arena, refuse) => {
    const text = toText(column, count, arena);
    if (encoding === UTF8 || (keepsAscii && hasOnlyAscii(text, count))) return text;
    for (let row = 0; row < count; row++)
      setSpan(out, row, startAt(text, row), endAt(text, row), flagsAt(text, row));
    recodeCells(
      out,
      count,
      arena,
      ['\n', lineEnd],
      (start, end) => encoded(textAt(start, end), encoding),
      (row) =>
        refuse(
          row,
          new BadValue(
            `${showValue(textAt(startAt(text, row), endAt(text, row)))} cannot be written in ${encoding}`,
          ),
        ),
    );
    return out;
  };
}
