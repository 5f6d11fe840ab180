// Reads just those records of a file that a compare has picked.
import type { OpenFile } from '../../../partitions/disk/disk.ts';
import { readInto } from '../../../partitions/disk/files.ts';
import { type DigestPage, readWords, rowsIn } from '../../../partitions/exchange/digests.ts';
import type { Chunk } from '../../../partitions/exchange/run-file.ts';
import { type Address, withScope } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { DIGEST_BYTES } from '../../../partitions/kernels/layout.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import type { Task } from '../../contract/operator.ts';

/** Just under a power of two, with room for a line end, and small enough that it and an index of it stay in the cache. */
export const BLOCK_BYTES = 256 * 1024 - 64;
/** A gap of up to this size is read through. From memory that costs little, and a disk is spared a seek. */
const GAP_BYTES_MAX = 16 * 1024;

/** The picked records of one page of digests. */
export interface PickedRecords<File> {
  file: File;
  page: DigestPage;
  /** The offset in the file that the page's own offsets count from. */
  base: number;
  picks: Chunk[];
}

/** Where each record starts and ends after `base`, in order. The starts are in the heap. */
export interface Picked {
  base: number;
  starts: Int32Array;
  ends: Int32Array;
}

export function pickedIn(task: Task, { page, picks, base }: PickedRecords<unknown>): Picked {
  const starts = readWords(task, picks, new Region()).sort();
  const ends = new Int32Array(starts.length);
  const ofOffsets = { ...page, start: page.start + DIGEST_BYTES * rowsIn(page) };
  withScope(() => {
    const offsets = readWords(task, [ofOffsets], new Region());
    for (let index = 0; index < starts.length; index++) {
      ends[index] = offsets[starts[index] + 1];
      starts[index] = offsets[starts[index]];
    }
  });
  return { base, starts, ends };
}

export class PickedBlocks {
  readonly #buffer: Region;
  readonly #window = new Region(BLOCK_BYTES);

  constructor(buffer: Region) {
    this.#buffer = buffer;
  }

  /** Lays the records end to end, a block at a time, with a byte to spare. `first` and `end` count records. */
  *blocks(
    file: OpenFile,
    picked: Picked,
  ): Generator<{ address: Address; bytes: number; first: number; end: number }> {
    const { starts, ends } = picked;
    for (let first = 0, end; first < starts.length; first = end) {
      let bytes = ends[first] - starts[first];
      for (end = first + 1; end < starts.length && bytes + ends[end] - starts[end] <= BLOCK_BYTES; end++)
        bytes += ends[end] - starts[end];
      const address = this.#buffer.reserve(bytes + 1);
      this.#gather(file, picked, first, end, address);
      yield { address, bytes, first, end };
    }
  }

  #gather(file: OpenFile, { base, starts, ends }: Picked, first: number, end: number, out: Address): void {
    const window = this.#window.address;
    const isNear = (next: number): boolean =>
      starts[next] - ends[next - 1] <= GAP_BYTES_MAX && ends[next] - starts[first] <= BLOCK_BYTES;
    while (first < end) {
      let next = first + 1;
      let hasGaps = false;
      for (; next < end && isNear(next); next++) hasGaps ||= starts[next] !== ends[next - 1];
      const from = starts[first];
      readInto(file, hasGaps ? window : out, ends[next - 1] - from, base + from);
      if (!hasGaps) out += ends[next - 1] - from;
      for (; hasGaps && first < next; first++)
        out = kernels.copyBytes(out, window + (starts[first] - from), ends[first] - starts[first]);
      first = next;
    }
  }
}
