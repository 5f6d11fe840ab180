import { FLAGS_AT, MISSING, NULL, SEEN_ESCAPES, SEEN_QUOTES, UNCHANGED } from '../layout';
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
function isQuoted(start: usize, end: usize, quote: i32): bool {
  return ((<i32>(<i32>load<u8>(start) == quote)) & (<i32>(end - start >= 2))) != 0;
}

/** Points a cell at a field, without its quotes, and returns its size. It has no branch on whether there are any. */
// @inline
function setField(
  column: usize,
  row: i32,
  start: usize,
  end: usize,
  quote: i32,
  seen: i32,
  index: RecordIndex,
): usize {
  if (quote >= 0) {
    const quotes = <usize>isQuoted(start, end, quote);
    start += quotes;
    end -= quotes;
    if (seen & SEEN_ESCAPES && quotes && contains(start, end, i8x16.splat(<i8>quote))) {
      end = undouble(start, end, quote, start + index.mirrorOffset);
      start += index.mirrorOffset;
    }
  }
  store<u64>(cellOf(column, row), (<u64>start) | ((<u64>end) << 32));
  return end - start;
}

/** For adjacent records that are all whole, where no text is a marker. */
// @inline
function cutPlainFields(
  first: i32,
  count: i32,
  field: i32,
  quote: i32,
  seen: i32,
  dialect: Dialect,
  index: RecordIndex,
  column: usize,
): usize {
  const stride = (<usize>dialect.pieces) << 2;
  let ends = index.fieldEnds + ((wordAt(index.firstFields, first) + field) << 2);
  let starts = field == 0 ? index.starts + ((<usize>first) << 2) : ends - 4;
  const startStride: usize = field == 0 ? 4 : stride;
  const gap: usize = field == 0 ? 0 : dialect.delimiterSize;
  let longest: usize = 0;
  for (let row = 0; row < count; row++, starts += startStride, ends += stride)
    longest = max(
      longest,
      setField(column, row, wordAt(starts, 0) + gap, wordAt(ends, 0), quote, seen, index),
    );
  memory.fill(column + FLAGS_AT, 0, count);
  return longest;
}

/**
 * Points a column at one field of the listed records, without its quotes, and flags the markers.
 * A field that a record lacks is null. Returns the size of the longest.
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
): usize {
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
  const isPlain = <i32>nullsSize < 0 && <i32>unchangedSize < 0 && !dialect.trims && !hasEscapes;
  if (isPlain && areAllGood && <i32>wordAt(records, count - 1) == first + count - 1) {
    if (quote < 0) return cutPlainFields(first, count, field, -1, 0, dialect, index, column);
    return cutPlainFields(first, count, field, quote, seen, dialect, index, column);
  }
  let longest: usize = 0;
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
    longest = max(
      longest,
      setField(column, row, start, flags ? start : end, isBare ? -1 : quote, seen, index),
    );
    setFlags(column, row, flags);
  }
  return longest;
}
