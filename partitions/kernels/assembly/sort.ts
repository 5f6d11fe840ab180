// Packed rows sort by key, then ordinal, then branch. All three are read as one string of big-endian words.
import { MERGE_NODE_BYTES, RESULT_COUNT, RESULT_SEEN, ROW_KEY_AT, ROW_PLACE_AT } from '../layout';
import { atMost, compareBytes, headWord, sameBytes } from './bytes';
import { endOf, setSpan, setWord, startOf, wordAt } from './cells';
import { keyEndOf, keySizeOf } from './rows';

/** An item is a row's current word, its address, and the size of its key. */
const ITEM_BYTES: usize = 16;
const SHORT_RANGE_BYTES: usize = 20 * ITEM_BYTES;
/** A range on the stack is its first item, its end, and how far into the keys its words are. */
const RANGE_BYTES: usize = 12;
const PREFIX_SAMPLES = 64;
const PREFIX_BYTES_MAX: usize = 64;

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

/** How many bytes, up to `most`, two rows' keys start with. */
// @inline
function sharedBytes(a: usize, b: usize, most: usize): usize {
  let size = atMost(most, keySizeOf(b));
  while (!sameBytes(a + ROW_KEY_AT, b + ROW_KEY_AT, size)) size--;
  return size;
}

/** Some bytes that two rows' keys start with, and so those of all the rows that sort between them. */
export function sharedPrefix(a: usize, b: usize): usize {
  return sharedBytes(a, b, min(keySizeOf(a), PREFIX_BYTES_MAX));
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

/** The short ranges on the stack tie, and will need their rows' next words. Here the processor waits for many at once. */
// @inline
function warmUpTies(range: usize, top: usize): void {
  let seen: usize = 0;
  for (; range < top; range += RANGE_BYTES) {
    const to = wordAt(range, 1);
    if (to - wordAt(range, 0) > SHORT_RANGE_BYTES) continue;
    for (let at = wordAt(range, 0); at < to; at += ITEM_BYTES) {
      const row = wordAt(at, 2);
      seen ^= keySizeOf(row) ^ load<u8>(row + wordAt(range, 2), ROW_KEY_AT + 15);
    }
  }
  setWord(0, RESULT_SEEN, seen);
}

// @inline
function digitOf(item: usize, highShift: u64, highMask: i32, lowShift: u64, lowMask: i32): i32 {
  const word = load<u64>(item);
  return ((<i32>(word >> highShift)) & highMask) | ((<i32>(word >> lowShift)) & lowMask);
}

/**
 * Works on the range at `top`, and returns the stack's new top. A tie is final `beyondKey` bytes after the key's end.
 * It is exported to stay a function: V8 optimises no call that is under way.
 */
export function splitRange(top: usize, counts: usize, spare: usize, beyondKey: i32): usize {
  const from = wordAt(top, 0);
  const to = wordAt(top, 1);
  const depth = wordAt(top, 2);
  const first = load<u64>(from);
  let differing: u64 = 0;
  for (let at = from; at < to; at += ITEM_BYTES) differing |= load<u64>(at) ^ first;
  if (differing == 0) {
    if (<i32>depth > load<i32>(from, 12) + beyondKey) return top;
    for (let at = from; at < to; at += ITEM_BYTES) store<u64>(at, wordOf(load<u32>(at, 8), depth + 8));
    return pushRange(top, from, to, depth + 8);
  }
  if (to - from <= SHORT_RANGE_BYTES) return sortShort(top, from, to, depth);
  // Digits as text differ in half of each byte, so the eight bits are taken from two places.
  const highShift = max(56 - <i32>clz(differing), 0);
  const lowBits = ctz(<i32>(differing >> (<u64>highShift)));
  const lowMask = (1 << lowBits) - 1;
  const rest = differing & ((u64(1) << (<u64>highShift)) - 1);
  const lowShift = max(64 - <i32>clz(rest) - lowBits, 0);
  memory.fill(counts, 0, 1024);
  for (let at = from; at < to; at += ITEM_BYTES) {
    const digit = digitOf(at, highShift, 0xff ^ lowMask, lowShift, lowMask);
    setWord(counts, digit, wordAt(counts, digit) + ITEM_BYTES);
  }
  for (let digit = 0, at = spare; digit < 256; digit++) {
    const bytes = wordAt(counts, digit);
    setWord(counts, digit, at);
    at += bytes;
  }
  for (let at = from; at < to; at += ITEM_BYTES) {
    const digit = digitOf(at, highShift, 0xff ^ lowMask, lowShift, lowMask);
    v128.store(wordAt(counts, digit), v128.load(at));
    setWord(counts, digit, wordAt(counts, digit) + ITEM_BYTES);
  }
  memory.copy(from, spare, to - from);
  const bottom = top;
  for (let digit = 0, start = from; start < to; digit++) {
    const end = from + wordAt(counts, digit) - spare;
    if (end - start > SHORT_RANGE_BYTES) top = pushRange(top, start, end, depth);
    else if (end - start > ITEM_BYTES) top = sortShort(top, start, end, depth);
    start = end;
  }
  warmUpTies(bottom, top);
  return top;
}

/**
 * A stable radix sort of row addresses, which splits each range on the highest eight bits in which its words differ.
 * `space` must hold 1,024 bytes and 38 more for each row. With `byKeyAlone`, rows of one key stay in the order that they have.
 */
export function sortRows(addresses: usize, count: i32, byKeyAlone: bool, space: usize): void {
  if (count < 2) return;
  const counts = space;
  const items = counts + 1024;
  const size = <usize>count * ITEM_BYTES;
  const spare = items + size;
  const stack = spare + size;
  // Each pass over the rows misses the cache, so the bytes that all keys start with are guessed, and checked on the way.
  const first = wordAt(addresses, 0);
  let shared = min(keySizeOf(first), PREFIX_BYTES_MAX);
  for (let index = count - 1; index > 0; index -= 1 + count / PREFIX_SAMPLES)
    shared = sharedBytes(first, wordAt(addresses, index), shared);
  let prefix: usize;
  let disorder = 0;
  do {
    prefix = shared;
    for (let index = 0, item = items, last = first; index < count; index++, item += ITEM_BYTES) {
      const row = wordAt(addresses, index);
      shared = sharedBytes(first, row, shared);
      disorder |= i32(comparePlaces(last, row) > 0);
      store<u64>(item, wordOf(row, prefix));
      store<u32>(item, row, 8);
      store<u32>(item, keySizeOf(row), 12);
      last = row;
    }
  } while (shared < prefix);
  const beyondKey = byKeyAlone || !disorder ? -8 : 8;
  let top = pushRange(stack, items, spare, prefix);
  while (top > stack) top = splitRange(top - RANGE_BYTES, counts, spare, beyondKey);
  for (let index = 0; index < count; index++) {
    setWord(addresses, index, load<u32>(items + <usize>index * ITEM_BYTES, 8));
  }
}

// @inline
function pushRange(top: usize, from: usize, to: usize, depth: usize): usize {
  setWord(top, 0, from);
  setWord(top, 1, to);
  setWord(top, 2, depth);
  return top + RANGE_BYTES;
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
function playAll(cursors: usize, width: i32, nodes: usize, prefix: usize, node: i32): i32 {
  if (node >= width) return node - width;
  const left = playAll(cursors, width, nodes, prefix, 2 * node);
  const right = playAll(cursors, width, nodes, prefix, 2 * node + 1);
  const loser = precedes(cursors, left, right) ? right : left;
  const at = nodes + <usize>node * MERGE_NODE_BYTES;
  store<u64>(at, wordOfCursor(cursors, loser, prefix));
  store<u64>(at, wordOfCursor(cursors, loser, prefix + 8), 8);
  store<u64>(at, loser, 16);
  return left + right - loser;
}

/** Plays the matches above a cursor that has moved, with no branch on who wins, and returns the winner. */
// @inline
function playUp(cursors: usize, width: i32, nodes: usize, prefix: usize, moved: i32): i32 {
  let cursor = u64(moved);
  let first = wordOfCursor(cursors, cursor, prefix);
  let second = wordOfCursor(cursors, cursor, prefix + 8);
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
 * All their keys start with the same `prefix` bytes. `moved` is the cursor that gave the last row, or -1 at first. Stops after `most` rows or when a cursor runs dry,
 * and returns the number of rows listed. RESULT_COUNT is the cursor that gave the last of them.
 */
export function mergeRows(
  cursors: usize,
  width: i32,
  nodes: usize,
  prefix: usize,
  moved: i32,
  most: i32,
  out: usize,
): i32 {
  let count = 0;
  let winner = moved;
  let seen: usize = 0;
  while (count < most) {
    winner =
      winner < 0 ? playAll(cursors, width, nodes, prefix, 1) : playUp(cursors, width, nodes, prefix, winner);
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
