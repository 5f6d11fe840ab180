export const CR = 13;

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
  return select<u64>(load<u64>(at), lowBytes(at, size), size >= 8);
}

// @inline
export function sameBytes(a: usize, b: usize, size: usize): bool {
  for (; size > 8; size -= 8, a += 8, b += 8) if (load<u64>(a) != load<u64>(b)) return false;
  return headWord(a, size) == headWord(b, size);
}

/** Negative, zero or positive. On UTF-8 this is code point order. */
export function compareBytes(a: usize, aEnd: usize, b: usize, bEnd: usize): i32 {
  const shared = min(aEnd - a, bEnd - b);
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
  return i8x16.lt_s(
    i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
    i8x16.splat(<i8>min(size, 16)),
  );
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
  const wanted = i8x16.splat(<i8>byte);
  let count = 0;
  for (let at = start; at < end; at += 16) {
    count += popcnt(i8x16.bitmask(v128.and(i8x16.eq(v128.load(at), wanted), firstLanes(end - at))));
  }
  return count;
}
