// An open-addressing table that numbers distinct keys from 0. Each key has an entry, in the order of their numbers: an
// image of the key, in 16 or 32 bytes, and then its owner's words. A slot has a key's number plus one in the bits of the
// mask, and the rest of its hash in the others. So finding a key, and adding to its sums, reads just two places.
//
// An image is a key's bytes, zeros, and in the last byte its size. That of a key that is too long has the address of its
// bytes, their size and their digest, and in the last byte LONG.
import { RESULT_END } from '../layout';
import { atMost, copy, firstLanes, sameBytes } from './bytes';
import { cellOf, setWord, startOf, wordAt } from './cells';
import { foldTwo, stripeDigest } from './hash';

@unmanaged
class Table {
  // The words that batch/key-table.ts lays out, in its order.
  slots: usize;
  mask: u32;
  entries: usize;
  entryBytes: usize;
  imageBytes: usize;
  /** Room for the images of a batch. */
  images: usize;
}

const LONG: i8 = -1;
const CACHED_BYTES: usize = 512 * 1024;

// @inline
function hashOf(front: v128, back: v128, isDouble: bool): u32 {
  let hash = foldTwo(0, i64x2.extract_lane(front, 0), i64x2.extract_lane(front, 1));
  if (isDouble) hash = foldTwo(hash, i64x2.extract_lane(back, 0), i64x2.extract_lane(back, 1));
  return <u32>(hash >> 24);
}

/** Leaves out the addresses of long keys. */
// @inline
function makeImages(keys: usize, count: i32, images: usize, hashes: usize, isDouble: bool): void {
  for (let row = 0; row < count; row++, images += isDouble ? 32 : 16) {
    const span = load<u64>(cellOf(keys, row));
    const start = <usize>span;
    let size = <usize>(span >> 32) - start;
    let front = v128.and(v128.load(start), firstLanes(size));
    let back = isDouble ? v128.and(v128.load(start, 16), firstLanes(size - atMost(size, 16))) : front;
    if (size >= (isDouble ? 32 : 16)) {
      front = i64x2.replace_lane(i64x2.splat((<u64>size) << 32), 1, stripeDigest(start, start + size));
      back = front;
      size = LONG;
    }
    if (isDouble) v128.store(images, (back = i8x16.replace_lane(back, 15, <i8>size)), 16);
    else front = i8x16.replace_lane(front, 15, <i8>size);
    v128.store(images, front);
    setWord(hashes, row, hashOf(front, back, isDouble));
  }
}

/** Reads what the probes will, in loops with no branch to mispredict, so that the processor waits for many at once. */
function warmUp(hashes: usize, count: i32, table: Table): void {
  const slots = table.slots;
  const mask = table.mask;
  const entryBytes = table.entryBytes;
  const entries = table.entries;
  const end = hashes + ((<usize>count) << 2);
  let seen: usize = 0;
  for (let at = hashes; at < end; at += 4) seen ^= wordAt(slots, load<u32>(at) & mask);
  for (let at = hashes; at < end; at += 4) {
    const word = wordAt(slots, load<u32>(at) & mask);
    const number = word & mask & -(<usize>((word ^ load<u32>(at)) <= mask));
    seen ^= load<u8>(entries + (number - <usize>(number != 0)) * entryBytes);
  }
  setWord(0, RESULT_END, seen);
}

// @inline
function probe(
  keys: usize,
  count: i32,
  table: Table,
  known: i32,
  room: usize,
  numbers: usize,
  isDouble: bool,
): i32 {
  const slots = table.slots;
  const mask = table.mask;
  const entries = table.entries;
  const entryBytes = table.entryBytes;
  let image = table.images;
  makeImages(keys, count, image, numbers, isDouble);
  if (<usize>known * entryBytes > CACHED_BYTES) warmUp(numbers, count, table);

  for (let row = 0; row < count; row++, image += isDouble ? 32 : 16) {
    const hash = wordAt(numbers, row);
    const front = v128.load(image);
    const back = isDouble ? v128.load(image, 16) : front;
    const isLong = i8x16.extract_lane_s(back, 15) == LONG;
    let found = -1;
    for (let slot = hash & mask; ; slot = (slot + 1) & mask) {
      const word = wordAt(slots, <i32>slot);
      if (word == 0) {
        if (room == 0) break;
        found = known++;
        setWord(slots, <i32>slot, (hash & ~mask) | known);
        const entry = entries + <usize>found * entryBytes;
        v128.store(entry, isLong ? i32x4.replace_lane(front, 0, <i32>room) : front);
        if (isDouble) v128.store(entry, back, 16);
        for (let at: usize = isDouble ? 32 : 16; at < entryBytes; at += 8) store<f64>(entry + at, -0.0);
        if (isLong) room = copy(room, startOf(keys, row), i32x4.extract_lane(front, 1));
        break;
      }
      if ((word ^ hash) > mask) continue;
      const entry = entries + ((word & mask) - 1) * entryBytes;
      let differing = v128.xor(v128.load(entry), front);
      if (isLong) differing = i32x4.replace_lane(differing, 0, 0);
      if (isDouble) differing = v128.or(differing, v128.xor(v128.load(entry, 16), back));
      if (v128.any_true(differing)) continue;
      if (isLong && !sameBytes(load<u32>(entry), startOf(keys, row), i32x4.extract_lane(front, 1))) continue;
      found = <i32>(word & mask) - 1;
      break;
    }
    setWord(numbers, row, found);
  }
  setWord(0, RESULT_END, room);
  return known;
}

/**
 * Gives each key its number, or -1 if it is not in the table. With `room` to copy the long ones to, it adds the new
 * keys, which the table must be large enough for. Returns the new number of keys; RESULT_END is the end of the room used.
 */
export function findKeys(
  keys: usize,
  count: i32,
  table: Table,
  known: i32,
  room: usize,
  numbers: usize,
): i32 {
  if (table.imageBytes == 32) return probe(keys, count, table, known, room, numbers, true);
  return probe(keys, count, table, known, room, numbers, false);
}

/** Fills slots that are all zeros. */
export function rehashKeys(table: Table, known: i32): void {
  const slots = table.slots;
  const mask = table.mask;
  for (let number = 1, entry = table.entries; number <= known; number++, entry += table.entryBytes) {
    const back = v128.load(entry + table.imageBytes - 16);
    const front =
      i8x16.extract_lane_s(back, 15) == LONG ? i32x4.replace_lane(v128.load(entry), 0, 0) : v128.load(entry);
    const hash = hashOf(front, back, table.imageBytes == 32);
    let slot = hash & mask;
    while (wordAt(slots, slot) != 0) slot = (slot + 1) & mask;
    setWord(slots, slot, (hash & ~mask) | number);
  }
}

/** The size of all the keys that have `least` bytes or more. */
export function sizeOfLongKeys(keys: usize, count: i32, least: usize): usize {
  let total: usize = 0;
  for (let row = 0; row < count; row++) {
    const span = load<u64>(cellOf(keys, row));
    const size = <usize>(span >> 32) - <usize>span;
    total += size & -(<usize>(size >= least));
  }
  return total;
}
