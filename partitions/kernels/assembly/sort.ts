// Packed rows sort by key, then ordinal, then branch. All three are read as one string of big-endian words.
import { RESULT_COUNT, ROW_KEY_AT, ROW_KEY_SIZE_AT, ROW_PLACE_AT } from '../layout';
import { compareBytes, either, headWord } from './bytes';
import { cellOf, endOf, setSpan, setWord, startOf, wordAt } from './cells';
import { keyEndOf } from './rows';

/** An item is a row's current word and its address. */
const ITEM_BYTES: usize = 16;
const SHORT_RANGE_BYTES: usize = 20 * ITEM_BYTES;

// @inline
function keyWords(row: usize): usize {
  return (load<u32>(row, ROW_KEY_SIZE_AT) + 7) >> 3;
}

// @inline
function wordOf(row: usize, depth: usize): u64 {
  const words = keyWords(row);
  if (depth >= words) return load<u64>(row + ((depth - words) << 3), ROW_PLACE_AT);
  return bswap<u64>(
    headWord(row + ROW_KEY_AT + (depth << 3), <usize>load<u32>(row, ROW_KEY_SIZE_AT) - (depth << 3)),
  );
}

export function compareRows(a: usize, b: usize): i32 {
  const byKey = compareBytes(a + ROW_KEY_AT, keyEndOf(a), b + ROW_KEY_AT, keyEndOf(b));
  if (byKey != 0) return byKey;
  let gap = load<f64>(a, ROW_PLACE_AT) - load<f64>(b, ROW_PLACE_AT);
  if (gap == 0) gap = load<f64>(a + 8, ROW_PLACE_AT) - load<f64>(b + 8, ROW_PLACE_AT);
  return <i32>(gap > 0) - <i32>(gap < 0);
}

function insertionSort(from: usize, to: usize): void {
  for (let next = from + ITEM_BYTES; next < to; next += ITEM_BYTES) {
    const item = v128.load(next);
    const word = load<u64>(next);
    const row = load<u32>(next, 8);
    let at = next;
    for (; at > from; at -= ITEM_BYTES) {
      const other = load<u64>(at - ITEM_BYTES);
      if (other < word || (other == word && compareRows(load<u32>(at - 8), row) <= 0)) break;
      v128.store(at, v128.load(at - ITEM_BYTES));
    }
    v128.store(at, item);
  }
}

/**
 * A stable radix sort of row addresses, which splits each range on the highest eight bits in which its words differ.
 * `space` must hold 1,024 bytes and 34 more for each row.
 */
export function sortRows(addresses: usize, count: i32, space: usize): void {
  const counts = space;
  const items = counts + 1024;
  const size = <usize>count * ITEM_BYTES;
  const spare = items + size;
  const stack = spare + size;
  for (let index = 0; index < count; index++) {
    store<u64>(items + <usize>index * ITEM_BYTES, wordOf(wordAt(addresses, index), 0));
    store<u32>(items + <usize>index * ITEM_BYTES, wordAt(addresses, index), 8);
  }
  let top = count > 1 ? pushRange(stack, items, spare, 0) : stack;
  while (top > stack) {
    top -= 12;
    const from = wordAt(top, 0);
    const to = wordAt(top, 1);
    const depth = wordAt(top, 2);
    const first = load<u64>(from);
    let differing: u64 = 0;
    for (let at = from; at < to; at += ITEM_BYTES) differing |= load<u64>(at) ^ first;
    if (differing == 0) {
      if (depth > keyWords(load<u32>(from, 8))) continue;
      for (let at = from; at < to; at += ITEM_BYTES) store<u64>(at, wordOf(load<u32>(at, 8), depth + 1));
      top = pushRange(top, from, to, depth + 1);
      continue;
    }
    const shift = <u64>max(56 - <i32>clz(differing), 0);
    memory.fill(counts, 0, 1024);
    for (let at = from; at < to; at += ITEM_BYTES) {
      const digit = (<i32>(load<u64>(at) >> shift)) & 0xff;
      setWord(counts, digit, wordAt(counts, digit) + ITEM_BYTES);
    }
    for (let digit = 0, at = spare; digit < 256; digit++) {
      const bytes = wordAt(counts, digit);
      setWord(counts, digit, at);
      at += bytes;
    }
    for (let at = from; at < to; at += ITEM_BYTES) {
      const digit = (<i32>(load<u64>(at) >> shift)) & 0xff;
      v128.store(wordAt(counts, digit), v128.load(at));
      setWord(counts, digit, wordAt(counts, digit) + ITEM_BYTES);
    }
    memory.copy(from, spare, to - from);
    for (let digit = 0, start = from; start < to; digit++) {
      const end = from + wordAt(counts, digit) - spare;
      if (end - start > SHORT_RANGE_BYTES) top = pushRange(top, start, end, depth);
      else if (end - start > ITEM_BYTES) insertionSort(start, end);
      start = end;
    }
  }
  for (let index = 0; index < count; index++) {
    setWord(addresses, index, load<u32>(items + <usize>index * ITEM_BYTES, 8));
  }
}

