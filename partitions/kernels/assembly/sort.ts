// Packed rows sort by key, then ordinal, then branch. All three are read as one string of big-endian words.
import { MERGE_NODE_BYTES, RESULT_COUNT, RESULT_SEEN, ROW_KEY_AT, ROW_PLACE_AT } from '../layout';
import { atMost, compareBytes, headWord, sameBytes } from './bytes';
import { endOf, setSpan, setWord, startOf, wordAt } from './cells';
import { keyEndOf, keySizeOf } from './rows';

/** An item is a row's current word, its address, and the depth after which a tie is final. */
const ITEM_BYTES: usize = 16;
const SHORT_RANGE_BYTES: usize = 20 * ITEM_BYTES;

/**
 * The word that starts so many bytes into a row's key. At least one zero follows the key, and then come the words of its
 * place. So a key sorts before those that start with it, none of which goes on with a zero.
 */
// @inline
function wordOf(row: usize, depth: usize): u64 {
  const size = keySizeOf(row);
  if (depth > size) return load<u64>(row + ((depth - size - 1) & ~7), ROW_PLACE_AT);
  return bswap<u64>(headWord(row + ROW_KEY_AT + depth, size - depth));
}

/** How many bytes, up to 16, all the rows' keys start with. */
function sharedPrefix(addresses: usize, count: i32): usize {
  const first = wordAt(addresses, 0);
  let size = min<usize>(keySizeOf(first), 16);
  for (let index = 1; index < count; index++) {
    const row = wordAt(addresses, index);
    size = atMost(size, keySizeOf(row));
    while (!sameBytes(row + ROW_KEY_AT, first + ROW_KEY_AT, size)) size--;
  }
  return size;
}

function areInOrder(addresses: usize, count: i32): bool {
  for (let index = 1; index < count; index++)
    if (comparePlaces(wordAt(addresses, index - 1), wordAt(addresses, index)) > 0) return false;
  return true;
}

// @inline
function comparePlaces(a: usize, b: usize): i32 {
  let gap = load<f64>(a, ROW_PLACE_AT) - load<f64>(b, ROW_PLACE_AT);
  if (gap == 0) gap = load<f64>(a + 8, ROW_PLACE_AT) - load<f64>(b + 8, ROW_PLACE_AT);
  return <i32>(gap > 0) - <i32>(gap < 0);
}

export function compareRows(a: usize, b: usize): i32 {
  const byKey = compareBytes(a + ROW_KEY_AT, keyEndOf(a), b + ROW_KEY_AT, keyEndOf(b));
  return byKey != 0 ? byKey : comparePlaces(a, b);
}

// @inline
function insertionSort(from: usize, to: usize): void {
  for (let next = from + ITEM_BYTES; next < to; next += ITEM_BYTES) {
    const item = v128.load(next);
    const word = load<u64>(next);
    let at = next;
    for (; at > from && load<u64>(at - ITEM_BYTES) > word; at -= ITEM_BYTES)
      v128.store(at, v128.load(at - ITEM_BYTES));
    v128.store(at, item);
  }
}

/** Sorts a few items by their words, and leaves on the stack each range of them that ties. */
// @inline
function sortShort(top: usize, from: usize, to: usize, depth: usize): usize {
  insertionSort(from, to);
  for (let end = from; from < to; from = end) {
    do end += ITEM_BYTES;
    while (end < to && load<u64>(end) == load<u64>(from));
    if (end - from > ITEM_BYTES) top = pushRange(top, from, end, depth);
  }
  return top;
}

/** Works on the range at `top`, and returns the stack's new top. It is exported to stay a function: V8 optimises no call that is under way. */
export function splitRange(top: usize, counts: usize, spare: usize): usize {
  const from = wordAt(top, 0);
  const to = wordAt(top, 1);
  const depth = wordAt(top, 2);
  const first = load<u64>(from);
  let differing: u64 = 0;
  for (let at = from; at < to; at += ITEM_BYTES) differing |= load<u64>(at) ^ first;
  if (differing == 0) {
    if (<i32>depth > load<i32>(from, 12)) return top;
    for (let at = from; at < to; at += ITEM_BYTES) store<u64>(at, wordOf(load<u32>(at, 8), depth + 8));
    return pushRange(top, from, to, depth + 8);
  }
  if (to - from <= SHORT_RANGE_BYTES) return sortShort(top, from, to, depth);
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
    else if (end - start > ITEM_BYTES) top = sortShort(top, start, end, depth);
    start = end;
  }
  return top;
}

/**
 * A stable radix sort of row addresses, which splits each range on the highest eight bits in which its words differ.
 * `space` must hold 1,024 bytes and 38 more for each row. With `byKeyAlone`, rows of one key stay in the order that they have.
 */
