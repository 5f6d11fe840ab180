// Turns a column of stored numbers into values. Kernels take the usual ones, and the codecs the rest.
import { showType } from '../../../../config/data-type.ts';
import type { Column } from '../../../../partitions/batch/batch.ts';
import { ALL_ROWS, newRowList } from '../../../../partitions/batch/batch.ts';
import { endAt, isNullAt, setNull, setNumber, startAt } from '../../../../partitions/batch/cells.ts';
import { fallbackOf, notNullable, type Refuse } from '../../../../partitions/batch/column-text.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import {
  type Address,
  allocateBytes,
  heapBuffer,
  i32,
  sharedInScope,
} from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { NULL } from '../../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import type { Codec, ZonedCodec } from '../../../../partitions/values/binary.ts';
import {
  add,
  type Exact,
  isInvalid,
  multiply,
  powerOfTen,
  SAFE,
} from '../../../../partitions/values/exact.ts';
import { rangeOf, rangeTest } from '../../../../partitions/values/range.ts';
import { epochOf } from '../../../../partitions/values/value-text.ts';
import { codecOf, isUnsigned, mayBeBlank, unpadded } from './field-bytes.ts';
import type { FieldLayout } from './layout.ts';

/** Lists the rows that it leaves, and returns how many. */
type Kernel = (column: Column, count: number, left: Address) => number;

function kernelFor(field: FieldLayout, codec: Codec): Kernel | undefined {
  const { form, type, width = 0, storage, format, isLittleEndian } = field;
  if (format.daysSince) return undefined;
  const factor = 10 ** (storage?.zeros ?? 0);
  const [least, most] = rangeOf(type).map(Number);
  const boundsWith = (...more: number[]): Address =>
    allocateBytes(
      new Uint8Array(
        Float64Array.of(isUnsigned(field) ? 0 : Math.max(least, -SAFE), Math.min(most, SAFE), factor, ...more)
          .buffer,
      ),
    );
  if (form === 'zoned') {
    const [{ zero, signs }, { isLeading = false, isSeparate = false } = {}] = [
      codec as ZonedCodec,
      storage?.sign,
    ];
    const bounds = boundsWith(isLeading || isSeparate ? 1 : 10, isLeading ? 10 ** (width - 1) : 1);
    const [table, signAt] = [allocateBytes(signs), isLeading ? 0 : width - 1];
    return (column, count, left) =>
      kernels.readZoned(column, count, Number(isLeading), width - 1, zero, signAt, table, bounds, left);
  }
  const bounds = boundsWith();
  if (form === 'packed')
    return (column, count, left) => kernels.readPacked(column, count, width, bounds, left);
  if (form !== 'binary' || width > 8) return undefined;
  return (column, count, left) =>
    kernels.readBinary(column, count, width, !isUnsigned(field), isLittleEndian, bounds, left);
}

/** Returns a function that gives the value of a field's bytes: null for spaces or low-values, and NaN for what is no value. */
export function numberReader(
  field: FieldLayout,
  { read } = codecOf(field),
): (start: number, end: number) => Exact | null {
  const { form, type, format, space, storage, takesZeros } = field;
  const [fits, epoch, factor] = [rangeTest(type), epochOf(format), powerOfTen(storage?.zeros ?? 0)];
  const fillers = [
    ...(mayBeBlank(field) ? [space] : []),
    ...(/packed|zoned|edited/.test(form) && !takesZeros ? ['\0'] : []),
  ];
  const mayBeNegative = !isUnsigned(field) || type.kind === 'float';
  return (start, end) => {
    for (const filler of fillers) if (unpadded(start, end, filler) === start) return null;
    const stored = read(start, end);
    if (isInvalid(stored) || (stored < 0 && !mayBeNegative)) return NaN;
    const value = type.kind === 'float' ? stored : add(multiply(stored, factor), epoch);
    return fits(value) ? value : NaN;
  };
}

export function notStored({ form, type, storage }: FieldLayout, start: number, end: number): BadValue {
  const shown = `${storage && !storage.isSigned && type.kind === 'decimal' ? 'an unsigned' : form === 'edited' ? 'an' : 'a'} ${form}`;
  return new BadValue(
    `the bytes ${heapBuffer.toString('hex', start, end)} are not ${shown} ${showType(type)}`,
  );
}

export function numberDecoder(
  field: FieldLayout,
): (column: Column, count: number, arena: Arena, refuse: Refuse) => void {
  const { nullable, format, space } = field;
  const codec = codecOf(field);
  const [kernel, read, fallback] = [
    kernelFor(field, codec),
    numberReader(field, codec),
    fallbackOf(field, format),
  ];
  const left = kernel ? sharedInScope('rows left by a kernel', newRowList) : ALL_ROWS;
  const settle = (column: Column, row: number, arena: Arena, refuse: Refuse, bad: () => BadValue): void => {
    if (!isInvalid(fallback)) return setNumber(column, row, fallback, arena);
    refuse(row, bad());
    setNull(column, row);
  };
  return (column, count, arena, refuse) => {
    const unread = kernel?.(column, count, left) ?? count;
    if (!nullable && kernels.flagsSeen(column, count) & NULL)
      for (let row = 0; row < count; row++)
        if (isNullAt(column, row) && kernel) settle(column, row, arena, refuse, () => notNullable(field));
    for (let index = 0; index < unread; index++) {
      const row = i32[(left >> 2) + index];
      const [start, end] = [startAt(column, row), endAt(column, row)];
      const value = isNullAt(column, row) ? null : read(start, end);
      if (value !== null && !isInvalid(value)) setNumber(column, row, value, arena);
      // A default stands in for low-values, even where null could.
      else if (value === null && nullable && (isInvalid(fallback) || unpadded(start, end, space) === start))
        setNull(column, row);
      else
        settle(column, row, arena, refuse, () =>
          start === end ? notNullable(field) : notStored(field, start, end),
        );
    }
  };
}
