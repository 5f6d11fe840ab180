// A packed field is a size byte and that many bytes. Two sizes have other meanings:
// TAG_NULL stands alone, and TAG_FLAGGED is followed by the flags and a 32-bit size.
import {
  CELL_BYTES,
  FLAGS_AT,
  IS_TEXT,
  NULL,
  PLACE_BYTES,
  RESULT_END,
  RESULT_SEEN,
  ROW_KEY_AT,
  ROW_KEY_SIZE_AT,
  ROW_PLACE_AT,
  WIDE,
} from '../layout';
import { atMost, copy } from './bytes';
import { cellOf, columnOf, endOf, flagsOf, setFlags, setSpan, setWord, startOf, wordAt } from './cells';

const TAG_NULL: usize = 254;
const TAG_FLAGGED: usize = 255;
const WARM_ROWS = 32;

// @inline
export function keySizeOf(row: usize): usize {
  return load<u32>(row, ROW_KEY_SIZE_AT);
}

// @inline
export function keyEndOf(row: usize): usize {
  return row + ROW_KEY_AT + keySizeOf(row);
}

/** Packs rows until `limit` is near, lists their addresses, and returns the next row. RESULT_END is the output's end. */
export function packRows(
  columns: usize,
  width: i32,
  keys: usize,
  places: usize,
  row: i32,
  count: i32,
  addresses: usize,
  out: usize,
  limit: usize,
): i32 {
  for (; row < count; row++) {
    setWord(0, RESULT_END, out);
    const packed = out;
    const keySize = endOf(keys, row) - startOf(keys, row);
    if (out + ROW_KEY_AT + keySize > limit) return row;
    store<u32>(out, keySize, ROW_KEY_SIZE_AT);
    copy(out + ROW_PLACE_AT, places + <usize>row * PLACE_BYTES, PLACE_BYTES);
    out = copy(out + ROW_KEY_AT, startOf(keys, row), keySize);
    for (let index = 0; index < width; index++) {
      const entry = wordAt(columns, index);
      const column = columnOf(entry);
      const flags = flagsOf(column, row);
      let start = cellOf(column, row);
      let size: usize = CELL_BYTES;
      if (flags & NULL) size = 0;
      else if (((<i32>entry) & IS_TEXT) | (flags & WIDE)) {
        start = startOf(column, row);
        size = endOf(column, row) - start;
      }
      if (out + size + 6 > limit) return row;
      if (flags == 0 && size < TAG_NULL) store<u8>(out++, size);
      else if (flags == NULL) store<u8>(out++, TAG_NULL);
      else {
        store<u8>(out, TAG_FLAGGED);
        store<u8>(out, flags, 1);
        store<u32>(out, size, 2);
        out += 6;
      }
      out = copy(out, start, size);
    }
    store<u32>(packed, out - packed);
    setWord(addresses, row, packed);
  }
  setWord(0, RESULT_END, out);
  return row;
}

/** Points columns at the fields of packed rows. The address 0 stands for a row of nulls, and leaves its place alone. */
export function unpackRows(addresses: usize, count: i32, columns: usize, width: i32, places: usize): void {
  let absent = 0;
  for (let row = 0; row < count; row++) absent |= i32(wordAt(addresses, row) == 0);
  for (let index = 0; absent && index < width; index++) {
    memory.fill(columnOf(wordAt(columns, index)), 0, <usize>count * CELL_BYTES);
    memory.fill(columnOf(wordAt(columns, index)) + FLAGS_AT, <u8>NULL, count);
  }
  for (let row = 0; row < count; row++, places += PLACE_BYTES) {
    if ((row & (WARM_ROWS - 1)) == 0) warmUp(addresses, row, min(count, row + WARM_ROWS));
    const packed = wordAt(addresses, row);
    if (packed == 0) continue;
    v128.store(places, v128.load(packed, ROW_PLACE_AT));
    store<u64>(places, load<u64>(packed + 16, ROW_PLACE_AT), 16);
    let at = keyEndOf(packed);
    for (let index = 0; index < width; index++) {
      const entry = wordAt(columns, index);
      const column = columnOf(entry);
      let size = <usize>load<u8>(at++);
      let flags = 0;
      if (size == TAG_NULL) {
        flags = NULL;
        size = 0;
      } else if (size == TAG_FLAGGED) {
        flags = load<u8>(at);
        size = load<u32>(at, 1);
        at += 5;
      }
      if (((<i32>entry) & IS_TEXT) | (flags & (WIDE | NULL))) setSpan(column, row, at, at + size);
      else store<u64>(cellOf(column, row), load<u64>(at));
      setFlags(column, row, flags);
      at += size;
    }
  }
}

/** Lists up to `most` whole rows, and returns how many. RESULT_END is the address after them. */
export function listRows(at: usize, end: usize, most: i32, addresses: usize): i32 {
  let count = 0;
  for (; count < most && at + 4 <= end && <usize>load<u32>(at) <= end - at; at += load<u32>(at)) {
    setWord(addresses, count++, at);
  }
  setWord(0, RESULT_END, at);
  return count;
}

export function rowKeys(addresses: usize, count: i32, keys: usize): void {
  for (let row = 0; row < count; row++) {
    const packed = wordAt(addresses, row);
    setSpan(keys, row, packed + ROW_KEY_AT, keyEndOf(packed));
  }
}

/** Takes one part of the rows' places as cells, which lie `stride` apart. */
export function rowPlaces(addresses: usize, count: i32, part: usize, out: usize, stride: usize): void {
  for (let row = 0; row < count; row++, out += stride)
    store<u64>(out, load<u64>(wordAt(addresses, row) + 8 * part, ROW_PLACE_AT));
}

/** Reads the starts of scattered rows, with no branch to mispredict, so that the processor waits for them all at once. */
// @inline
function warmUp(addresses: usize, row: i32, end: i32): void {
  let seen: usize = 0;
  for (; row < end; row++) seen ^= load<u32>(wordAt(addresses, row)) ^ load<u32>(wordAt(addresses, row), 64);
  setWord(0, RESULT_SEEN, seen);
}

/** As `warmUp`, and then reads the lines that follow, if the first row is a long one. */
// @inline
function warmUpWhole(addresses: usize, row: i32, end: i32): void {
  let seen: usize = 0;
  const isLong = load<u32>(wordAt(addresses, row)) > 128;
  warmUp(addresses, row, end);
  for (; isLong && row < end; row++) {
    const packed = wordAt(addresses, row);
    const last = <usize>load<u32>(packed) - 1;
    seen ^=
      load<u8>(packed + atMost(last, 128)) ^ load<u8>(packed + atMost(last, 192)) ^ load<u8>(packed + last);
  }
  setWord(0, RESULT_SEEN, seen);
}

/**
 * Copies rows end to end while they fit below `limit`, lists the copies, and returns the next row.
 * RESULT_END is the output's end.
 */
export function copyRows(
  addresses: usize,
  row: i32,
  count: i32,
  copies: usize,
  out: usize,
  limit: usize,
): i32 {
  for (; row < count; row++) {
    if ((row & (WARM_ROWS - 1)) == 0) warmUpWhole(addresses, row, min(count, row + WARM_ROWS));
    const packed = wordAt(addresses, row);
    const size = <usize>load<u32>(packed);
    if (out + size > limit) break;
    if (copies) setWord(copies, row, out);
    out = copy(out, packed, size);
  }
  setWord(0, RESULT_END, out);
  return row;
}
