// Turns a column of values into one that points at a field's bytes, unpadded.
import { showValue } from '../../../../config/diagnostics.ts';
import { type Column, newColumn } from '../../../../partitions/batch/batch.ts';
import {
  cellText,
  endAt,
  flagsAt,
  isNullAt,
  numberAt,
  setNull,
  setSpan,
  startAt,
} from '../../../../partitions/batch/cells.ts';
import { columnFormatter, type Refuse } from '../../../../partitions/batch/column-text.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import { textAt, u8 } from '../../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { HEX_FLOAT_MAX } from '../../../../partitions/values/binary.ts';
import {
  type Exact,
  isInvalid,
  magnitude,
  powerOfTen,
  rescale,
  subtract,
} from '../../../../partitions/values/exact.ts';
import { epochOf } from '../../../../partitions/values/value-text.ts';
import { encoded, extendsAscii, UTF8 } from '../../files/encoding.ts';
import { SHIFT_IN, SHIFT_OUT } from '../../files/host-code-pages.ts';
import { codecOf, isUnsigned, recodeCells } from './field-bytes.ts';
import type { FieldLayout } from './layout.ts';

export type FieldEncoder = (column: Column, count: number, arena: Arena, refuse: Refuse) => Column;

/** Returns a function that gives the number to store for a value of the field's type, or NaN if its picture cannot hold that. */
function storer(field: FieldLayout): (value: Exact) => Exact {
  const { form, type, storage, format, width } = field;
  if (form === 'hex float') return (value) => (magnitude(value) <= HEX_FLOAT_MAX ? value : NaN);
  if (type.kind === 'float') return (value) => value;
  const epoch = epochOf(format);
  if (!storage) return (value) => subtract(value, epoch);
  const { digits, zeros = 0 } = storage;
  const span = 1n << BigInt(8 * width! - Number(!isUnsigned(field)));
  const [bound, lowest] =
    digits === undefined ? [span, -span] : [powerOfTen(digits), subtract(1, powerOfTen(digits))];
  const least = isUnsigned(field) ? 0 : lowest;
  return (value) => {
    const stored = rescale(value, -zeros);
    return stored >= least && stored < bound ? stored : NaN;
  };
}

function numberEncoder(field: FieldLayout): FieldEncoder {
  const [{ write, bytesMax }, store, out] = [codecOf(field), storer(field), newColumn()];
  return (column, count, arena, refuse) => {
    for (let row = 0, at = arena.take(count * bytesMax); row < count; row++) {
      const stored = isNullAt(column, row) ? undefined : store(numberAt(column, row));
      if (stored === undefined) setNull(out, row);
      else if (isInvalid(stored))
        refuse(row, new BadValue(`${cellText(column, row, field.type)} does not fit its picture`));
      else setSpan(out, row, at, (at = write(stored, at)));
    }
    return out;
  };
}

function hasOnlyAscii(column: Column, count: number): boolean {
  for (let row = 0; row < count; row++)
    for (let at = startAt(column, row), end = endAt(column, row); at < end; at++)
      if (u8[at] > 127) return false;
  return true;
}

function dropShifts(column: Column, count: number, refuse: Refuse): void {
  for (let row = 0; row < count; row++) {
    const [start, end] = [startAt(column, row), endAt(column, row)];
    if (start === end) continue;
    if (u8[start] === SHIFT_OUT && u8.indexOf(SHIFT_IN, start) === end - 1)
      setSpan(column, row, start + 1, end - 1);
    else refuse(row, new BadValue('a graphic item holds only characters of two bytes'));
  }
}

function textEncoder({ encoding, type, format, storage }: FieldLayout): FieldEncoder {
  const [toText, out] = [columnFormatter(type, format), newColumn()];
  const [keepsAscii, lineEnd] = [extendsAscii(encoding), encoded('\n', encoding)!.toString('latin1')];
  return (column, count, arena, refuse) => {
    const text = toText(column, count, arena);
    if (encoding === UTF8 || (keepsAscii && hasOnlyAscii(text, count))) return text;
    for (let row = 0; row < count; row++)
      setSpan(out, row, startAt(text, row), endAt(text, row), flagsAt(text, row));
    const lacking = (row: number): void =>
      refuse(
        row,
        new BadValue(
          `${showValue(textAt(startAt(text, row), endAt(text, row)))} cannot be written in ${encoding}`,
        ),
      );
    recodeCells(
      out,
      count,
      arena,
      ['\n', lineEnd],
      (start, end) => encoded(textAt(start, end), encoding),
      lacking,
    );
    if (storage?.form === 'graphic' && !keepsAscii) dropShifts(out, count, refuse);
    return out;
  };
}

export function fieldEncoder(field: FieldLayout): FieldEncoder {
  if (field.form === 'bytes') return (column) => column;
  return field.form === 'text' ? textEncoder(field) : numberEncoder(field);
}
