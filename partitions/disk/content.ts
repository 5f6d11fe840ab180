// Tells whether a file has the bytes that it had, whatever its name and times. A digest is made from the reads that a job
// does anyway, in whatever ranges its tasks take.
import { allocate, u8, withScope } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { openFile, readInto, withFile } from './files.ts';

const PIECE_BYTES = 8 * 1024;
const BLOCK_BYTES = 512 * 1024;

/**
 * A file is cut into pieces of 8 KiB. The checksum is the sum of XXH64 of each, seeded with its offset, so that it does
 * not depend on how the file was read. With `chainedBytes`, as in format 1 of baselines, the pieces have that size and
 * each is seeded with the checksum of the one before.
 */
export type DigestedRange = [start: number, end: number, checksum: string, chainedBytes?: number];

const asText = (checksum: bigint): string => BigInt.asUintN(64, checksum).toString(16);

export const sumOf = (ranges: DigestedRange[]): string =>
  asText(ranges.reduce((sum, [, , checksum]) => sum + BigInt(`0x${checksum}`), 0n));

/** Takes a file's bytes as they are read. A read that goes on from the last, or overlaps it, lengthens its range. */
export class Digester {
  readonly #ranges: DigestedRange[] = [];
  readonly #held = allocate(PIECE_BYTES);
  #start = 0;
  #end = 0;
  #checksum = 0n;

  add = (bytes: Uint8Array, position: number): void => {
    if (position > this.#end || position + PIECE_BYTES <= this.#start)
      this.#close(Math.ceil(position / PIECE_BYTES) * PIECE_BYTES);
    for (let at = this.#end - position; at < bytes.length;) {
      const held = this.#end % PIECE_BYTES;
      const taken = Math.min(PIECE_BYTES - held, bytes.length - at);
      const isInPlace = taken === PIECE_BYTES && bytes.buffer === u8.buffer;
      if (!isInPlace) u8.set(bytes.subarray(at, at + taken), this.#held + held);
      const address = isInPlace ? bytes.byteOffset + at : this.#held;
      if (held + taken === PIECE_BYTES)
        this.#checksum += kernels.hashBytes(address, address + PIECE_BYTES, BigInt(this.#end - held));
      at += taken;
      this.#end += taken;
    }
  };

  /** Gives the ranges so far, and forgets them. Part of a piece is a range of its own. */
  take(): DigestedRange[] {
    this.#close(0);
    return this.#ranges.splice(0);
  }

  #close(next: number): void {
    const held = this.#end % PIECE_BYTES;
    const whole = this.#end - held;
    if (whole > this.#start) this.#ranges.push([this.#start, whole, asText(this.#checksum)]);
    if (held > 0) {
      const checksum = kernels.hashBytes(this.#held, this.#held + held, BigInt(whole));
      this.#ranges.push([whole, this.#end, asText(checksum)]);
    }
    this.#start = this.#end = next;
    this.#checksum = 0n;
  }
}

/** `start` is that of a piece. */
export function digestOf(path: string, start: number, end: number, chainedBytes?: number): DigestedRange {
  const [pieceBytes, blockBytes] = [chainedBytes ?? PIECE_BYTES, chainedBytes ?? BLOCK_BYTES];
  let checksum = 0n;
  withScope(() =>
    withFile(openFile(path), (file) => {
      const buffer = allocate(Math.min(blockBytes, end - start + 1));
      for (let block = start; block < end; block += blockBytes) {
        const bytes = Math.min(blockBytes, end - block);
        readInto(file, buffer, bytes, block);
        for (let at = 0; at < bytes; at += pieceBytes) {
          const hash = (seed: bigint): bigint =>
            kernels.hashBytes(buffer + at, buffer + Math.min(at + pieceBytes, bytes), seed);
          checksum = chainedBytes ? hash(checksum) : checksum + hash(BigInt(block + at));
        }
      }
    }),
  );
  return [start, end, asText(checksum)];
}

/** The file must reach to the end of the ranges. */
export function hasContent(path: string, ranges: DigestedRange[]): boolean {
  return ranges.every(
    ([start, end, checksum, chainedBytes]) => digestOf(path, start, end, chainedBytes)[2] === checksum,
  );
}

/** Stretches that cover a file once, made of those that are known. Undefined if more than `bytesMax` would have to be read. */
export function completed(
  path: string,
  size: number,
  known: DigestedRange[],
  bytesMax: number,
): DigestedRange[] | undefined {
  const usable = known.filter(([, end]) => end % PIECE_BYTES === 0 || end === size);
  const parts: (() => DigestedRange)[] = [];
  let [reached, unread] = [0, 0];
  const readUpTo = (end: number, start = reached): void => {
    if (end <= start) return;
    unread += end - start;
    parts.push(() => digestOf(path, start, end));
  };
  for (const range of usable.toSorted((a, b) => a[0] - b[0] || b[1] - a[1])) {
    const [[start, end, checksum], from] = [range, reached];
    if (end - from <= from - start) continue;
    readUpTo(start);
    const lessOverlap = () => asText(BigInt(`0x${checksum}`) - BigInt(`0x${digestOf(path, start, from)[2]}`));
    parts.push(() => (start < from ? [from, end, lessOverlap()] : range));
    reached = end;
  }
  readUpTo(size);
  return unread > bytesMax ? undefined : parts.map((make) => make());
}
