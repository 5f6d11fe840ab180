// Moves numbers between cells and Arrow's fixed-width buffers.
import type { DataType } from '../../config/data-type.ts';
import type { Column } from '../batch/batch.ts';
import { flagsAt, startAt } from '../batch/cells.ts';
import type { Arena } from '../kernels/arena.ts';
import { f64, heapView, i32, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { NULL, WIDE, WIDE_BYTES } from '../kernels/layout.ts';
import { widthOf } from './arrow-layout.ts';

const WORD = 2 ** 32;

/** The types whose every value fits a cell. */
const VIEWS: Record<string, { [index: number]: number } | undefined> = {
  int8: new Int8Array(u8.buffer),
  int16: new Int16Array(u8.buffer),
  int32: i32,
  uint8: new Uint8Array(u8.buffer),
  uint16: new Uint16Array(u8.buffer),
  uint32: new Uint32Array(u8.buffer),
  sfloat: new Float32Array(u8.buffer),
  dfloat: f64,
  date: i32,
};

export function packNumbers(type: DataType, column: Column, count: number, out: number): void {
  const view = VIEWS[type.name];
  if (!view) return packLong(column, count, widthOf(type) / 4, out >> 2);
  const first = (out / widthOf(type)) | 0;
  for (let row = 0; row < count; row++)
    view[first + row] = flagsAt(column, row) & NULL ? 0 : f64[(column >> 3) + row];
}

function packLong(column: Column, count: number, words: number, out: number): void {
  for (let row = 0; row < count; row++, out += words) {
    const flags = flagsAt(column, row);
    if (flags & WIDE) {
      for (let word = 0; word < words; word++)
        i32[out + word] = heapView.getInt32(startAt(column, row) + 4 * word, true);
      continue;
    }
    const value = flags & NULL ? 0 : f64[(column >> 3) + row];
    i32[out] = value;
    i32[out + 1] = Math.floor(value / WORD);
    if (words === 4) i32[out + 2] = i32[out + 3] = value < 0 ? -1 : 0;
  }
}

/** The column's flags must be clear. */
export function unpackNumbers(
  type: DataType,
  from: number,
  count: number,
  column: Column,
  arena: Arena,
): void {
  const view = VIEWS[type.name];
  if (!view) {
    const wide = arena.take(WIDE_BYTES * count);
    return kernels.unpackLongs(from, widthOf(type), type.name !== 'uint64', count, column, wide);
  }
  const first = (from / widthOf(type)) | 0;
  for (let row = 0; row < count; row++) f64[(column >> 3) + row] = view[first + row];
}
