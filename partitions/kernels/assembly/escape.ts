// Writes lines in which a backslash escapes what is special: JSON, and the text that databases load.
import { NULL, RESULT_END } from '../layout';
import { copy, firstLanes } from './bytes';
import { endOf, flagsOf, setWord, startOf, wordAt } from './cells';

const QUOTE: i8 = 34;
const BACKSLASH: i8 = 92;
const ESCAPE_BYTES_MAX: usize = 6;

@unmanaged
class Frame {
  // The words that engine/io/files/escaped-lines.ts lays out for each field, in its order.
  before: usize;
  beforeSize: usize;
  after: usize;
  afterSize: usize;
  whenNull: usize;
  whenNullSize: usize;
}

/** `escapes` has eight bytes for each of the 256: what is written in its place, and in the last of them its size. */
function escaped(start: usize, end: usize, escapes: usize, out: usize): usize {
  for (let at = start; at < end; at++) {
    const entry = load<u64>(escapes + ((<usize>load<u8>(at)) << 3));
    store<u64>(out, entry);
    out += <usize>(entry >> 56);
  }
  return out;
}

/** Writes rows of text columns until `limit` is near, and returns the next row. RESULT_END is the end of the output. */
export function emitEscaped(
  columns: usize,
  frames: usize,
  width: i32,
  row: i32,
  count: i32,
  escapes: usize,
  out: usize,
  limit: usize,
): i32 {
  for (; row < count; row++) {
    setWord(0, RESULT_END, out);
    for (let field = 0; field < width; field++) {
      const frame = changetype<Frame>(frames + <usize>field * offsetof<Frame>());
      const column = wordAt(columns, field);
      const isNull = flagsOf(column, row) & NULL;
      const start = startOf(column, row);
      const size: usize = isNull ? 0 : endOf(column, row) - start;
      if (out + ESCAPE_BYTES_MAX * size + frame.beforeSize + frame.whenNullSize + frame.afterSize > limit)
        return row;
      if (isNull) {
        out = copy(out, frame.whenNull, frame.whenNullSize);
        continue;
      }
      out = copy(out, frame.before, frame.beforeSize);
      let suspect = i8x16.splat(0);
      for (let at: usize = 0; at < size; at += 16) {
        const bytes = v128.load(start + at);
        v128.store(out + at, bytes);
        const marks = v128.or(i8x16.eq(bytes, i8x16.splat(QUOTE)), i8x16.eq(bytes, i8x16.splat(BACKSLASH)));
        const special = v128.or(marks, i8x16.lt_u(bytes, i8x16.splat(32)));
        suspect = v128.or(suspect, v128.and(special, firstLanes(size - at)));
      }
      out = v128.any_true(suspect) ? escaped(start, start + size, escapes, out) : out + size;
      out = copy(out, frame.after, frame.afterSize);
    }
  }
  setWord(0, RESULT_END, out);
  return row;
}
