// What reading a field's bytes and writing them have in common.
import { scaleOf } from '../../../../config/data-type.ts';
import { type Column } from '../../../../partitions/batch/batch.ts';
import { endAt, isNullAt, setSpan, startAt } from '../../../../partitions/batch/cells.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import { heapBuffer, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import {
  binaryCodec,
  type Codec,
  floatCodec,
  hexFloatCodec,
  packedCodec,
  zonedCodec,
} from '../../../../partitions/values/binary.ts';
import { EditedPicture } from '../../../../partitions/values/edited.ts';
import { exact, multiply, powerOfTen } from '../../../../partitions/values/exact.ts';
import { rangeTest } from '../../../../partitions/values/range.ts';
import { iconv, isEbcdic } from '../../files/encoding.ts';
import type { FieldLayout } from './layout.ts';

export function isAt(at: number, end: number, bytes: string): boolean {
  if (at + bytes.length > end) return false;
  for (let index = 0; index < bytes.length; index++)
    if (u8[at + index] !== bytes.charCodeAt(index)) return false;
  return true;
}

/** Where a field ends without its padding. */
export function unpadded(start: number, end: number, pad: string): number {
  while (end - pad.length >= start && isAt(end - pad.length, end, pad)) end -= pad.length;
  return end;
}

export const isUnsigned = ({ storage, type }: FieldLayout): boolean =>
  storage ? !storage.isSigned : type.name.startsWith('uint');

const pictureOf = ({ storage, type }: FieldLayout): EditedPicture =>
  new EditedPicture(storage!.picture!, scaleOf(type), storage!.isBlankWhenZero);

function editedCodec(field: FieldLayout): Codec {
  const [{ encoding, width, format }, picture] = [field, pictureOf(field)];
  const marked = (text: string): string =>
    format.decimalSeparator === ',' ? text.replace(/[.,]/g, (mark) => (mark === '.' ? ',' : '.')) : text;
  return {
    bytesMax: width!,
    read: (start, end) => picture.read(marked(iconv().decode(heapBuffer.subarray(start, end), encoding))),
    write: (value, at) =>
      at +
      iconv()
        .encode(marked(picture.write(value)), encoding)
        .copy(u8, at),
  };
}

/** For any form but text and bytes. */
export function codecOf(field: FieldLayout): Codec {
  const { form, width, encoding, isLittleEndian, takesZeros, storage } = field;
  if (form === 'binary') return binaryCodec(width!, isUnsigned(field), isLittleEndian);
  if (form === 'float') return floatCodec(width!, isLittleEndian);
  if (form === 'hex float') return hexFloatCodec(width!);
  if (form === 'edited') return editedCodec(field);
  if (form === 'packed') return packedCodec(width!, isUnsigned(field), takesZeros);
  return zonedCodec(width!, isEbcdic(encoding), isUnsigned(field), storage?.sign);
}

/** Whether a number of only spaces is none. In a binary one, that takes a type which is too small for their value. */
export function mayBeBlank(field: FieldLayout): boolean {
  const { form, storage, type, space, width } = field;
  if (form === 'binary' && storage) {
    const blank = BigInt(`0x${Buffer.alloc(width!, space, 'latin1').toString('hex')}`);
    return !rangeTest(type)(multiply(exact(blank), powerOfTen(storage.zeros ?? 0)));
  }
  return form === 'edited' ? !pictureOf(field).hidesZero : form === 'packed' || form === 'zoned';
}

/** Converts the cells of a column with one library call, by making them lines. Cells that hold a line end go one by one. */
export function recodeCells(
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
