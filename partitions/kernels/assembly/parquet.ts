// Moves values between cells and Parquet's pages.
import { NULL, RESULT_COUNT, RESULT_END, WIDE, WIDE_BYTES } from '../layout';
import { compareBytes, copy, firstLanes, pinned } from './bytes';
import { cellOf, endOf, flagsOf, setExact, setFlags, setSpan, setWord, startOf, wordAt } from './cells';

/**
 * Points cells at values that each follow their 32-bit size, and returns the end of the last, or 0 if that is beyond `end`.
 * The sizes become zeros, so that the text can be checked in one piece.
 */
export function spanSized(at: usize, end: usize, count: i32, cells: usize): usize {
  for (let row = 0; row < count; row++) {
    const size = <usize>load<u32>(at);
    if (<u64>at + 4 + size > end) return 0;
    store<u32>(at, 0);
    setSpan(cells, row, at + 4, (at += 4 + size));
  }
  return at;
}

/** The same for values that lie end to end, with a list of their sizes. */
export function spanListed(at: usize, end: usize, sizes: usize, count: i32, cells: usize): usize {
  for (let row = 0; row < count; row++) {
    if (wordAt(sizes, row) > end - at) return 0;
    setSpan(cells, row, at, (at += wordAt(sizes, row)));
  }
  return at;
}

/**
 * Puts before each cell's bytes so many of the value before, which for the first lies from `last` to `lastEnd`. Returns
 * the end of the values at `out`, or 0 if a value is shorter than the next one's prefix.
 */
export function addPrefixes(
  cells: usize,
  prefixes: usize,
  count: i32,
  last: usize,
  lastEnd: usize,
  out: usize,
): usize {
  for (let row = 0; row < count; row++) {
    const size = wordAt(prefixes, row);
    if (size > lastEnd - last) return 0;
    memory.copy(out, last, size);
    last = out;
    out = lastEnd = copy(out + size, startOf(cells, row), endOf(cells, row) - startOf(cells, row));
    setSpan(cells, row, last, out);
  }
  return out;
}

/** Joins values of which each byte is in a stream of its own, `stride` after the last. */
export function joinStreams(from: usize, stride: usize, width: usize, count: i32, out: usize): void {
  for (let byte: usize = 0; byte < width; byte++, from += stride)
    for (let row: usize = 0; row < <usize>count; row++)
      store<u8>(out + row * width + byte, load<u8>(from + row));
}

/** Whether any cell starts inside a character of UTF-8. */
export function startsInsideCharacter(cells: usize, count: i32): bool {
  let found = 0;
  for (let row = 0; row < count; row++)
    found |=
      i32((load<u8>(startOf(cells, row)) & 0xc0) == 0x80) & i32(endOf(cells, row) > startOf(cells, row));
  return found != 0;
}

export function sizeOfLongest(cells: usize, count: i32): usize {
  let most: usize = 0;
  for (let row = 0; row < count; row++) most = max(most, endOf(cells, row) - startOf(cells, row));
  return most;
}

export function countWord(words: usize, count: i32, word: usize): i32 {
  let found = 0;
  for (let row = 0; row < count; row++) found += i32(wordAt(words, row) == word);
  return found;
}

/** Moves the first `present` cells to the rows that have this level, and makes the others null. */
export function spreadCells(column: usize, present: i32, levels: usize, level: usize, count: i32): void {
  for (let row = count - 1; row >= 0; row--) {
    const mask = -i32(wordAt(levels, row) == level);
    present += mask;
    store<i64>(cellOf(column, row), load<i64>(cellOf(column, present)) & (<i64>mask));
    setFlags(column, row, (flagsOf(column, present) & mask) | (NULL & ~mask));
  }
}

/** Turns cells of big-endian bytes into numbers, up to one that does not fit 128 bits, whose row it returns. */
export function readBigEndian(column: usize, row: i32, count: i32, spare: usize): i32 {
  const reversed = pinned(i8x16(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0));
  for (; row < count; row++) {
    if (flagsOf(column, row) & NULL) continue;
    const start = startOf(column, row);
    const end = endOf(column, row);
    const sign = end > start ? (<i32>load<i8>(start)) >> 7 : 0;
    for (let at = start; at + WIDE_BYTES < end; at++)
      if (<i32>load<i8>(at) != sign || (<i32>load<i8>(at + 1)) >> 7 != sign) return row;
    const bytes = i8x16.swizzle(v128.load(end - WIDE_BYTES), reversed);
    const value = v128.bitselect(bytes, i8x16.splat(<i8>sign), firstLanes(end - start));
    setExact(
      column,
      row,
      i64x2.extract_lane(value, 0),
      i64x2.extract_lane(value, 1),
      spare + row * WIDE_BYTES,
    );
  }
  return row;
}

/** Divides 64-bit numbers by a thousand, up to one that has a remainder, whose row it returns. */
export function takeThousandths(column: usize, row: i32, count: i32): i32 {
  for (; row < count; row++) {
    const flags = flagsOf(column, row);
    if (flags & NULL) continue;
    const value = flags & WIDE ? load<i64>(startOf(column, row)) : <i64>load<f64>(cellOf(column, row));
    if (value % 1000 != 0) break;
    setExact(column, row, value / 1000, value >> 63, startOf(column, row));
  }
  return row;
}

/** Lists the rows that are not null, and returns how many. */
export function listPresent(column: usize, count: i32, rows: usize): i32 {
  let present = 0;
  for (let row = 0; row < count; row++) {
    setWord(rows, present, row);
    present += ~flagsOf(column, row) & NULL;
  }
  return present;
}

/** Copies cells' bytes end to end, each after its size if `areSized`. Returns the end. */
export function writeSpans(cells: usize, count: i32, areSized: bool, out: usize): usize {
  const gap: usize = areSized ? 4 : 0;
  for (let row = 0; row < count; row++) {
    const size = endOf(cells, row) - startOf(cells, row);
    store<u32>(out, size);
    out = copy(out + gap, startOf(cells, row), size);
  }
  return out;
}

/** Turns little-endian numbers of 16 bytes into big-endian ones of `width`, which may lie over them. */
export function writeBigEndian(from: usize, count: i32, width: usize, out: usize): void {
  const lanes = pinned(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  const reversed = pinned(i8x16.sub(i8x16.splat(<i8>(width - 1)), lanes));
  for (let row = 0; row < count; row++, from += WIDE_BYTES, out += width)
    v128.store(out, i8x16.swizzle(v128.load(from), reversed));
}

/** RESULT_COUNT is the row with the least bytes, and RESULT_END that with the greatest. None may be null. */
export function findExtremes(cells: usize, count: i32): void {
  let least = 0;
  let greatest = 0;
  for (let row = 1; row < count; row++) {
    const start = startOf(cells, row);
    const end = endOf(cells, row);
    if (compareBytes(start, end, startOf(cells, least), endOf(cells, least)) < 0) least = row;
    else if (compareBytes(start, end, startOf(cells, greatest), endOf(cells, greatest)) > 0) greatest = row;
  }
  setWord(0, RESULT_COUNT, least);
  setWord(0, RESULT_END, greatest);
}
