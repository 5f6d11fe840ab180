// Moves numbers between cells and buffers of little-endian values of one width, as Arrow and Parquet have them.
import { FLAGS_AT, NULL, WIDE, WIDE_BYTES } from '../layout';
import { pinned } from './bytes';
import { cellOf, fitsDouble, flagsOf, setFlags, setSpan, startOf, wordAt } from './cells';

/** Added to this, a whole number of up to 32 bits is in the low half of a double. */
const SHIFTER: f64 = 6755399441055744;

function packShort(column: usize, count: i32, width: usize, out: usize): void {
  const shifter = pinned(f64x2.splat(SHIFTER));
  let lows = pinned(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  if (width == 1) lows = pinned(i8x16(0, 4, 8, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  if (width == 2) lows = pinned(i8x16(0, 1, 4, 5, 8, 9, 12, 13, 0, 0, 0, 0, 0, 0, 0, 0));
  const nulls = pinned(i32x4.splat(NULL << 24));
  const spread = spreadOf(1);
  for (let row = 0; row < count; row += 4, out += 4 * width) {
    const front = f64x2.add(v128.load(cellOf(column, row)), shifter);
    const back = f64x2.add(v128.load(cellOf(column, row), 16), shifter);
    const flags = i8x16.swizzle(v128.load(column + <usize>row, FLAGS_AT), spread);
    const words = v128.andnot(
      i32x4.shuffle(front, back, 0, 2, 4, 6),
      i32x4.eq(v128.and(flags, nulls), nulls),
    );
    v128.store(out, i8x16.swizzle(words, lows));
  }
}

/** A null becomes 0. */
export function packIntegers(column: usize, count: i32, width: usize, out: usize): void {
  if (width <= 4) return packShort(column, count, width, out);
  for (let row = 0; row < count; row++, out += width) {
    const flags = flagsOf(column, row);
    if ((flags & (NULL | WIDE)) == WIDE) v128.store(out, v128.load(startOf(column, row)));
    else {
      const value = (<i64>load<f64>(cellOf(column, row))) & (<i64>((flags & NULL) - 1));
      store<i64>(out, value);
      if (width > 8) store<i64>(out, value >> 63, 8);
    }
  }
}

export function packFloats(column: usize, count: i32, width: usize, out: usize): void {
  for (let row = 0; row < count; row++, out += width) {
    const value = flagsOf(column, row) & NULL ? 0 : load<f64>(cellOf(column, row));
    if (width == 4) store<f32>(out, <f32>value);
    else store<f64>(out, value);
  }
}

/** The swizzle that puts each of four values of 1, 2 or 4 bytes at the top of a word. */
// @inline
export function spreadOf(width: usize): v128 {
  if (width == 1) return pinned(i8x16(-1, -1, -1, 0, -1, -1, -1, 1, -1, -1, -1, 2, -1, -1, -1, 3));
  if (width == 2) return pinned(i8x16(-1, -1, 0, 1, -1, -1, 2, 3, -1, -1, 4, 5, -1, -1, 6, 7));
  return pinned(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
}

// @inline
function unpackShort(from: usize, width: usize, isSigned: bool, count: i32, column: usize): void {
  const spread = spreadOf(width);
  const shift = 32 - 8 * <i32>width;
  for (let row = 0; row < count; row += 4, from += 4 * width) {
    const tops = i8x16.swizzle(v128.load(from), spread);
    const low = isSigned ? i32x4.shr_s(tops, shift) : i32x4.shr_u(tops, shift);
    const high = i64x2.shuffle(low, low, 1, 1);
    const cell = cellOf(column, row);
    v128.store(cell, isSigned ? f64x2.convert_low_i32x4_s(low) : f64x2.convert_low_i32x4_u(low));
    v128.store(cell, isSigned ? f64x2.convert_low_i32x4_s(high) : f64x2.convert_low_i32x4_u(high), 16);
  }
}

/** A value that no double holds is copied to its row's room from `spare` on, and gets the flag WIDE. Other flags stay. */
export function unpackIntegers(
  from: usize,
  width: usize,
  isSigned: bool,
  count: i32,
  column: usize,
  spare: usize,
): void {
  if (width <= 4) {
    if (isSigned) unpackShort(from, width, true, count, column);
    else unpackShort(from, width, false, count, column);
    return;
  }
  for (let row = 0; row < count; row++, from += width, spare += WIDE_BYTES) {
    const low = load<i64>(from);
    const high = width == WIDE_BYTES ? load<i64>(from, 8) : isSigned ? low >> 63 : 0;
    if (fitsDouble(low, high)) store<f64>(cellOf(column, row), <f64>low);
    else {
      v128.store(spare, i64x2(low, high));
      setSpan(column, row, spare, spare + WIDE_BYTES);
      setFlags(column, row, flagsOf(column, row) || WIDE);
    }
  }
}

/** No value of restage's is -0. */
export function unpackFloats(from: usize, width: usize, count: i32, column: usize): void {
  for (let row = 0; row < count; row++, from += width)
    store<f64>(cellOf(column, row), (width == 4 ? <f64>load<f32>(from) : load<f64>(from)) + 0.0);
}

/** Copies the listed values, of up to 16 bytes, end to end. */
export function gatherValues(from: usize, width: usize, rows: usize, count: i32, out: usize): void {
  for (let index = 0; index < count; index++, out += width)
    v128.store(out, v128.load(from + wordAt(rows, index) * width));
}
