// Moves rows of an Arrow array into a column of cells.
import { isUtf8 } from 'node:buffer';
import type { Data } from 'apache-arrow/data';
import type { Column } from '../../../partitions/batch/batch.ts';
import { setNull, setNumber, setSpan, startAt } from '../../../partitions/batch/cells.ts';
import type { Refuse } from '../../../partitions/batch/column-text.ts';
import { plainEncoding, unpackNumbers, widthOf } from '../../../partitions/dataset/encoding.ts';
import type { Arena } from '../../../partitions/kernels/arena.ts';
import { u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { FLAGS_AT } from '../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { isValidAt, type Reading, requireInside } from './arrow-values.ts';
import { cellChecker } from './cell-checks.ts';
import type { ColumnReader } from './columnar.ts';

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
      else if (typeof value !== 'object') setNumber(column, row, value === 0 ? 0 : value, arena);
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

/** Reads a column that lies in several arrays. */
export function arraysReader(reading: Reading, arrays: Data[]): ColumnReader {
  const { type, json, isNative } = reading;
  const check = cellChecker(type);
  let [next, first] = [0, 0];
  return {
    type,
    json,
    ready(most) {
      while (first === arrays[next].length) [next, first] = [next + 1, 0];
      return Math.min(most, arrays[next].length - first);
    },
    read(count, column, arena, refuse) {
      const slice = { data: arrays[next], first, count };
      const isText = isNative && copyNative(reading, slice, column, arena);
      if (!isNative) convert(reading, slice, column, arena, refuse);
      else if (slice.data.nullCount > 0)
        for (let row = 0; row < count; row++) if (!isValidAt(slice.data, first + row)) setNull(column, row);
      check(column, count, refuse, isText === true);
      first += count;
    },
  };
}
