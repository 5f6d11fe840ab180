// Groups that keep the cells of one of their rows. `columns` lists some of a batch's columns, with IS_TEXT marks, and
// `pages` has the same list for each page of groups. A kernel that takes rows lists their groups in `takers`, and returns
// how many there are.
import { BATCH_ROWS, IS_TEXT, NULL, RESULT_END, WIDE } from '../layout';
import { compareBytes, copy } from './bytes';
import { cellOf, columnOf, endOf, flagsOf, setFlags, setSpan, setWord, startOf, wordAt } from './cells';

/** Marks a cell that still points into the batch that it came from. */
const BORROWED = 128;

// @inline
function pageOf(group: usize, pages: usize, width: i32): usize {
  return pages + (((group / BATCH_ROWS) * <usize>width) << 2);
}

// @inline
function take(columns: usize, width: i32, row: i32, page: usize, at: i32): void {
  for (let index = 0; index < width; index++) {
    const entry = wordAt(columns, index);
    const flags = flagsOf(columnOf(entry), row) & (NULL | WIDE);
    const hasBytes = flags == WIDE || (flags == 0 && (entry & IS_TEXT) != 0);
    store<u64>(cellOf(wordAt(page, index), at), load<u64>(cellOf(columnOf(entry), row)));
    setFlags(wordAt(page, index), at, hasBytes ? flags | BORROWED : flags);
  }
}

/** Groups from `known` on are new, and come in order. Each takes its first row. */
export function takeFirsts(
  columns: usize,
  width: i32,
  numbers: usize,
  count: i32,
  known: usize,
  pages: usize,
  takers: usize,
): i32 {
  let taken = 0;
  for (let row = 0; row < count; row++) {
    if (wordAt(numbers, row) != known) continue;
    take(columns, width, row, pageOf(known, pages, width), <i32>(known % BATCH_ROWS));
    setWord(takers, taken++, known++);
  }
  return taken;
}

/** For numbers of which one or both are wide. */
function compareWide(a: usize, aRow: i32, b: usize, bRow: i32): i32 {
  if (!(flagsOf(b, bRow) & WIDE)) return load<i64>(startOf(a, aRow), 8) < 0 ? -1 : 1;
  if (!(flagsOf(a, aRow) & WIDE)) return load<i64>(startOf(b, bRow), 8) < 0 ? 1 : -1;
  const first = startOf(a, aRow);
  const second = startOf(b, bRow);
  if (load<i64>(first, 8) != load<i64>(second, 8)) return load<i64>(first, 8) < load<i64>(second, 8) ? -1 : 1;
  return <i32>(load<u64>(first) > load<u64>(second)) - <i32>(load<u64>(first) < load<u64>(second));
}

// @inline
function compareCells(entry: usize, row: i32, kept: usize, at: i32): i32 {
  const column = columnOf(entry);
  if (entry & IS_TEXT)
    return compareBytes(startOf(column, row), endOf(column, row), startOf(kept, at), endOf(kept, at));
  if ((flagsOf(column, row) | flagsOf(kept, at)) & WIDE) return compareWide(column, row, kept, at);
  const gap = load<f64>(cellOf(column, row)) - load<f64>(cellOf(kept, at));
  return <i32>(gap > 0) - <i32>(gap < 0);
}

/**
 * Each group takes the row that is greatest in the first `deciding` columns, or least if `sign` is -1. A row with a null
 * in the first is passed over.
 */
export function takeExtremes(
  columns: usize,
  width: i32,
  deciding: i32,
  sign: i32,
  numbers: usize,
  count: i32,
  pages: usize,
  takers: usize,
): i32 {
  const first = columnOf(wordAt(columns, 0));
  let taken = 0;
  for (let row = 0; row < count; row++) {
    if (flagsOf(first, row) & NULL) continue;
    const group = wordAt(numbers, row);
    const page = pageOf(group, pages, width);
    const at = <i32>(group % BATCH_ROWS);
    let order = flagsOf(wordAt(page, 0), at) & NULL ? sign : 0;
    for (let index = 0; order == 0 && index < deciding; index++)
      order = compareCells(wordAt(columns, index), row, wordAt(page, index), at);
    if (order * sign <= 0) continue;
    take(columns, width, row, page, at);
    setWord(takers, taken++, group);
  }
  return taken;
}

/**
 * Copies the bytes that the takers' cells of one column point to, until `limit` is near, and returns the next taker.
 * RESULT_END is the end of the copies.
 */
export function ownCells(
  pages: usize,
  width: i32,
  index: i32,
  takers: usize,
  taker: i32,
  taken: i32,
  out: usize,
  limit: usize,
): i32 {
  for (; taker < taken; taker++) {
    const group = wordAt(takers, taker);
    const column = wordAt(pageOf(group, pages, width), index);
    const at = <i32>(group % BATCH_ROWS);
    if (!(flagsOf(column, at) & BORROWED)) continue;
    const size = endOf(column, at) - startOf(column, at);
    if (out + size > limit) break;
    copy(out, startOf(column, at), size);
    setSpan(column, at, out, out + size);
    setFlags(column, at, flagsOf(column, at) ^ BORROWED);
    out += size;
  }
  setWord(0, RESULT_END, out);
  return taker;
}
