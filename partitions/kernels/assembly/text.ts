// Characters of UTF-8 text, sixteen bytes at a time.
import { NULL } from '../layout';
import { firstLanes } from './bytes';
import { cellOf, flagsOf } from './cells';

// @inline
function characters(start: usize, end: usize): i32 {
  let count = <i32>(end - start);
  for (let at = start; at < end; at += 16) {
    const continuing = v128.and(i8x16.lt_s(v128.load(at), i8x16.splat(-64)), firstLanes(end - at));
    const lanes = i8x16.neg(continuing);
    count -= <i32>(
      ((<u64>(i64x2.extract_lane(lanes, 0) + i64x2.extract_lane(lanes, 1)) * 0x0101010101010101) >> 56)
    );
  }
  return count;
}

/** Code points. */
export function countCharacters(start: usize, end: usize): i32 {
  return characters(start, end);
}

/** Whether any cell that is not null has more than so many characters. */
export function hasLongerText(column: usize, count: i32, lengthMax: i32): bool {
  for (let row = 0; row < count; row++) {
    const span = load<u64>(cellOf(column, row));
    const end = <usize>(span >> 32);
    if (end - <usize>span <= <usize>lengthMax || flagsOf(column, row) & NULL) continue;
    if (characters(<usize>span, end) > lengthMax) return true;
  }
  return false;
}

/**
 * Copies text with the 26 letters from `first` on in their other case. Returns false if it has a character beyond
 * ASCII that may have a case: kana and the usual Chinese characters have none.
 */
export function changeCase(start: usize, end: usize, first: i32, out: usize): bool {
  let doubts = i8x16.splat(0);
  for (let at = start; at < end; at += 16, out += 16) {
    const bytes = v128.load(at);
    const isLetter = i8x16.lt_u(i8x16.sub(bytes, i8x16.splat(<i8>first)), i8x16.splat(26));
    v128.store(out, v128.xor(bytes, v128.and(isLetter, i8x16.splat(32))));
    const isCaseless = i8x16.le_u(i8x16.sub(bytes, i8x16.splat(<i8>0xe3)), i8x16.splat(6));
    const mayHaveCase = v128.andnot(i8x16.ge_u(bytes, i8x16.splat(<i8>0xc0)), isCaseless);
    doubts = v128.or(doubts, v128.and(mayHaveCase, firstLanes(end - at)));
  }
  return !v128.any_true(doubts);
}
