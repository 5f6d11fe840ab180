import { NULL, RESULT_COUNT, RESULT_END, UNCHANGED } from '../layout';
import { copy, firstLanes, sameBytes } from './bytes';
import { endOf, flagsOf, setWord, startOf, wordAt } from './cells';
import { Dialect } from './dialect';

const LF = 10;
const CR = 13;
/** Set on an entry of the column list whose every value is to be quoted. */
const ALWAYS_QUOTED: usize = 1;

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
  for (let at = start; at < end; at++) {
    const byte = <i32>load<u8>(at);
    store<u8>(out++, byte);
    if (byte == quote) store<u8>(out++, byte);
  }
  store<u8>(out++, quote);
  return out;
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
  const lastControl = i8x16.splat(<i8>CR);
  const markers = dialect.nulls;
  const unchangedSize = <usize>dialect.unchangedSize;
  const marked = dialect.unchangedSize < 0 ? NULL : NULL | UNCHANGED;
  const overhead = <usize>(dialect.unchangedSize + 8) + delimiterSize + dialect.lineEndSize;
  setWord(0, RESULT_COUNT, -1);

  for (; row < count; row++) {
    setWord(0, RESULT_END, out);
    const record = out;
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
          const special = v128.or(
            v128.or(i8x16.eq(bytes, delimiterStart), i8x16.eq(bytes, quote)),
            v128.or(i8x16.eq(bytes, terminator), i8x16.le_u(bytes, lastControl)),
          );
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