// @inline
function pushRange(top: usize, from: usize, to: usize, depth: usize): usize {
  setWord(top, 0, from);
  setWord(top, 1, to);
  setWord(top, 2, depth);
  return top + 12;
}

/** Notes the first two words of a cursor's row, which decide most matches. The pairs follow the cursors. */
// @inline
function noteWords(cursors: usize, width: i32, cursor: i32): void {
  const row = startOf(cursors, cursor);
  const words = cellOf(cursors, width + 2 * cursor);
  store<u64>(words, row == 0 ? u64.MAX_VALUE : wordOf(row, 0));
  store<u64>(words, row == 0 ? u64.MAX_VALUE : wordOf(row, 1), 8);
}

/** Whether one cursor's row goes out before another's. A cursor at address 0 is spent. */
// @inline
function precedes(cursors: usize, width: i32, a: i32, b: i32): bool {
  const wordsA = cellOf(cursors, width + 2 * a);
  const wordsB = cellOf(cursors, width + 2 * b);
  const next = (<usize>(load<u64>(wordsA) == load<u64>(wordsB))) << 3;
  const wordA = load<u64>(wordsA + next);
  const wordB = load<u64>(wordsB + next);
  if (wordA != wordB) return wordA < wordB;
  const rowA = startOf(cursors, a);
  const rowB = startOf(cursors, b);
  if (rowA == 0 || rowB == 0) return rowB == 0;
  const order = compareRows(rowA, rowB);
  return order < 0 || (order == 0 && a < b);
}

/** Plays the matches below a node of the tournament, keeps each loser, and returns the winner. */
function playAll(cursors: usize, width: i32, losers: usize, node: i32): i32 {
  if (node >= width) {
    noteWords(cursors, width, node - width);
    return node - width;
  }
  const left = playAll(cursors, width, losers, 2 * node);
  const right = playAll(cursors, width, losers, 2 * node + 1);
  const leftWins = precedes(cursors, width, left, right);
  setWord(losers, node, leftWins ? right : left);
  return leftWins ? left : right;
}

/**
 * Merges sorted rows through a tournament. A cursor is a start and an end, with whole rows between them.
 * `moved` is the cursor that gave the last row, or -1 at first. Stops after `most` rows or when a cursor runs dry,
 * and returns the number of rows listed. RESULT_COUNT is the cursor that gave the last of them.
 */
export function mergeRows(cursors: usize, width: i32, losers: usize, moved: i32, most: i32, out: usize): i32 {
  let count = 0;
  let winner = moved;
  while (count < most) {
    if (winner < 0) winner = playAll(cursors, width, losers, 1);
    else {
      noteWords(cursors, width, winner);
      for (let node = (winner + width) >> 1; node > 0; node >>= 1) {
        const rival = <i32>wordAt(losers, node);
        const rivalWins = precedes(cursors, width, rival, winner);
        setWord(losers, node, either(rivalWins, winner, rival));
        winner = <i32>either(rivalWins, rival, winner);
      }
    }
    const row = startOf(cursors, winner);
    if (row == 0) break;
    setWord(out, count++, row);
    const next = row + load<u32>(row);
    setSpan(cursors, winner, next, endOf(cursors, winner));
    if (next == endOf(cursors, winner)) break;
  }
  setWord(0, RESULT_COUNT, winner);
  return count;
}
