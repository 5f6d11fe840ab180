import type { OpenFile } from '../../partitions/disk/disk.ts';
import { readInto } from '../../partitions/disk/files.ts';
import { allocate, heapBuffer, withScope } from '../../partitions/kernels/heap.ts';
import { kernels } from '../../partitions/kernels/kernels.ts';

const BLOCK_BYTES = 256 * 1024;
const LINE_BYTES = 4096;

/** Finds the line that an offset is on. Rows carry offsets, and lines are counted only for the few that need them. */
export class LineCounter {
  readonly #terminator: number;
  #offset = 0;
  #line = 1;

  constructor(terminator: number) {
    this.#terminator = terminator;
  }

  /** Quickest when each offset is near the one before. */
  lineAt(file: OpenFile, offset: number): number {
    withScope(() => {
      const buffer = allocate(BLOCK_BYTES);
      while (this.#offset !== offset) {
        const step = Math.max(-BLOCK_BYTES, Math.min(BLOCK_BYTES, offset - this.#offset));
        readInto(file, buffer, Math.abs(step), Math.min(this.#offset, this.#offset + step));
        this.#line += Math.sign(step) * kernels.countByte(buffer, buffer + Math.abs(step), this.#terminator);
        this.#offset += step;
      }
    });
    return this.#line;
  }
}

/** The start of the first line after an offset, or `end`. */
export function nextLine(file: OpenFile, offset: number, end: number, terminator: number): number {
  return withScope(() => {
    const buffer = allocate(LINE_BYTES);
    for (; offset < end; offset += LINE_BYTES) {
      const bytes = Math.min(LINE_BYTES, end - offset);
      readInto(file, buffer, bytes, offset);
      const found = kernels.findByte(buffer, buffer + bytes, terminator) - buffer;
      if (found < bytes) return offset + found + 1;
    }
    return end;
  });
}

/** Where the last `count` lines start, not counting blank ones. It is never before `start`. */
export function footerStart(
  file: OpenFile,
  start: number,
  end: number,
  count: number,
  terminator: number,
): number {
  return withScope(() => {
    const buffer = allocate(BLOCK_BYTES);
    let hasText = false;
    for (let blockEnd = end; count > 0 && blockEnd > start; blockEnd -= BLOCK_BYTES) {
      const blockStart = Math.max(start, blockEnd - BLOCK_BYTES);
      readInto(file, buffer, blockEnd - blockStart, blockStart);
      for (let offset = blockEnd - 1; offset >= blockStart; offset--) {
        const byte = heapBuffer[buffer + offset - blockStart];
        if (byte === terminator && hasText && --count === 0) return offset + 1;
        hasText = byte !== terminator && (hasText || byte > 32);
      }
    }
    return count > 0 ? start : end;
  });
}
