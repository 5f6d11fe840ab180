// Copies adjacent fields of scanned records with a writer's delimiter and quotes. Both have delimiters of one byte.
import { VERBATIM } from '../layout';
import { copy, CR, firstLanes, repeated, sameBytes } from './bytes';
import { cellOf, endOf, setSpan, startOf, wordAt } from './cells';
import { Dialect, RecordIndex } from './dialect';
import { copySuspecting, quoted, wouldBeCut } from './emit';
import { isQuoted } from './fields';

/**
 * Copies spans of bare fields with the writer's delimiter in place of `from`, and points the cells at the copies. Returns
 * the end of those; or 0, with the cells spoilt, if a field might need quotes.
 */
export function changeDelimiter(column: usize, count: i32, from: i32, dialect: Dialect, out: usize): usize {
  const old = repeated(from);
  const delimiter = v128.load8_splat(dialect.delimiter);
  const quote = repeated(dialect.quote);
  const lowest = repeated(CR);
  for (let row = 0; row < count; row++) {
    const span = load<u64>(cellOf(column, row));
    const size = <usize>(span >> 32) - <usize>span;
    let suspect = i8x16.splat(0);
    for (let at: usize = 0; at < size; at += 16) {
      const bytes = v128.load(<usize>span + at);
      const isOld = i8x16.eq(bytes, old);
      v128.store(out + at, v128.bitselect(delimiter, bytes, isOld));
      const special = v128.or(
        v128.or(i8x16.eq(bytes, delimiter), i8x16.eq(bytes, quote)),
        i8x16.le_u(bytes, lowest),
      );
      suspect = v128.or(suspect, v128.and(v128.andnot(special, isOld), firstLanes(size - at)));
    }
    if (v128.any_true(suspect)) return 0;
    setSpan(column, row, out, out + size);
    out += size;
  }
  return out;
}

/**
 * Copies a column of spans that `spanFields` gave, with just the quotes that the writer would put there, and points the cells
 * at the copies. Returns the end of those, which take at most twice the records' bytes and one more for each field, as a
 * bare quote does. `marks` has one for each field.
 */
export function changeQuotes(
  column: usize,
  record: i32,
  count: i32,
  first: i32,
  read: Dialect,
  index: RecordIndex,
  marks: usize,
  dialect: Dialect,
  out: usize,
): usize {
  const width = dialect.fields;
  const markers = dialect.nulls;
  const readQuote = read.quote;
  const separator = load<u8>(dialect.delimiter);
  const delimiter = repeated(separator);
  const quote = repeated(dialect.quote);
  const lowest = repeated(CR);
  const stride = (<usize>read.pieces) << 2;
  let ends = index.fieldEnds + ((wordAt(index.firstFields, record) + first) << 2);
  for (let row = 0; row < count; row++, ends += stride) {
    const copied = out;
    for (let field = 0, start = startOf(column, row); field < width; field++) {
      const end = wordAt(ends, field);
      const edge = <usize>isQuoted(start, end, readQuote);
      const size = end - start - 2 * edge;
      if (
        copySuspecting(out, start + edge, size, delimiter, quote, lowest) &&
        wouldBeCut(start + edge, end - edge, dialect)
      )
        out = edge ? copy(out, start, end - start) : quoted(start, end, dialect.quote, out);
      // Text in quotes is never null, so it keeps them if it looks like the marker.
      else if (
        size == endOf(markers, field) &&
        wordAt(marks, field) != VERBATIM &&
        sameBytes(out, startOf(markers, field), size)
      )
        out = copy(out, start, end - start);
      else out += size;
      store<u8>(out++, separator);
      start = end + 1;
    }
    setSpan(column, row, copied, out - 1);
  }
  return out;
}
