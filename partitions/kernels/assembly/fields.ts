import { MISSING, NULL, SEEN_ESCAPES, SEEN_QUOTES, UNCHANGED } from '../layout';
import { contains, sameBytes } from './bytes';
import { endOf, setFlags, setSpan, startOf, wordAt } from './cells';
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
 * Points a column at one field of the listed records, without its quotes, and flags the markers.
 * A field that a record lacks is null. Returns the size of the longest.
 */
export function cutFields(
  records: usize,
  count: i32,
  field: i32,
  seen: i32,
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
    if (quote >= 0 && <i32>load<u8>(start) == quote && end - start >= 2) {
      start++;
      end--;
      if (seen & SEEN_ESCAPES && contains(start, end, i8x16.splat(<i8>quote))) {
        end = undouble(start, end, quote, start + index.mirrorOffset);
        start += index.mirrorOffset;
      }
    } else if (end - start == nullsSize && sameBytes(start, nulls, nullsSize)) {
      flags = NULL;
      end = start;
    } else if (end - start == unchangedSize && sameBytes(start, dialect.unchanged, unchangedSize)) {
      flags = NULL | UNCHANGED | MISSING;
      end = start;
    }
    setSpan(column, row, start, end);
    setFlags(column, row, flags);
    longest = max(longest, end - start);
  }
  return longest;
}
