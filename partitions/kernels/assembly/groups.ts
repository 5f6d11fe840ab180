// Groups lie in pages of BATCH_ROWS. `pages` lists, for each page, the address of one of its columns or of its places.
import { BATCH_ROWS, NULL, PLACE_BYTES, WIDE } from '../layout';
import { cellOf, fitsDouble, flagsOf, SAFE, startOf, setFlags, setWord, wordAt } from './cells';
import { flagsSeen } from './columns';

const HIGH_MAX: i64 = 1 << 61;

/** Adds a cell to a wide total in place, unless the sum is not wide, or nears 38 digits. */
function addToWide(total: usize, column: usize, row: i32): bool {
  const isWide = flagsOf(column, row) & WIDE;
  const addend = isWide ? load<i64>(startOf(column, row)) : <i64>load<f64>(cellOf(column, row));
  const upper = isWide ? load<i64>(startOf(column, row), 8) : addend >> 63;
  const low = load<i64>(total) + addend;
  const high = load<i64>(total, 8) + upper + i64(<u64>low < <u64>addend);
  if (<u64>(high + HIGH_MAX) > <u64>(2 * HIGH_MAX) || fitsDouble(low, high)) return false;
  store<i64>(total, low);
  store<i64>(total, high, 8);
  return true;
}

/**
 * Adds each row to its group's subtotal: a double, `stride` bytes after the last group's. What no double can hold goes to
 * the group's total in the pages, if that is wide and `isRoomy` says that it may have 38 digits. Returns the first row
 * that it cannot add.
 */
export function sumGroups(
  column: usize,
  numbers: usize,
  row: i32,
  count: i32,
  subtotals: usize,
  stride: usize,
  pages: usize,
  isRoomy: bool,
): i32 {
  // The shorter the loop, the more of its cache misses the processor waits for at once.
  if (row == 0 && flagsSeen(column, count) == 0)
    for (; row < count; row++) {
      const subtotal = subtotals + wordAt(numbers, row) * stride;
      const sum = load<f64>(subtotal) + (load<f64>(cellOf(column, row)) + 0.0);
      if (!(abs(sum) <= <f64>SAFE)) break;
      store<f64>(subtotal, sum);
    }
  for (; row < count; row++) {
    const flags = flagsOf(column, row);
    if (flags & NULL) continue;
    const group = wordAt(numbers, row);
    const sum = load<f64>(subtotals + group * stride) + (load<f64>(cellOf(column, row)) + 0.0);
    if (!(flags & WIDE) && abs(sum) <= <f64>SAFE) {
      store<f64>(subtotals + group * stride, sum);
      continue;
    }
    const totals = wordAt(pages, <i32>(group / BATCH_ROWS));
    const at = <i32>(group % BATCH_ROWS);
    if (!isRoomy || !(flagsOf(totals, at) & WIDE) || !addToWide(startOf(totals, at), column, row)) break;
  }
  return row;
}

/** Gives a page's groups their subtotals, up to one that has a total too, which it returns. A subtotal of -0 is none. */
export function placeSubtotals(subtotals: usize, stride: usize, row: i32, count: i32, totals: usize): i32 {
  for (; row < count; row++) {
    const bits = load<i64>(subtotals + <usize>row * stride);
    if (bits == i64.MIN_VALUE) continue;
    if (!(flagsOf(totals, row) & NULL)) break;
    store<i64>(cellOf(totals, row), bits);
    setFlags(totals, row, 0);
  }
  return row;
}

/** Gives each group the earliest place of its rows. Groups from `known` on are new, and come in order. */
export function placeGroups(
  places: usize,
  numbers: usize,
  count: i32,
  known: usize,
  isOrdered: bool,
  pages: usize,
): void {
  for (let row = 0; row < count; row++, places += PLACE_BYTES) {
    const group = wordAt(numbers, row);
    if (isOrdered && group != known) continue;
    const first = wordAt(pages, <i32>(group / BATCH_ROWS)) + (group % BATCH_ROWS) * PLACE_BYTES;
    if (group == known) known++;
    else {
      const gap = load<f64>(places) - load<f64>(first);
      if (gap > 0 || (gap == 0 && load<f64>(places, 8) >= load<f64>(first, 8))) continue;
    }
    v128.store(first, v128.load(places));
    store<u64>(first, load<u64>(places, 16), 16);
  }
}

/** A stable counting sort. `ends` comes as one zero more than there are buckets, and is left with where each bucket ends. */
export function groupWords(
  items: usize,
  buckets: usize,
  count: i32,
  bucketCount: i32,
  ends: usize,
  out: usize,
): void {
  for (let row = 0; row < count; row++) {
    const next = <i32>wordAt(buckets, row) + 1;
    setWord(ends, next, wordAt(ends, next) + 1);
  }
  for (let bucket = 1; bucket < bucketCount; bucket++)
    setWord(ends, bucket, wordAt(ends, bucket) + wordAt(ends, bucket - 1));
  for (let row = 0; row < count; row++) {
    const bucket = <i32>wordAt(buckets, row);
    const at = wordAt(ends, bucket);
    setWord(out, <i32>at, wordAt(items, row));
    setWord(ends, bucket, at + 1);
  }
}
