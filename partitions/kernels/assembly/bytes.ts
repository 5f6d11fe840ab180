export const CR = 13;

// These lie in the heap's first kilobyte, which is never allocated. The masks are 16 zeros, 16 ones and 16 zeros.
const PIN_AT: usize = 64;
const MASKS_AT: usize = 128;
memory.fill(MASKS_AT + 16, 0xff, 16);

/** On Arm, V8 makes a branch of `min`. This has none, for where the outcome cannot be foreseen. */
// @inline
export function atMost(value: usize, most: usize): usize {
  const excess = <i32>(value - most);
  return most + <usize>(excess & (excess >> 31));
}

/** V8 would build a vector anew in each round of a loop. One that has been loaded from memory stays in its register. */
// @inline
export function pinned(vector: v128): v128 {
  v128.store(PIN_AT, vector);
  return v128.load(PIN_AT);
}

// @inline
export function repeated(byte: i32): v128 {
  return pinned(i8x16.splat(<i8>byte));
}

/** Copies in whole vectors, so it may write up to 16 bytes too many. Returns the end of the copy. */
// @inline
export function copy(to: usize, from: usize, size: usize): usize {
  v128.store(to, v128.load(from));
  for (let at: usize = 16; at < size; at += 16) v128.store(to + at, v128.load(from + at));
  return to + size;
}

export function copyBytes(to: usize, from: usize, size: usize): usize {
  return copy(to, from, size);
}

// @inline
export function isBlank(byte: i32): bool {
  return byte == 32 || byte == 9;
}

/** Fewer than eight bytes as a word, with zeros after them. */
// @inline
export function lowBytes(at: usize, size: usize): u64 {
  return load<u64>(at) & ((u64(1) << (u64(size) << 3)) - 1);
}

// @inline
export function headWord(at: usize, size: usize): u64 {
  return load<u64>(at) & load<u64>(MASKS_AT + 32 - atMost(size, 16));
}

// @inline
export function sameBytes(a: usize, b: usize, size: usize): bool {
  for (; size > 16; size -= 16, a += 16, b += 16)
    if (v128.any_true(v128.xor(v128.load(a), v128.load(b)))) return false;
  return !v128.any_true(v128.and(v128.xor(v128.load(a), v128.load(b)), v128.load(MASKS_AT + 32 - size)));
}

export function equalBytes(a: usize, b: usize, size: usize): bool {
  return sameBytes(a, b, size);
}

/** Negative, zero or positive. On UTF-8 this is code point order. */
// @inline
export function compareBytes(a: usize, aEnd: usize, b: usize, bEnd: usize): i32 {
  const shared = atMost(aEnd - a, bEnd - b);
  for (let at: usize = 0; at < shared; at += 8) {
    const differing = load<u64>(a + at) ^ load<u64>(b + at);
    if (differing == 0) continue;
    at += <usize>(ctz(differing) >> 3);
    if (at >= shared) break;
    return <i32>load<u8>(a + at) - <i32>load<u8>(b + at);
  }
  return <i32>(aEnd - a) - <i32>(bEnd - b);
}

/** All ones in the first `size` lanes. */
// @inline
export function firstLanes(size: usize): v128 {
  return v128.load(MASKS_AT + 32 - atMost(size, 16));
}

/** All ones in the last `size` lanes, which must be 16 at most. */
// @inline
export function lastLanes(size: usize): v128 {
  return v128.load(MASKS_AT + size);
}

// @inline
export function contains(start: usize, end: usize, wanted: v128): bool {
  let hits = v128.and(i8x16.eq(v128.load(start), wanted), firstLanes(end - start));
  for (let at = start + 16; at < end; at += 16)
    hits = v128.or(hits, v128.and(i8x16.eq(v128.load(at), wanted), firstLanes(end - at)));
  return v128.any_true(hits);
}

/** The address of the first such byte, or `end`. */
export function findByte(start: usize, end: usize, byte: i32): usize {
  const wanted = i8x16.splat(<i8>byte);
  for (let at = start; at < end; at += 16) {
    const hits = i8x16.bitmask(i8x16.eq(v128.load(at), wanted));
    if (hits) return min(at + <usize>ctz(hits), end);
  }
  return end;
}

export function countByte(start: usize, end: usize, byte: i32): i32 {
  const wanted = repeated(byte);
  let count = 0;
  let at = start;
  while (at + 32 <= end) {
    // A lane cannot overflow in so many rounds.
    const stop = min(end, at + 127 * 32);
    let lanes = i8x16.splat(0);
    for (; at + 32 <= stop; at += 32)
      lanes = i8x16.sub(
        lanes,
        i8x16.add(i8x16.eq(v128.load(at), wanted), i8x16.eq(v128.load(at, 16), wanted)),
      );
    const sums = i32x4.extadd_pairwise_i16x8_u(i16x8.extadd_pairwise_i8x16_u(lanes));
    const halves = i64x2.extract_lane(sums, 0) + i64x2.extract_lane(sums, 1);
    count += <i32>(halves + (halves >> 32));
  }
  for (; at < end; at++) count += <i32>(<i32>load<u8>(at) == byte);
  return count;
}
