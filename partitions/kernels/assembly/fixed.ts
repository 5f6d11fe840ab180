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
      const low = <u64>i64x2.extract_lane(kept, 0);
      const high = <u64>i64x2.extract_lane(kept, 1);
      const size: usize = 16 - <usize>((clz(high) + (clz(low) & -u64(high == 0))) >> 3);
      end += (at + size - end) & -(<usize>(size != 0));
      all = v128.or(all, kept);
    }
    setSpan(column, row, start, end);
  }
  return i8x16.bitmask(all) == 0;
}

/** A table's entries for the bytes below 64. Others give 0. */
// @inline
function lookedUp(bytes: v128, table: usize, sixteen: v128): v128 {
  const second = i8x16.sub(bytes, sixteen);
  const third = i8x16.sub(second, sixteen);
  const fourth = i8x16.sub(third, sixteen);
  return v128.or(
    v128.or(i8x16.swizzle(v128.load(table), bytes), i8x16.swizzle(v128.load(table, 16), second)),
    v128.or(i8x16.swizzle(v128.load(table, 32), third), i8x16.swizzle(v128.load(table, 48), fourth)),
  );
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
 * Turns the cells of a code page of single bytes into UTF-8, from `out` on, where each byte may take three. `table` has the
 * ASCII character of each byte, or 0; and then a word for each, with its UTF-8 and in the top byte the size of that.
 * Returns false if a byte has none. RESULT_END is the end of the room used.
 */
export function translateCells(column: usize, count: i32, table: usize, out: usize, result: usize): bool {
  const sixteen = repeated(16);
  const sixtyFour = repeated(64);
  const zeros = pinned(i8x16.splat(0));
  for (let row = 0; row < count; row++) {
    const start = startOf(column, row);
    const size = endOf(column, row) - start;
    let others = zeros;
    // EBCDIC has only control characters below 64.
    for (let at: usize = 0; at < size; at += 16) {
      const low = i8x16.sub(v128.load(start + at), sixtyFour);
      const middle = i8x16.sub(low, sixtyFour);
      const high = i8x16.sub(middle, sixtyFour);
      const text = v128.or(
        v128.or(lookedUp(low, table + 64, sixteen), lookedUp(middle, table + 128, sixteen)),
        lookedUp(high, table + 192, sixteen),
      );
      v128.store(out + at, text);
      others = v128.or(others, v128.and(i8x16.eq(text, zeros), firstLanes(size - at)));
    }
    const end = v128.any_true(others) ? translateBytes(start, start + size, table + 256, out) : out + size;
    if (end == 0) return false;
    setSpan(result, row, out, end);
    setFlags(result, row, flagsOf(column, row));
    out = end;
  }
  setWord(0, RESULT_END, out);
  return true;
}
