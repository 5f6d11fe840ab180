import { ALWAYS_QUOTED, NULL, RESULT_COUNT, RESULT_END, UNCHANGED, VERBATIM } from '../layout';
import { contains, copy, CR, firstLanes, repeated, sameBytes } from './bytes';
import { cellOf, endOf, flagsOf, setWord, startOf, wordAt } from './cells';
import { Dialect } from './dialect';

const LF = 10;

/** Whether a reader would find a delimiter of several bytes in this text, or where the text meets the next. */
function holdsDelimiter(start: usize, end: usize, dialect: Dialect): bool {
  for (let at = start; at < end; at++) {
    const here = min(end - at, dialect.delimiterSize);
    if (!sameBytes(at, dialect.delimiter, here)) continue;
    if (sameBytes(dialect.delimiter, dialect.delimiter + here, dialect.delimiterSize - here)) return true;
  }
  return false;
}

/** Whether a reader would cut this text apart unless it is quoted. */
// @inline
export function wouldBeCut(start: usize, end: usize, dialect: Dialect): bool {
  return (
    (dialect.delimiterSize == 1
      ? contains(start, end, v128.load8_splat(dialect.delimiter))
      : holdsDelimiter(start, end, dialect)) ||
    (dialect.quote >= 0 && contains(start, end, i8x16.splat(<i8>dialect.quote))) ||
    contains(start, end, i8x16.splat(<i8>LF)) ||
    contains(start, end, i8x16.splat(<i8>CR)) ||
    contains(start, end, i8x16.splat(<i8>dialect.terminator))
  );
}

// @inline
export function quoted(start: usize, end: usize, quote: i32, out: usize): usize {
  store<u8>(out++, quote);
  if (!contains(start, end, i8x16.splat(<i8>quote))) out = copy(out, start, end - start);
  else
    for (let at = start; at < end; at++) {
      const byte = <i32>load<u8>(at);
      store<u16>(out, byte * 0x101);
      out += 1 + <usize>(byte == quote);
    }
  store<u8>(out, quote);
  return out + 1;
}

/** Copies text, and says whether it has a delimiter's first byte, a quote, or a byte as low as a line end's. */
// @inline
export function copySuspecting(
  out: usize,
  start: usize,
  size: usize,
  delimiter: v128,
  quote: v128,
  lowest: v128,
): bool {
  let suspect = i8x16.splat(0);
  let at: usize = 0;
  do {
    const bytes = v128.load(start + at);
    v128.store(out + at, bytes);
    const marks = v128.or(i8x16.eq(bytes, delimiter), i8x16.eq(bytes, quote));
    const special = v128.or(marks, i8x16.le_u(bytes, lowest));
    suspect = v128.or(suspect, v128.and(special, firstLanes(size - at)));
    at += 16;
  } while (at < size);
  return v128.any_true(suspect);
}

// @inline
function emitMarker(flags: i32, field: i32, dialect: Dialect, out: usize): usize {
  if (flags & UNCHANGED) return copy(out, dialect.unchanged, <usize>dialect.unchangedSize);
  return copy(out, startOf(dialect.nulls, field), <usize>max(<i32>endOf(dialect.nulls, field), 0));
}

/** Writes text that may need quotes, and has been copied to `out`. Returns its end, or 0 if there are none to be had. */
function emitDoubtful(
  start: usize,
  size: usize,
  field: i32,
  isAlwaysQuoted: bool,
  dialect: Dialect,
  out: usize,
): usize {
  const needsQuotes =
    isAlwaysQuoted ||
    wouldBeCut(start, start + size, dialect) ||
    (size == endOf(dialect.nulls, field) && sameBytes(start, startOf(dialect.nulls, field), size)) ||
    (size == <usize>dialect.unchangedSize && sameBytes(start, dialect.unchanged, size));
  if (!needsQuotes) return out + size;
  if (dialect.quote >= 0) return quoted(start, start + size, dialect.quote, out);
  return size == 0 ? out : 0;
}

/**
 * Writes rows of text columns as delimited records, until `limit` is near, and returns the next row to write.
 * RESULT_END is the end of the output. RESULT_COUNT is -1, or the column in that row
 * whose value needs quotes that the dialect does not have. With `spans`, a column, it writes only parts of records,
 * with no line ends, and points the column's cells at them.
 */
export function emitRecords(
  columns: usize,
  row: i32,
  count: i32,
  dialect: Dialect,
  spans: usize,
  out: usize,
  limit: usize,
): i32 {
  const width = dialect.fields;
  const delimiterSize = dialect.delimiterSize;
  const delimiter = v128.load(dialect.delimiter);
  const delimiterStart = v128.load8_splat(dialect.delimiter);
  const quote = repeated(dialect.quote < 0 ? LF : dialect.quote);
  const lowest = repeated(max(CR, dialect.terminator));
  const markers = dialect.nulls;
  const marked = dialect.unchangedSize < 0 ? NULL : NULL | UNCHANGED;
  // A bit for each size that a marker has, counted round 32.
  let markerSizes = dialect.unchangedSize < 0 ? 0 : 1 << dialect.unchangedSize;
  let longestMarker = max(dialect.unchangedSize, 0);
  for (let field = 0; field < width; field++) {
    const size = <i32>endOf(markers, field);
    if (size >= 0) markerSizes |= 1 << size;
    longestMarker = max(longestMarker, size);
  }
  const spelt = longestMarker > 0 ? marked : 0;
  const room = limit - min(limit, <usize>(longestMarker + 8) + delimiterSize + dialect.lineEndSize);
  setWord(0, RESULT_COUNT, -1);

  for (; row < count; row++) {
    setWord(0, RESULT_END, out);
    const record = out;
    for (let field = 0; field < width; field++) {
      const entry = wordAt(columns, field);
      const column = entry & ~(ALWAYS_QUOTED | VERBATIM);
      const flags = flagsOf(column, row) & marked;
      // Where nulls are written as nothing, they take no branch of their own.
      const span = load<u64>(cellOf(column, row)) & (u64(flags != 0) - 1);
      const start = <usize>span;
      const size = <usize>(span >> 32) - start;
      if (out + 2 * size > room) return row;

      if (flags & spelt) out = emitMarker(flags, field, dialect, out);
      else if (entry & VERBATIM) out = copy(out, start, size);
      else {
        const isSuspect = copySuspecting(out, start, size, delimiterStart, quote, lowest);
        const isDoubtful = ((markerSizes >> (<i32>size)) | (<i32>entry)) & (<i32>(flags == 0));
        if (!((<i32>isSuspect) | isDoubtful)) out += size;
        else if (!(out = emitDoubtful(start, size, field, (entry & ALWAYS_QUOTED) != 0, dialect, out))) {
          setWord(0, RESULT_COUNT, field);
          return row;
        }
      }
      v128.store(out, delimiter);
      out += delimiterSize;
    }
    out -= delimiterSize;
    if (spans) {
      store<u64>(cellOf(spans, row), (<u64>record) | ((<u64>out) << 32));
      continue;
    }
    // Readers pass over a line with nothing in it, so an empty row says that it is one.
    if (
      out - record == <usize>(dialect.wholeFields - 1) * delimiterSize &&
      dialect.quote >= 0 &&
      endOf(markers, 0) != 0
    ) {
      memory.copy(record + 2, record, out - record);
      store<u16>(record, dialect.quote * 0x101);
      out += 2;
    }
    out = copy(out, dialect.lineEnd, dialect.lineEndSize);
  }
  setWord(0, RESULT_END, out);
  return row;
}