export function sortRows(addresses: usize, count: i32, byKeyAlone: bool, space: usize): void {
  if (count < 2) return;
  const prefix = sharedPrefix(addresses, count);
  const counts = space;
  const items = counts + 1024;
  const size = <usize>count * ITEM_BYTES;
  const spare = items + size;
  const stack = spare + size;
  const beyondKey = byKeyAlone || areInOrder(addresses, count) ? -8 : 8;
  for (let index = 0, item = items; index < count; index++, item += ITEM_BYTES) {
    const row = wordAt(addresses, index);
    store<u64>(item, wordOf(row, prefix));
    store<u32>(item, row, 8);
    store<i32>(item, <i32>keySizeOf(row) + beyondKey, 12);
  }
  let top = pushRange(stack, items, spare, prefix);
  while (top > stack) top = splitRange(top - 12, counts, spare);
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

/** A cursor at address 0 is spent. */
// @inline
function wordOfCursor(cursors: usize, cursor: u64, depth: usize): u64 {
  const row = startOf(cursors, <i32>cursor);
  return row == 0 ? u64.MAX_VALUE : wordOf(row, depth);
}

/** Whether one cursor's row goes out before another's. */
function precedes(cursors: usize, a: i32, b: i32): bool {
  const rowA = startOf(cursors, a);
  const rowB = startOf(cursors, b);
  if (rowA == 0 || rowB == 0) return rowB == 0;
  const order = compareRows(rowA, rowB);
  return order < 0 || (order == 0 && a < b);
}

/** Plays the matches below a node, keeps each loser, and returns the winner. */
function playAll(cursors: usize, width: i32, nodes: usize, node: i32): i32 {
  if (node >= width) return node - width;
  const left = playAll(cursors, width, nodes, 2 * node);
  const right = playAll(cursors, width, nodes, 2 * node + 1);
  const loser = precedes(cursors, left, right) ? right : left;
  const at = nodes + <usize>node * MERGE_NODE_BYTES;
  store<u64>(at, wordOfCursor(cursors, loser, 0));
  store<u64>(at, wordOfCursor(cursors, loser, 8), 8);
  store<u64>(at, loser, 16);
  return left + right - loser;
}

/** Plays the matches above a cursor that has moved, with no branch on who wins, and returns the winner. */
// @inline
function playUp(cursors: usize, width: i32, nodes: usize, moved: i32): i32 {
  let cursor = u64(moved);
  let first = wordOfCursor(cursors, cursor, 0);
  let second = wordOfCursor(cursors, cursor, 8);
  for (let node = (moved + width) >> 1; node > 0; node >>= 1) {
    const at = nodes + <usize>node * MERGE_NODE_BYTES;
    const rivalFirst = load<u64>(at);
    const rivalSecond = load<u64>(at, 8);
    const rival = load<u64>(at, 16);
    let wins = u64(rivalFirst < first) | (u64(rivalFirst == first) & u64(rivalSecond < second));
    if (((rivalFirst ^ first) | (rivalSecond ^ second)) == 0)
      wins = u64(precedes(cursors, <i32>rival, <i32>cursor));
    const firstSwap = (rivalFirst ^ first) & -wins;
    const secondSwap = (rivalSecond ^ second) & -wins;
    const cursorSwap = (rival ^ cursor) & -wins;
    store<u64>(at, rivalFirst ^ firstSwap);
    store<u64>(at, rivalSecond ^ secondSwap, 8);
    store<u64>(at, rival ^ cursorSwap, 16);
    first ^= firstSwap;
    second ^= secondSwap;
    cursor ^= cursorSwap;
  }
  return <i32>cursor;
}

/**
 * Merges sorted rows through a tournament. A cursor is a start and an end, with whole rows between them.
 * `moved` is the cursor that gave the last row, or -1 at first. Stops after `most` rows or when a cursor runs dry,
 * and returns the number of rows listed. RESULT_COUNT is the cursor that gave the last of them.
 */
export function mergeRows(cursors: usize, width: i32, nodes: usize, moved: i32, most: i32, out: usize): i32 {
  let count = 0;
  let winner = moved;
  let seen: usize = 0;
  while (count < most) {
    winner = winner < 0 ? playAll(cursors, width, nodes, 1) : playUp(cursors, width, nodes, winner);
    const row = startOf(cursors, winner);
    if (row == 0) break;
    setWord(out, count++, row);
    const next = row + load<u32>(row);
    setSpan(cursors, winner, next, endOf(cursors, winner));
    if (next == endOf(cursors, winner)) break;
    // So that the cursor's row after next is in the cache when its turn comes.
    seen ^= load<u8>(next + load<u32>(next), ROW_KEY_AT);
  }
  setWord(0, RESULT_SEEN, seen);
  setWord(0, RESULT_COUNT, winner);
  return count;
}
