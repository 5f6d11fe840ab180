import { fstatSync } from 'node:fs';
import { runError } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import type { Column } from '../../../partitions/batch/batch.ts';
import { setSpan } from '../../../partitions/batch/cells.ts';
import type { OpenFile } from '../../../partitions/disk/disk.ts';
import { openFile, readInto, withFile } from '../../../partitions/disk/files.ts';
import { allocate, heapBuffer, u8, withScope } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import type { Task } from '../../contract/operator.ts';
import { BOM } from './file-kind.ts';

export const LF = 10;
export type TakeBytes = (start: number, end: number) => void;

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

/** The number of the line that an offset is on. The task keeps a counter for each file. */
export function lineNumberAt(task: Task, path: string, offset: number, terminator: number): number {
  return task.lasting(`lines of ${path}`, () => new LineCounter(terminator)).lineAt(task.open(path), offset);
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

/** Gives whole lines, a block at a time, with each block's offset. The last line is given an end if it has none. */
export function* blocksOfLines(
  file: OpenFile,
  start: number,
  end: number,
  buffer: Region,
  name = file.path,
): Generator<[number, number]> {
  for (let position = start, wanted = BLOCK_BYTES; position < end;) {
    let bytes = Math.min(wanted, end - position);
    const at = buffer.reserve(bytes + 1);
    readInto(file, at, bytes, position);
    if (position + bytes === end && heapBuffer[at + bytes - 1] !== LF) heapBuffer[at + bytes++] = LF;
    const whole = heapBuffer.subarray(at, at + bytes).lastIndexOf(LF) + 1;
    if (whole === 0 && wanted >= limits.recordBytesMax)
      throw runError(`a record may have at most ${formatBytes(limits.recordBytesMax)}`, {
        at: { file: name },
      });
    if (whole > 0) yield [position, whole];
    position += whole;
    wanted = whole > 0 ? BLOCK_BYTES : 4 * wanted;
  }
}

/** The same for the same lines in any order. */
export function checksumOfLines(path: string): string {
  return withScope(() =>
    withFile(openFile(path), (file) => {
      const buffer = new Region();
      let sum = 0n;
      for (const [, bytes] of blocksOfLines(file, 0, fstatSync(file.descriptor).size, buffer))
        sum = BigInt.asUintN(64, sum + kernels.sumLineHashes(buffer.address, buffer.address + bytes));
      return sum.toString(16);
    }),
  );
}

/** Points `lines` at those of a block that are not blank, up to `rowsMax` at a time, and gives their number. */
export function* batchesOfLines(
  start: number,
  bytes: number,
  isFirst: boolean,
  lines: Column,
  rowsMax: number,
): Generator<number> {
  const hasMark = isFirst && BOM.equals(u8.subarray(start, start + BOM.length));
  for (let at = hasMark ? start + BOM.length : start, end = start + bytes; at < end;) {
    let count = 0;
    for (; at < end && count < rowsMax; at++) {
      while (at < end && u8[at] <= 32 && u8[at] !== 0) at++;
      if (at < end) setSpan(lines, count++, at, (at = kernels.findByte(at, end, LF)));
    }
    if (count > 0) yield count;
  }
}
