import { NULL, RESULT_COUNT, RESULT_END, UNCHANGED } from '../layout';
import { copy, CR, findByte, firstLanes, sameBytes } from './bytes';
import { cellOf, endOf, flagsOf, setWord, startOf, wordAt } from './cells';
import { Dialect } from './dialect';

const LF = 10;
/** Set on an entry of the column list whose every value is to be quoted. */
const ALWAYS_QUOTED: usize = 1;
const CREDIT_AT_FIRST = 24;
const CREDIT_PER_MISS = 3;
/** The 16-bit lanes that count a record's special bytes cannot overflow below this. */
const QUICK_BYTES_MAX: usize = 256 * 1024;

/** Whether a reader would cut this text apart unless it is quoted. */
function wouldBeCut(start: usize, end: usize, dialect: Dialect): bool {
  for (let at = start; at < end; at++) {
    const byte = <i32>load<u8>(at);
    if (byte == LF || byte == CR || byte == dialect.terminator || byte == dialect.quote) return true;
    // The text's last bytes may also join with the delimiter after it to make an earlier one.
    const here = min(end - at, dialect.delimiterSize);
    if (!sameBytes(at, dialect.delimiter, here)) continue;
    if (sameBytes(dialect.delimiter, dialect.delimiter + here, dialect.delimiterSize - here)) return true;
  }
  return false;
}

function quoted(start: usize, end: usize, quote: i32, out: usize): usize {
  store<u8>(out++, quote);
  while (start < end) {
    const next = findByte(start, end, quote);
    out = copy(out, start, next - start);
    if (next < end) {
      store<u16>(out, quote * 0x101);
      out += 2;
    }
    start = next + 1;
  }
  store<u8>(out++, quote);
  return out;
}

/** Whether the dialect writes most text just as it is, with one byte after it. */
function isSimple(columns: usize, dialect: Dialect): bool {
  for (let field = 0; field < dialect.fields; field++)
    if (wordAt(columns, field) & ALWAYS_QUOTED || <i32>endOf(dialect.nulls, field) >= 0) return false;
  return dialect.delimiterSize == 1 && dialect.unchangedSize < 0;
}

/** Writes a row's fields unexamined, each with the delimiter after it. Returns the end, or 0 if they do not fit. */
// @inline
function copyFields(columns: usize, width: i32, row: i32, delimiter: i32, out: usize, limit: usize): usize {
  for (let field = 0; field < width; field++) {
    const column = wordAt(columns, field);
    const span = load<u64>(cellOf(column, row));
    const size = (<usize>(span >> 32) - <usize>span) & (<usize>((flagsOf(column, row) & NULL) - 1));
    if (out + size >= limit) return 0;
    out = copy(out, select<usize>(<usize>span, 0, size != 0), size);
    store<u8>(out++, delimiter);
  }
  return out;
}

/** All ones in each lane whose byte might need quotes. */
// @inline
function specials(bytes: v128, delimiterStart: v128, quote: v128, terminator: v128): v128 {
  return v128.or(
    v128.or(i8x16.eq(bytes, delimiterStart), i8x16.eq(bytes, quote)),
    v128.or(i8x16.eq(bytes, terminator), i8x16.le_u(bytes, i8x16.splat(<i8>CR))),
  );
}

/**
 * Writes rows of text columns as delimited records, until `limit` is near, and returns the next row to write.
 * RESULT_END is the end of the output. RESULT_COUNT is -1, or the column in that row
 * whose value needs quotes that the dialect does not have.
 */
export function emitRecords(
  columns: usize,
  row: i32,
  count: i32,
  dialect: Dialect,
  out: usize,
  limit: usize,
): i32 {
  const width = dialect.fields;
  const delimiterSize = dialect.delimiterSize;
  const delimiter = v128.load(dialect.delimiter);
  const delimiterStart = i8x16.splat(load<i8>(dialect.delimiter));
  const quote = i8x16.splat(<i8>(dialect.quote < 0 ? LF : dialect.quote));
  const terminator = i8x16.splat(<i8>dialect.terminator);
  const markers = dialect.nulls;
  const unchangedSize = <usize>dialect.unchangedSize;
  const marked = dialect.unchangedSize < 0 ? NULL : NULL | UNCHANGED;
  const overhead = <usize>(dialect.unchangedSize + 8) + delimiterSize + dialect.lineEndSize;
  setWord(0, RESULT_COUNT, -1);
  // Most records need no quotes, and one look at the whole of one shows that. Where many do, it soon gives up.
  let credit = isSimple(columns, dialect) ? CREDIT_AT_FIRST : 0;

  for (; row < count; row++) {
    setWord(0, RESULT_END, out);
    const record = out;
    if (credit > 0) {
      const end = copyFields(columns, width, row, load<u8>(dialect.delimiter), out, limit - overhead);
      v128.store(max(end, out), i8x16.splat(-1));
      let found = i16x8.splat(0);
      for (let at = out; at < end; at += 16)
        found = i16x8.sub(
          found,
          i16x8.extadd_pairwise_i8x16_s(specials(v128.load(at), delimiterStart, quote, terminator)),
        );
      const pairs = i32x4.extadd_pairwise_i16x8_u(found);
      const halves = i64x2.extract_lane(pairs, 0) + i64x2.extract_lane(pairs, 1);
      if (end > out + width && end - out < QUICK_BYTES_MAX && <i32>(halves + (halves >> 32)) == width) {
        out = copy(end - 1, dialect.lineEnd, dialect.lineEndSize);
        credit++;
        continue;
      }
      credit -= CREDIT_PER_MISS;
    }
    for (let field = 0; field < width; field++) {
      const entry = wordAt(columns, field);
      const column = entry & ~ALWAYS_QUOTED;
      const flags = flagsOf(column, row) & marked;
      const start = startOf(column, row);
      const size: usize = flags ? 0 : endOf(column, row) - start;
      const nullsSize = endOf(markers, field);
      if (out + 2 * size + nullsSize + overhead > limit) return row;

      if (flags & UNCHANGED) out = copy(out, dialect.unchanged, unchangedSize);
      else if (flags) out = copy(out, startOf(markers, field), <usize>max(<i32>nullsSize, 0));
      else {
        let suspect = i8x16.splat(0);
        let at: usize = 0;
        do {
          const bytes = v128.load(start + at);
          v128.store(out + at, bytes);
          const special = specials(bytes, delimiterStart, quote, terminator);
          suspect = v128.or(suspect, v128.and(special, firstLanes(size - at)));
          at += 16;
        } while (at < size);
        const needsQuotes =
          entry & ALWAYS_QUOTED ||
          (v128.any_true(suspect) && wouldBeCut(start, start + size, dialect)) ||
          (size == nullsSize && sameBytes(start, startOf(markers, field), size)) ||
          (size == unchangedSize && sameBytes(start, dialect.unchanged, size));
        if (needsQuotes && dialect.quote >= 0) out = quoted(start, start + size, dialect.quote, out);
        else if (needsQuotes && size > 0) {
          setWord(0, RESULT_COUNT, field);
          return row;
        } else out += size;
      }
      v128.store(out, delimiter);
      out += delimiterSize;
    }
    out -= delimiterSize;
    // Readers pass over a line with nothing in it, so an empty row says that it is one.
    if (out - record == <usize>(width - 1) * delimiterSize && dialect.quote >= 0 && endOf(markers, 0) != 0) {
      memory.copy(record + 2, record, out - record);
      quoted(0, 0, dialect.quote, record);
      out += 2;
    }
    out = copy(out, dialect.lineEnd, dialect.lineEndSize);
  }
  setWord(0, RESULT_END, out);
  return row;
}
