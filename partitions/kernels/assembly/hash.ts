// XXH64, as specified at https://github.com/Cyan4973/xxHash/blob/dev/doc/xxhash_spec.md
import { atMost, findByte, firstLanes } from './bytes';
import { endOf, setWord, startOf } from './cells';

const PRIME1: u64 = 0x9e3779b185ebca87;
const PRIME2: u64 = 0xc2b2ae3d27d4eb4f;
const PRIME3: u64 = 0x165667b19e3779f9;
const PRIME4: u64 = 0x85ebca77c2b2ae63;
const PRIME5: u64 = 0x27d4eb2f165667c5;

// @inline
function round(lane: u64, word: u64): u64 {
  return rotl(lane + word * PRIME2, 31) * PRIME1;
}

// @inline
function merge(hash: u64, lane: u64): u64 {
  return (hash ^ round(0, lane)) * PRIME1 + PRIME4;
}

// @inline
export function xxh64(start: usize, end: usize, seed: u64): u64 {
  let at = start;
  let hash = seed + PRIME5;
  if (end - start >= 32) {
    let a = seed + PRIME1 + PRIME2;
    let b = seed + PRIME2;
    let c = seed;
    let d = seed - PRIME1;
    for (; at + 32 <= end; at += 32) {
      a = round(a, load<u64>(at));
      b = round(b, load<u64>(at, 8));
      c = round(c, load<u64>(at, 16));
      d = round(d, load<u64>(at, 24));
    }
    hash = rotl(a, 1) + rotl(b, 7) + rotl(c, 12) + rotl(d, 18);
    hash = merge(merge(merge(merge(hash, a), b), c), d);
  }
  hash += <u64>(end - start);
  for (; at + 8 <= end; at += 8) hash = rotl(hash ^ round(0, load<u64>(at)), 27) * PRIME1 + PRIME4;
  if (at + 4 <= end) {
    hash = rotl(hash ^ (<u64>load<u32>(at) * PRIME1), 23) * PRIME2 + PRIME3;
    at += 4;
  }
  for (; at < end; at++) hash = rotl(hash ^ (<u64>load<u8>(at) * PRIME5), 11) * PRIME1;
  hash = (hash ^ (hash >> 33)) * PRIME2;
  hash = (hash ^ (hash >> 29)) * PRIME3;
  return hash ^ (hash >> 32);
}

/**
 * XXH64's four lanes over text that is padded with zeros to a whole stripe. With no tail to branch over,
 * it is twice as quick as XXH64 itself on records of uneven length.
 */
// @inline
export function stripeDigest(start: usize, end: usize): u64 {
  let a = PRIME1 + PRIME2;
  let b = PRIME2;
  let c: u64 = 0;
  let d = PRIME3;
  let at = start;
  for (; at + 32 < end; at += 32) {
    a = round(a, load<u64>(at));
    b = round(b, load<u64>(at, 8));
    c = round(c, load<u64>(at, 16));
    d = round(d, load<u64>(at, 24));
  }
  const front = v128.and(v128.load(at), firstLanes(end - at));
  const back = v128.and(v128.load(at, 16), firstLanes(end - at - atMost(end - at, 16)));
  a = round(a, i64x2.extract_lane(front, 0));
  b = round(b, i64x2.extract_lane(front, 1));
  c = round(c, i64x2.extract_lane(back, 0));
  d = round(d, i64x2.extract_lane(back, 1));
  return rotl(a, 1) + rotl(b, 7) + rotl(c, 12) + rotl(d, 18) + <u64>(end - start);
}

/** Folds one more word into a running digest. For a given digest, no two words give the same result. */
// @inline
export function fold(digest: u64, word: u64): u64 {
  const mixed = (rotl(digest, 27) ^ round(0, word)) * PRIME1;
  return mixed ^ (mixed >> 29);
}

// @inline
export function foldTwo(digest: u64, first: u64, second: u64): u64 {
  return fold(round(digest, first), second);
}

export function hashBytes(start: usize, end: usize, seed: u64): u64 {
  return xxh64(start, end, seed);
}

/**
 * Spreads keys evenly over the numbers below `range`. Datasets and key stores depend on this never changing.
 * A range of 0 gives the 32 bits by which a digest knows the key.
 */
export function hashKeys(keys: usize, count: i32, seed: u32, range: u32, out: usize): void {
  for (let row = 0; row < count; row++) {
    const hash = xxh64(startOf(keys, row), endOf(keys, row), seed);
    setWord(out, row, <usize>(range == 0 ? hash : ((hash >> 32) * <u64>range) >> 32));
  }
}

/** The sum of the hashes of some lines, each of which ends in a line feed. */
export function sumLineHashes(start: usize, end: usize): u64 {
  let sum: u64 = 0;
  for (let at = start; at < end;) {
    const lineEnd = findByte(at, end, 10);
    sum += xxh64(at, lineEnd, 0);
    at = lineEnd + 1;
  }
  return sum;
}
