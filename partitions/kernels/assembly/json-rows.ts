// Puts the members of a JSON array on lines of their own. What a member holds is checked when its line is read.
import { RESULT_END } from '../layout';
import { setWord } from './cells';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const LF = 10;
const IN_STRING = 1;
const ESCAPED = 2;
const IN_ROW = 4;

@unmanaged
class Cutting {
  /** Of the brackets that are open within the row. */
  depth: i32;
  flags: i32;
  /** The line ends that the text has had, less those that have been written. */
  linesOwed: i32;
  hasRows: i32;
  /** Set where the rows follow each other with no array around them. */
  isBare: i32;
}

/**
 * Goes up to `end`, or to the bracket that closes the array, and returns where it stopped. RESULT_END is the end of the output,
 * which needs room for twice the text and the line ends that are owed.
 */
export function cutRows(at: usize, end: usize, cutting: Cutting, out: usize): usize {
  const first = out;
  let depth = cutting.depth;
  let flags = cutting.flags;
  for (; at < end; at++) {
    const byte = <i32>load<u8>(at);
    if (flags & IN_STRING) {
      store<u8>(out++, byte);
      if (flags & ESCAPED) flags ^= ESCAPED;
      else if (byte == BACKSLASH) flags |= ESCAPED;
      else if (byte == QUOTE) flags ^= IN_STRING;
      continue;
    }
    if (<u32>(byte - 1) < 32) {
      cutting.linesOwed += i32(byte == LF);
      if (flags & IN_ROW && (out == first || load<u8>(out - 1) != 32)) store<u8>(out++, 32);
      continue;
    }
    if (depth == 0 && byte == COMMA) {
      flags = 0;
      continue;
    }
    const closes = (byte | 32) == 0x7d;
    if (depth == 0 && closes) {
      flags = 0;
      break;
    }
    if (!(flags & IN_ROW)) {
      const lines = max(cutting.linesOwed, cutting.hasRows);
      memory.fill(out, <u8>LF, lines);
      out += lines;
      cutting.linesOwed -= lines;
      cutting.hasRows = 1;
    }
    store<u8>(out++, byte);
    depth += i32((byte | 32) == 0x7b) - i32(closes);
    flags = byte == QUOTE ? IN_ROW | IN_STRING : closes && depth == 0 && cutting.isBare ? 0 : IN_ROW;
  }
  cutting.depth = depth;
  cutting.flags = flags;
  setWord(0, RESULT_END, out);
  return at;
}
