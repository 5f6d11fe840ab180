// Finds what was appended to a file, also where rows before it have since been taken out.
import { allocate, u8, withScope } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { openFile, readInto, withFile } from './files.ts';

const TRACE_BYTES = 512;
const BLOCK_BYTES = 1024 * 1024;

/** Where an append ended, and a checksum of its last bytes. */
export interface Trace {
  end: number;
  bytes: number;
  lastByte: number;
  checksum: string;
}

const checksumAt = (address: number, bytes: number): string =>
  kernels.hashBytes(address, address + bytes, 0n).toString(36);

export function traceOf(path: string, start: number, end: number): Trace {
  const bytes = Math.min(TRACE_BYTES, end - start);
  return withScope(() => {
    const buffer = allocate(TRACE_BYTES);
    withFile(openFile(path), (file) => readInto(file, buffer, bytes, end - bytes));
    return { end, bytes, lastByte: u8[buffer + bytes - 1], checksum: checksumAt(buffer, bytes) };
  });
}

export function hasTrace(path: string, size: number, { end, bytes, lastByte, checksum }: Trace): boolean {
  if (size >= end && traceOf(path, end - bytes, end).checksum === checksum) return true;
  if (size < bytes) return false;
  return withScope(() =>
    withFile(openFile(path), (file) => {
      const buffer = allocate(BLOCK_BYTES + TRACE_BYTES);
      for (let start = 0; start + bytes <= size; start += BLOCK_BYTES) {
        const length = Math.min(BLOCK_BYTES + bytes - 1, size - start);
        readInto(file, buffer, length, start);
        const block = u8.subarray(buffer, buffer + length);
        for (let at = block.indexOf(lastByte, bytes - 1); at >= 0; at = block.indexOf(lastByte, at + 1))
          if (checksumAt(buffer + at + 1 - bytes, bytes) === checksum) return true;
      }
      return false;
    }),
  );
}
