// A value's code is its number in a dictionary. A list of codes has a word for each row.
import { NOT_ASKED, NULL } from '../layout';
import { cellOf, flagsOf, setFlags, setWord, wordAt } from './cells';
import { spreadOf } from './numbers';

/** Lists codes that are stored in 1, 2 or 4 bytes. */
export function unpackCodes(from: usize, width: usize, count: i32, codes: usize): void {
  const spread = spreadOf(width);
  const shift = 32 - 8 * <i32>width;
  for (let row: usize = 0; row < <usize>count; row += 4, from += 4 * width)
    v128.store(codes + (row << 2), i32x4.shr_u(i8x16.swizzle(v128.load(from), spread), shift));
}

/** Gives the rows that are null this code. */
export function codeNulls(column: usize, count: i32, code: usize, codes: usize): void {
  for (let row = 0; row < count; row++) {
    const own = wordAt(codes, row);
    setWord(codes, row, own ^ ((own ^ code) & (<usize>-(flagsOf(column, row) & NULL))));
  }
}

/** Gives each row the cell that has its code. */
export function decodeCells(cells: usize, codes: usize, count: i32, column: usize): void {
  for (let row = 0; row < count; row++)
    store<u64>(cellOf(column, row), load<u64>(cellOf(cells, <i32>wordAt(codes, row))));
}

/** Copies a column of text, with empty text for its nulls. */
export function emptyNulls(column: usize, count: i32, out: usize): void {
  for (let row = 0; row < count; row++)
    store<i64>(cellOf(out, row), load<i64>(cellOf(column, row)) & (<i64>((flagsOf(column, row) & NULL) - 1)));
}

/** Copies the first cell of each code from `known` on. Those come in order. */
export function gatherNew(column: usize, codes: usize, count: i32, known: usize, out: usize): void {
  for (let row = 0, found = 0; row < count; row++) {
    if (wordAt(codes, row) != known + <usize>found) continue;
    store<u64>(cellOf(out, found), load<u64>(cellOf(column, row)));
    setFlags(out, found++, 0);
  }
}

/** Lists what a memo has for each row's code, and the rows for which it has nothing. Returns how many those are. */
export function recallAnswers(memo: usize, codes: usize, count: i32, answers: usize, rows: usize): i32 {
  let signs: usize = 0;
  for (let at: usize = 0; at < (<usize>count) << 2; at += 4) {
    const answer = wordAt(memo, load<i32>(codes + at));
    store<u32>(answers + at, answer);
    signs |= answer;
  }
  let unasked = 0;
  for (let row = 0; <i32>signs < 0 && row < count; row++) {
    setWord(rows, unasked, row);
    unasked += i32(<i32>wordAt(answers, row) == NOT_ASKED);
  }
  return unasked;
}

/** Takes an answer for each of the listed rows. */
export function keepAnswers(
  given: usize,
  rows: usize,
  count: i32,
  codes: usize,
  memo: usize,
  answers: usize,
): void {
  for (let index = 0; index < count; index++) {
    const row = <i32>wordAt(rows, index);
    setWord(memo, <i32>wordAt(codes, row), wordAt(given, index));
    setWord(answers, row, wordAt(given, index));
  }
}

/** Lists those of the listed rows whose answer is 1, and returns how many. */
export function chooseByAnswers(answers: usize, rows: usize, count: i32, chosen: usize): i32 {
  let passed = 0;
  for (let index = 0; index < count; index++) {
    const row = wordAt(rows, index);
    setWord(chosen, passed, row);
    passed += <i32>wordAt(answers, <i32>row);
  }
  return passed;
}
