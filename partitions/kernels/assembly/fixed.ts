// Reads the fields of records in which each has a place and a width of its own.
import { FLAGS_AT, NULL, PLACE_BYTES, RESULT_END } from '../layout';
import { firstLanes, pinned, repeated } from './bytes';
import { cellOf, endOf, flagsOf, setFlags, setSpan, setWord, startOf, wordAt } from './cells';
import { fold, stripeDigest } from './hash';

/** Points a column at records that lie end to end, and gives them places that count up. */
export function spanFixed(
  start: usize,
  length: usize,
  count: i32,
  column: usize,
  ordinal: f64,
  origin: f64,
  places: usize,
): void {
  for (let row = 0; row < count; row++, start += length, places += PLACE_BYTES) {
    setSpan(column, row, start, start + length);
    store<f64>(places, ordinal + row);
    store<u64>(places, 0, 8);
    store<f64>(places, origin + row, 16);
  }
}

export function startsOf(column: usize, rows: usize, count: i32, addresses: usize): void {
  for (let at = 0; at < count; at++) setWord(addresses, at, startOf(column, <i32>wordAt(rows, at)));
}

/** Points a column at the same bytes after each of some addresses. The address 0 gives a null. */
export function spanPlaced(addresses: usize, count: i32, position: usize, width: usize, column: usize): void {
  const span = i64x2.splat((<u64>position) | ((<u64>(position + width)) << 32));
  memory.fill(column + FLAGS_AT, 0, count);
  let least = i32x4.splat(-1);
  let row = 0;
  for (; row + 4 <= count; row += 4) {
    const four = v128.load(addresses + 4 * row);
    least = i32x4.min_u(least, four);
    v128.store(cellOf(column, row), i32x4.add(span, v128.shuffle<u32>(four, four, 0, 0, 1, 1)));
    v128.store(cellOf(column, row), i32x4.add(span, v128.shuffle<u32>(four, four, 2, 2, 3, 3)), 16);
  }
  for (row = i32x4.all_true(least) ? row : 0; row < count; row++) {
    const address = wordAt(addresses, row);
    if (address != 0) setSpan(column, row, address + position, address + position + width);
    else {
      setSpan(column, row, 0, 0);
      setFlags(column, row, NULL);
    }
  }
}

/** Digests the same bytes after each address. `ranges` has pairs: a position, and the one after the last. */
export function digestPlaced(
  addresses: usize,
  count: i32,
  ranges: usize,
  rangeCount: i32,
  digests: usize,
): void {
  for (let row = 0; row < count; row++) {
    const record = wordAt(addresses, row);
    let digest: u64 = 0;
    for (let range = 0; range < rangeCount; range++)
      digest = fold(digest, stripeDigest(record + startOf(ranges, range), record + endOf(ranges, range)));
    store<u64>(cellOf(digests, row), digest);
  }
}

/** The end of a cell so far, given its 16 bytes at an address with their padding zeroed. */
// @inline
function endAfter(end: usize, at: usize, kept: v128): usize {
  const low = <u64>i64x2.extract_lane(kept, 0);
  const high = <u64>i64x2.extract_lane(kept, 1);
  const size: usize = 16 - <usize>((clz(high) + (clz(low) & -u64(high == 0))) >> 3);
  return end + ((at + size - end) & -(<usize>(size != 0)));
}

/** Takes a pad byte and zeros off the ends of the cells. Returns whether what is left has only ASCII's bytes. */
export function unpadCells(column: usize, count: i32, pad: i32): bool {
  const pads = repeated(pad);
  let all = i8x16.splat(0);
  for (let row = 0; row < count; row++) {
    const start = startOf(column, row);
    const limit = endOf(column, row);
    let end = start;
    for (let at = start; at < limit; at += 16) {
      const bytes = v128.and(v128.load(at), firstLanes(limit - at));
      const kept = v128.andnot(bytes, i8x16.eq(bytes, pads));
      end = endAfter(end, at, kept);
      all = v128.or(all, kept);
    }
    setSpan(column, row, start, end);
  }
  return i8x16.bitmask(all) == 0;
}

// @inline
function isPadding(byte: i32, pad: i32): bool {
  return byte == pad || byte == 0;
}

/** Returns the end of the text, or 0 at a byte that has no character of its own. */
function translateBytes(at: usize, end: usize, characters: usize, out: usize): usize {
  for (; at < end; at++) {
    const character = wordAt(characters, load<u8>(at));
    if (character == 0) return 0;
    store<u32>(out, character);
    out += character >> 24;
  }
  return out;
}

/**
 * Unpads the cells of an EBCDIC page of single bytes and turns them into UTF-8, from `out` on, where each byte may take three.
 * `table` is described where it is made. Returns false if a byte has no character. RESULT_END is the end of the room used.
 */
export function translateCells(
  column: usize,
  count: i32,
  pad: i32,
  table: usize,
  out: usize,
  result: usize,
): bool {
  const pads = repeated(pad);
  const marks4 = v128.load(table);
  const marks5 = v128.load(table, 16);
  const marks6 = v128.load(table, 32);
  const marks7 = v128.load(table, 48);
  const bases = v128.load(table, 64);
  const lowBits = v128.load(table, 80);
  const highBits = v128.load(table, 96);
  const fifteen = repeated(15);
  const sixteen = repeated(16);
  const sixtyFour = repeated(64);
  const zeros = pinned(i8x16.splat(0));
  for (let row = 0; row < count; row++) {
    const start = startOf(column, row);
    const width = endOf(column, row) - start;
    let size: usize = 0;
    let others = zeros;
    // A code of a few bytes is done sooner without vectors.
    const isShort = width <= 4;
    if (isShort) for (size = width; size > 0 && isPadding(load<u8>(start + size - 1), pad);) size--;
    for (let at: usize = 0; !isShort && at < width; at += 16) {
      const bytes = v128.load(start + at);
      const kept = v128.andnot(v128.and(bytes, firstLanes(width - at)), i8x16.eq(bytes, pads));
      size = endAfter(size, at, kept);
      const high = i8x16.shr_u(bytes, 4);
      const low = v128.and(bytes, fifteen);
      const isInRun = v128.and(i8x16.swizzle(lowBits, low), i8x16.swizzle(highBits, high));
      let text = v128.andnot(i8x16.add(i8x16.swizzle(bases, high), low), i8x16.eq(isInRun, zeros));
      let mark = i8x16.sub(bytes, sixtyFour);
      text = v128.or(text, i8x16.swizzle(marks4, mark));
      text = v128.or(text, i8x16.swizzle(marks5, (mark = i8x16.sub(mark, sixteen))));
      text = v128.or(text, i8x16.swizzle(marks6, (mark = i8x16.sub(mark, sixteen))));
      text = v128.or(text, i8x16.swizzle(marks7, i8x16.sub(mark, sixteen)));
      v128.store(out + at, text);
      others = v128.or(others, v128.and(i8x16.eq(text, zeros), kept));
    }
    const end =
      isShort || v128.any_true(others) ? translateBytes(start, start + size, table + 112, out) : out + size;
    if (end == 0) return false;
    setSpan(result, row, out, end);
    setFlags(result, row, flagsOf(column, row));
    out = end;
  }
  setWord(0, RESULT_END, out);
  return true;
}
