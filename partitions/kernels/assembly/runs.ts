// Parquet's two encodings of integers, as specified at https://parquet.apache.org/docs/file-format/data-pages/encodings/
// Each is read some values at a time, through a state in the heap. Nothing is read beyond the end that it was given.
import { setWord, wordAt } from './cells';

@unmanaged
class Runs {
  at: usize;
  end: usize;
  width: usize;
  /** The values left in the current run or miniblock. If they are bit-packed: where, and at which bit there. */
  left: usize;
  packed: usize;
  bit: usize;
  /** The value of a repeated run; or the last of the deltas' sums. */
  value: u64;
  // The rest is for deltas.
  leastDelta: u64;
  miniblocks: usize;
  miniblockValues: usize;
  widths: usize;
  widthsEnd: usize;
  isFirst: bool;
}

/** Past the end it leaves `at` beyond that. */
function readVarint(runs: Runs): u64 {
  let value: u64 = 0;
  for (let shift: u64 = 0; runs.at++ < runs.end; shift += 7) {
    const byte = <u64>load<u8>(runs.at - 1);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

function readZigzag(runs: Runs): u64 {
  const value = readVarint(runs);
  return (value >> 1) ^ (0 - (value & 1));
}

/** Starts on bit-packed values. The last of a page may be cut short. */
function startPacked(runs: Runs, values: u64): void {
  const bytes = min((values * runs.width) >> 3, <u64>(runs.end - runs.at));
  runs.left = <usize>(runs.width ? (bytes << 3) / runs.width : values);
  runs.packed = runs.at;
  runs.bit = 0;
  runs.at += <usize>bytes;
}

/** For runs of values of up to 32 bits, each of which is one value repeated, or bit-packed. */
export function openRuns(runs: Runs, at: usize, end: usize, width: usize): void {
  runs.at = at;
  runs.end = end;
  runs.width = width;
  runs.left = 0;
}

function nextRun(runs: Runs): bool {
  while (runs.left == 0) {
    const header = <u32>readVarint(runs);
    if (runs.at > runs.end) return false;
    if (header & 1) startPacked(runs, (<u64>(header >> 1)) << 3);
    else {
      runs.left = header >> 1;
      runs.packed = 0;
      runs.value = load<u64>(runs.at) & ((u64(1) << runs.width) - 1);
      runs.at += (runs.width + 7) >> 3;
      if (runs.at > runs.end) return false;
    }
  }
  return true;
}

/** Passes over so many values, if one run has them all and they are this. */
export function skipRun(runs: Runs, count: usize, value: u32): bool {
  if (!nextRun(runs) || runs.packed || runs.left < count || runs.value != value) return false;
  runs.left -= count;
  return true;
}

/** Lists values as words. Returns false if there are not so many, or one is not below `limit`. */
export function readRuns(runs: Runs, count: usize, limit: u32, out: usize): bool {
  const width = runs.width;
  const mask = (u64(1) << width) - 1;
  let beyond = 0;
  while (count > 0) {
    if (!nextRun(runs)) return false;
    const size = min(count, runs.left);
    count -= size;
    runs.left -= size;
    const packed = runs.packed;
    if (packed) {
      let bit = runs.bit;
      for (let index = 0; index < <i32>size; index++, bit += width) {
        const value = <u32>((load<u64>(packed + (bit >> 3)) >> (bit & 7)) & mask);
        setWord(out, index, value);
        beyond |= i32(value >= limit);
      }
      runs.packed += bit >> 3;
      runs.bit = bit & 7;
    } else {
      const four = i32x4.splat(<i32>runs.value);
      for (let at: usize = 0; at < size; at += 4) v128.store(out + 4 * at, four);
      beyond |= i32(runs.value >= limit);
    }
    out += 4 * size;
  }
  return !beyond;
}

/** For values that are bit-packed with no header, as plain booleans are. */
export function openPacked(runs: Runs, at: usize, end: usize, width: usize): void {
  openRuns(runs, at, end, width);
  startPacked(runs, u32.MAX_VALUE);
}

/** Returns how many values there are, or -1 if the header is not sound. */
export function openDeltas(runs: Runs, at: usize, end: usize): i32 {
  openRuns(runs, at, end, 0);
  const blockValues = <usize>readVarint(runs);
  runs.miniblocks = <usize>readVarint(runs);
  const count = <i32>readVarint(runs);
  runs.value = readZigzag(runs);
  runs.widths = runs.widthsEnd = 0;
  runs.isFirst = runs.at <= end && runs.miniblocks > 0 && blockValues >= runs.miniblocks;
  if (!runs.isFirst) return -1;
  runs.miniblockValues = blockValues / runs.miniblocks;
  return count;
}

function nextMiniblock(runs: Runs): bool {
  if (runs.widths == runs.widthsEnd) {
    runs.leastDelta = readZigzag(runs);
    if (runs.at > runs.end || runs.miniblocks > runs.end - runs.at) return false;
    runs.widths = runs.at;
    runs.widthsEnd = runs.at += runs.miniblocks;
  }
  runs.width = load<u8>(runs.widths++);
  startPacked(runs, runs.miniblockValues);
  return runs.width <= 64 && runs.left > 0;
}

/** Gives the sums of the deltas, in 4 or 8 bytes each. Returns false if there are not so many. */
export function readDeltas(runs: Runs, count: usize, bytes: usize, out: usize): bool {
  let value = runs.value;
  if (runs.isFirst && count > 0) {
    store<u64>(out, value);
    out += bytes;
    count--;
    runs.isFirst = false;
  }
  while (count > 0) {
    if (runs.left == 0 && !nextMiniblock(runs)) return false;
    const size = min(count, runs.left);
    count -= size;
    const width = runs.width;
    const mask = width == 64 ? u64.MAX_VALUE : (u64(1) << width) - 1;
    const leastDelta = runs.leastDelta;
    let bit = runs.bit;
    for (let index: usize = 0; index < size; index++, bit += width, out += bytes) {
      const at = runs.packed + (bit >> 3);
      const delta = (load<u64>(at) >> (bit & 7)) | (((<u64>load<u8>(at, 8)) << 1) << (63 - (bit & 7)));
      store<u64>(out, (value += leastDelta + (delta & mask)));
    }
    runs.left -= size;
    runs.packed += bit >> 3;
    runs.bit = bit & 7;
  }
  runs.value = value;
  return true;
}

/** Where the bytes after those read so far start. */
export function endOfRuns(runs: Runs): usize {
  return runs.at;
}

/** Bit-packs words of up to 32 bits, with zeros up to a whole number of eights. Returns the end. */
export function packBits(words: usize, count: i32, width: i32, out: usize): usize {
  const end = out + <usize>(((count + 7) >> 3) * width);
  let held: u64 = 0;
  for (let index = 0, bits = 0; index < count; index++) {
    held |= (<u64>wordAt(words, index)) << bits;
    bits += width;
    store<u64>(out, held);
    out += bits >> 3;
    held >>= bits & ~7;
    bits &= 7;
  }
  store<u64>(out, held);
  memory.fill(out + 8, 0, 32);
  return end;
}
