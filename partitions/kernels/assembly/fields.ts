import { CELL_BYTES, FLAGS_AT, MISSING, NULL, SEEN_ESCAPES, SEEN_QUOTES, UNCHANGED } from '../layout';
import { contains, CR, isBlank, sameBytes } from './bytes';
import { cellOf, endOf, setFlags, setSpan, startOf, wordAt } from './cells';
import { Dialect, RecordIndex } from './dialect';

/** Copies a quoted field's text with each doubled quote made single. Returns the end of the copy. */
function undouble(start: usize, end: usize, quote: i32, to: usize): usize {
  for (let at = start; at < end; at++) {
    const byte = <i32>load<u8>(at);
    store<u8>(to++, byte);
    if (byte == quote) at++;
  }
  return to;
}

/**
 * As `undouble`, and leaves out each escape character that stands before something special. `quote` is -1 for a bare
 * field. What a last one escapes is a delimiter that was trimmed as a blank, and lies just after the field.
 */
function unescape(start: usize, end: usize, quote: i32, dialect: Dialect, to: usize): usize {
  for (let at = start; at < end; at++) {
    const next = <i32>load<u8>(at, 1);
    const isSpecial =
      next == dialect.escape ||
      next == dialect.quote ||
      next == <i32>load<u8>(dialect.delimiter) ||
      next == dialect.terminator ||
      (next == CR && at + 1 < end);
    if (<i32>load<u8>(at) == quote || (<i32>load<u8>(at) == dialect.escape && isSpecial)) at++;
    store<u8>(to++, load<u8>(at));
  }
  return to;
}

// @inline
export function isQuoted(start: usize, end: usize, quote: i32): bool {
  return ((<i32>(<i32>load<u8>(start) == quote)) & (<i32>(end - start >= 2))) != 0;
}

/** Points a cell at a field, without its quotes. */
// @inline
function setField(
  column: usize,
  row: i32,
  start: usize,
  end: usize,
  quote: i32,
  seen: i32,
  mirror: usize,
): void {
  if (isQuoted(start, end, quote)) {
    start++;
    end--;
    if (seen & SEEN_ESCAPES && contains(start, end, i8x16.splat(<i8>quote))) {
      end = undouble(start, end, quote, start + mirror);
      start += mirror;
    }
  }
  setSpan(column, row, start, end);
}

/** Points a column at the fields from `first` to `last`, as they are, of adjacent records that are all whole. */
export function spanFields(
  record: i32,
  count: i32,
  first: i32,
  last: i32,
  dialect: Dialect,
  index: RecordIndex,
  column: usize,
): void {
  const stride = (<usize>dialect.pieces) << 2;
  const fields = index.fieldEnds + (wordAt(index.firstFields, record) << 2);
  const limit = cellOf(column, count);
  memory.fill(column + FLAGS_AT, 0, count);
  let ends = fields + ((<usize>last) << 2);
  if (first == last && first > 0) {
    // The end of the field before it, and its own, are already a cell.
    const gap = <u64>dialect.delimiterSize;
    for (let cell = column; cell < limit; cell += CELL_BYTES, ends += stride)
      store<u64>(cell, load<u64>(ends - 4) + gap);
    return;
  }
  let starts = first == 0 ? index.starts + ((<usize>record) << 2) : fields + ((<usize>first) << 2) - 4;
  const startStride: usize = first == 0 ? 4 : stride;
  const gap: usize = first == 0 ? 0 : dialect.delimiterSize;
  for (let cell = column; cell < limit; cell += CELL_BYTES, starts += startStride, ends += stride)
    store<u64>(cell, (<u64>(load<u32>(starts) + gap)) | ((<u64>load<u32>(ends)) << 32));
}

/**
 * Takes the quotes off a column's spans, and flags a marker of fewer than eight bytes. Nulls come at random, so they
 * take no branch.
 */
