// Most of a legacy file is ASCII, which its code page and UTF-8 share. These kernels hand the
// conversion library only the rest: runs of other characters, one to a line.
import { RESULT_COUNT } from '../layout';
import { copy, findByte } from './bytes';
import { setWord, wordAt } from './cells';

const LF = 10;
/** No multi-byte code page has a second byte below this one. */
const LOWEST_TRAIL_BYTE: u8 = 0x30;

/** Copies out the runs, lists where each starts and ends, and returns the copy's end. RESULT_COUNT is their number. */
export function extractRuns(start: usize, end: usize, out: usize, spans: usize): usize {
  let count = 0;
  let at = start;
  while (at < end) {
    const high = i8x16.bitmask(v128.load(at));
    if (high == 0) {
      at += 16;
      continue;
    }
    const from = at + <usize>ctz(high);
    if (from >= end) break;
    at = from + 1;
    while (at < end && (load<i8>(at) < 0 || (load<i8>(at - 1) < 0 && load<u8>(at) >= LOWEST_TRAIL_BYTE)))
      at++;
    setWord(spans, 2 * count, from);
    setWord(spans, 2 * count++ + 1, at);
    out = copy(out, from, at - from);
    store<u8>(out++, LF);
  }
  setWord(0, RESULT_COUNT, count);
  return out;
}

/** Copies the text with its runs replaced by the converted ones. Returns the end of the copy. */
export function spliceRuns(
  start: usize,
  end: usize,
  spans: usize,
  count: i32,
  runs: usize,
  runsEnd: usize,
  out: usize,
): usize {
  for (let run = 0; run < count; run++) {
    out = copy(out, start, wordAt(spans, 2 * run) - start);
    start = wordAt(spans, 2 * run + 1);
    const runEnd = findByte(runs, runsEnd, LF);
    out = copy(out, runs, runEnd - runs);
    runs = min(runEnd + 1, runsEnd);
  }
  return copy(out, start, end - start);
}

/** For ascending line starts in converted text, finds how far into the original each line starts. */
export function mapLineStarts(
  starts: usize,
  count: i32,
  original: usize,
  originalEnd: usize,
  terminator: i32,
  multiline: bool,
  out: usize,
): void {
  let at = original;
  setWord(out, 0, 0);
  for (let line = 1; line < count; line++) {
    const next = wordAt(starts, line);
    let converted = wordAt(starts, line - 1);
    do {
      at = findByte(at, originalEnd, terminator) + 1;
      converted = multiline ? findByte(converted, next, terminator) + 1 : next;
    } while (converted < next);
    setWord(out, line, at - original);
  }
}
