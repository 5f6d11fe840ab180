// Moves rows of an Arrow array into a column of cells.
import { isUtf8 } from 'node:buffer';
import type { Data } from 'apache-arrow/data';
import { holdsBytes } from '../../../config/data-type.ts';
import type { Column } from '../../../partitions/batch/batch.ts';
import {
  endAt,
  isNullAt,
  numberAt,
  setNull,
  setNumber,
  setSpan,
  startAt,
} from '../../../partitions/batch/cells.ts';
import type { Refuse } from '../../../partitions/batch/column-text.ts';
import { plainEncoding, unpackNumbers, widthOf } from '../../../partitions/dataset/encoding.ts';
import type { Arena } from '../../../partitions/kernels/arena.ts';
import { f64, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { FLAGS_AT } from '../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { rangeTest } from '../../../partitions/values/range.ts';
import { isValidAt, NOT_TEXT, outOfRange, type Reading, requireInside } from './arrow-values.ts';

interface ArraySlice {
  data: Data;
  first: number;
  count: number;
}

/** Copies bytes of a buffer to a place that suits numbers of any width. */
function copied(buffer: ArrayBufferView, start: number, end: number, arena: Arena): number {
  requireInside(start, end, buffer.byteLength);
  const address = (arena.take(end - start + 16) + 15) & ~15;
  u8.set(new Uint8Array(buffer.buffer, buffer.byteOffset + start, end - start), address);
  return address;
}

/** Returns whether each cell is sure to be whole characters. */
function copyNative(
  { type }: Reading,
  { data, first, count }: ArraySlice,
  column: Column,
  arena: Arena,
): boolean {
  const width = widthOf(type);
  u8.fill(0, column + FLAGS_AT, column + FLAGS_AT + count);
  if (width) {
    const values = copied(data.values, width * first, width * (first + count), arena);
    unpackNumbers(plainEncoding(type), values, count, column, arena);
    return true;
  }
  const offsets = data.valueOffsets as Int32Array;
  const [start, end] = [offsets[first], offsets[first + count]];
  const text = copied(data.values, start, end, arena) - start;
  let isWhole = type.kind === 'raw' || isUtf8(u8.subarray(text + start, text + end));
  for (let row = first; row < first + count; row++) {
    if (offsets[row] > offsets[row + 1]) throw new RangeError('the offsets of a column go backwards');
    isWhole &&= offsets[row] === end || (u8[text + offsets[row]] & 0xc0) !== 0x80;
  }
  kernels.unpackText(copied(offsets, 4 * first, 4 * (first + count + 1), arena), text, count, column);
  return isWhole;
}

function convert(
  { valueAt }: Reading,
  { data, first, count }: ArraySlice,
  column: Column,
  arena: Arena,
  refuse: Refuse,
): void {
  for (let row = 0; row < count; row++) {
    try {
      const value = isValidAt(data, first + row) ? valueAt(data, first + row) : null;
      if (value === null) setNull(column, row);
      else if (typeof value !== 'object') setNumber(column, row, value, arena);
      else {
        setSpan(column, row, arena.take(value.length), arena.next);
        u8.set(value, startAt(column, row));
      }
    } catch (bad) {
      if (!(bad instanceof BadValue)) throw bad;
      setNull(column, row);
      refuse(row, bad);
    }
  }
}

export type Loader = (slice: ArraySlice, column: Column, arena: Arena, refuse: Refuse) => void;

/** A refused cell becomes null. */
export function arrayLoader(reading: Reading): Loader {
  const { type, isNative } = reading;
  const fits = holdsBytes(type) || type.kind === 'integer' ? undefined : rangeTest(type);
  return (slice, column, arena, refuse) => {
    const { data, first, count } = slice;
    const isWhole = isNative
      ? copyNative(reading, slice, column, arena)
      : convert(reading, slice, column, arena, refuse);
    if (isNative && data.nullCount > 0)
      for (let row = 0; row < count; row++) if (!isValidAt(data, first + row)) setNull(column, row);
    if (!fits && (isWhole || type.kind !== 'text')) return;
    for (let row = 0; row < count; row++) {
      if (isNullAt(column, row)) continue;
      // No value of restage's is -0.
      if (type.kind === 'float') f64[(column >> 3) + row] += 0;
      if (fits ? fits(numberAt(column, row)) : isUtf8(u8.subarray(startAt(column, row), endAt(column, row))))
        continue;
      setNull(column, row);
      refuse(row, fits ? outOfRange(type) : NOT_TEXT);
    }
  };
}