// @inline
function settleSpans(
  column: usize,
  count: i32,
  marker: usize,
  size: usize,
  quote: i32,
  seen: i32,
  mirror: usize,
  hasMarker: bool,
): void {
  const mask = (u64(1) << (u64(size) << 3)) - 1;
  const word = load<u64>(marker) & mask;
  for (let row = 0; row < count; row++) {
    const span = load<u64>(cellOf(column, row));
    const head = load<u64>(<usize>span);
    if (hasMarker) {
      const isNull = i32((((head ^ word) & mask) | u64((<usize>(span >> 32) - <usize>span) ^ size)) == 0);
      store<u64>(cellOf(column, row), span - ((u64(size) << 32) & -u64(isNull)));
      setFlags(column, row, isNull * NULL);
    }
    if (<i32>(head & 0xff) == quote)
      setField(column, row, startOf(column, row), endOf(column, row), quote, seen, mirror);
  }
}

/**
 * Points a column at one field of the listed records, without its quotes, and flags the markers.
 * A field that a record lacks is null.
 */
export function cutFields(
  records: usize,
  count: i32,
  field: i32,
  seen: i32,
  areAllGood: bool,
  dialect: Dialect,
  index: RecordIndex,
  column: usize,
): void {
  const quote = seen & SEEN_QUOTES ? dialect.quote : -1;
  const fieldEnds = index.fieldEnds;
  const firstFields = index.firstFields;
  const delimiterSize = dialect.delimiterSize;
  const marker = min(field, dialect.fields - 1);
  const nulls = startOf(dialect.nulls, marker);
  const nullsSize = endOf(dialect.nulls, marker);
  const unchangedSize = <usize>dialect.unchangedSize;
  const first = <i32>wordAt(records, 0);
  const hasEscapes = dialect.escape >= 0 && (seen & SEEN_ESCAPES) != 0;
  const isPlain = <i32>nullsSize < 8 && <i32>unchangedSize < 0 && !dialect.trims && !hasEscapes;
  if (isPlain && areAllGood && <i32>wordAt(records, count - 1) == first + count - 1) {
    spanFields(first, count, field, field, dialect, index, column);
    if (<i32>nullsSize >= 0)
      settleSpans(column, count, nulls, nullsSize, quote, seen, index.mirrorOffset, true);
    else if (quote >= 0) settleSpans(column, count, 0, 0, quote, seen, index.mirrorOffset, false);
    return;
  }
  for (let row = 0; row < count; row++) {
    const record = <i32>wordAt(records, row);
    const at = <i32>wordAt(firstFields, record) + field;
    if (at >= <i32>wordAt(firstFields, record + 1)) {
      setSpan(column, row, 0, 0);
      setFlags(column, row, NULL);
      continue;
    }
    let start = field == 0 ? wordAt(index.starts, record) : wordAt(fieldEnds, at - 1) + delimiterSize;
    let end = wordAt(fieldEnds, at);
    let flags = 0;
    let isBare = !isQuoted(start, end, quote);
    if (dialect.trims) {
      while (start < end && isBlank(load<u8>(start))) start++;
      while (start < end && isBlank(load<u8>(end - 1))) end--;
      if (dialect.padsQuotes) isBare = !isQuoted(start, end, quote);
    }
    if (isBare && end - start == nullsSize && sameBytes(start, nulls, nullsSize)) flags = NULL;
    else if (isBare && end - start == unchangedSize && sameBytes(start, dialect.unchanged, unchangedSize))
      flags = NULL | UNCHANGED | MISSING;
    if (hasEscapes && !flags && contains(start, end, i8x16.splat(<i8>dialect.escape))) {
      const copy = start + index.mirrorOffset;
      end = unescape(start + <usize>!isBare, end - <usize>!isBare, isBare ? -1 : quote, dialect, copy);
      start = copy;
      isBare = true;
    }
    setField(column, row, start, flags ? start : end, isBare ? -1 : quote, seen, index.mirrorOffset);
    setFlags(column, row, flags);
  }
}
