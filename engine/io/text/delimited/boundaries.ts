// Cuts a file into ranges that threads can read on their own. A line end may lie inside quotes, so each cut is
// a guess. The reader of the range before it finds out, and a wrong one is mended by reading that range through.
import { setImmediate as breathe } from 'node:timers/promises';
import { RestageError, stoppedError } from '../../../../config/diagnostics.ts';
import type { OpenFile } from '../../../../partitions/disk/disk.ts';
import { closeFile, openFile, readInto, withFile } from '../../../../partitions/disk/files.ts';
import { allocate, heapBuffer, withScope } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BlockReader, type DelimitedFile } from './blocks.ts';
import { terminatorOf } from './dialect.ts';
import { RecordScanner } from './scanner.ts';

const WINDOW_BYTES = 8 * 1024;
const WINDOW_BYTES_MAX = 512 * 1024;
const LINES_TRIED_MAX = 32;

/** The first line start near an offset from which the text reads as good records; failing that, the first of all. */
function guessAfter(
  source: DelimitedFile,
  file: OpenFile,
  scanner: RecordScanner,
  window: number,
  offset: number,
): number | undefined {
  const terminator = terminatorOf(source.dialect);
  for (let wanted = WINDOW_BYTES; wanted <= WINDOW_BYTES_MAX; wanted *= 8) {
    const bytes = Math.min(wanted, source.dataEnd - offset);
    readInto(file, window, bytes, offset);
    const end = window + heapBuffer.subarray(window, window + bytes).lastIndexOf(terminator) + 1;
    const first = kernels.findByte(window, end, terminator) + 1;
    for (let start = first, tried = 0; start < end && tried < LINES_TRIED_MAX; tried++) {
      scanner.scan(start, end);
      if (scanner.goodCount > 0 && scanner.flaws.length === 0) return offset + start - window;
      start = kernels.findByte(start, end, terminator) + 1;
    }
    if (first < end && wanted > WINDOW_BYTES) return offset + first - window;
  }
  return undefined;
}

/** Offsets from the start of the data to its end, about `spacing` apart. */
export function guessBoundaries(source: DelimitedFile, spacing: number): number[] {
  const { dataStart, dataEnd } = source;
  const boundaries = [dataStart];
  if (dataEnd - dataStart > 1.5 * spacing) {
    withScope(() => {
      const scanner = new RecordScanner(source.dialect, source.fieldCount, source.hasHeader);
      const window = allocate(WINDOW_BYTES_MAX);
      withFile(openFile(source.path), (file) => {
        for (let offset = dataStart + spacing; offset < dataEnd - spacing / 2; offset += spacing) {
          const guess =
            offset > boundaries.at(-1)! ? guessAfter(source, file, scanner, window, offset) : undefined;
          if (guess !== undefined) boundaries.push(guess);
        }
      });
    });
  }
  return [...boundaries, dataEnd];
}

function nextBoundary(source: DelimitedFile, file: OpenFile, start: number, spacing: number): number {
  const reader = new BlockReader(source, file);
  try {
    for (const position of reader.range(start, source.dataEnd)) {
      for (let record = 0; record < reader.scanner.records; record++) {
        const offset = position + reader.scanner.offsetOf(record);
        if (offset >= start + spacing) return offset;
      }
    }
  } catch (error) {
    // The task that reads the rest will meet the same fault, after any earlier ones.
    if (!(error instanceof RestageError)) throw error;
  }
  return source.dataEnd;
}

/** The starts of records after one at `start`, about `spacing` apart, up to the first that is not before `until`. */
export async function exactBoundaries(
  source: DelimitedFile,
  start: number,
  until: number,
  spacing: number,
  signal: AbortSignal,
): Promise<number[]> {
  const boundaries: number[] = [];
  const file = openFile(source.path);
  try {
    while (start < until) {
      start = withScope(() => nextBoundary(source, file, start, Math.min(spacing, until - start)));
      boundaries.push(start);
      await breathe();
      if (signal.aborted) throw stoppedError();
    }
  } finally {
    closeFile(file);
  }
  return boundaries;
}
