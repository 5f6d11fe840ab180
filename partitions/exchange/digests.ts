// Digests of rows, in pages. A page is its digests grouped by bucket and then, where its source can read
// records by position, the 32-bit offset of each record and of the end of the last.
import { holdsBytes } from '../../config/data-type.ts';
import type { Schema } from '../../config/schema.ts';
import type { Batch, Column } from '../batch/batch.ts';
import { WordList } from '../batch/word-list.ts';
import type { OpenFile } from '../disk/disk.ts';
import { writeFrom } from '../disk/files.ts';
import { type Address, allocate, i32, release, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BATCH_ROWS, DIGEST_BUCKETS, DIGEST_BYTES } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { bytesOf, type Chunk, readChunks, type Workspace } from './run-file.ts';

export interface DigestPage extends Chunk {
  /** How many digests there are up to the end of each bucket. The last bucket has the rows with no key. */
  ends: number[];
  checksum: string;
}

/** For each page, the chunks of 32-bit words that tell which of its rows need an exact compare. */
export type Picks = Chunk[][];

/** Two copies of a full page fit the processor's cache. */
export const PAGE_ROWS = 96 * 1024;

export function rowsIn({ ends }: Pick<DigestPage, 'ends'>): number {
  return ends[DIGEST_BUCKETS];
}

export function pageChecksum(start: number, end: number): string {
  return kernels.hashBytes(start, end, 0n).toString(36);
}

/** Gives each row a digest of its values in these columns. Datasets store them, so they must never change. */
export function digestRows({ columns, count }: Batch, schema: Schema, indexes: number[], out: Column): void {
  u8.fill(0, out, out + 8 * count);
  for (const index of indexes)
    kernels.digestCells(columns[index], holdsBytes(schema[index].type), count, out);
}

export const endsAt = (address: Address): number[] =>
  Array.from(i32.subarray(address >> 2, (address >> 2) + DIGEST_BUCKETS + 1));

/** The digests of a page, as they come. */
export class DigestBuffer {
  rows = 0;
  readonly #digests: Region;
  readonly #buckets: Region;

  constructor(expectedRows = 0) {
    this.#digests = new Region(DIGEST_BYTES * expectedRows);
    this.#buckets = new Region(2 * expectedRows);
  }

  /** Each row's number in the page is `base` plus its entry in `numbers`. */
  add(keys: Column, digests: Column, numbers: number, base: number, count: number): void {
    const rows = this.rows + count;
    const page = this.#digests.reserve(DIGEST_BYTES * rows, DIGEST_BYTES * this.rows);
    const buckets = this.#buckets.reserve(2 * rows, 2 * this.rows);
    kernels.addDigests(keys, digests, numbers, base, count, page, buckets, this.rows);
    this.rows = rows;
  }

  /** Moves them out by bucket, and lists how many there are up to the end of each. */
  take(out: Address, ends: Address): void {
    kernels.groupDigests(this.#digests.address, this.#buckets.address, this.rows, ends, out);
    this.rows = 0;
  }
}

export class DigestWriter extends DigestBuffer {
  readonly pages: DigestPage[] = [];
  readonly offsets = new WordList();
  position = 0;
  readonly #file: OpenFile;

  constructor(file: OpenFile) {
    super(PAGE_ROWS + BATCH_ROWS);
    this.#file = file;
  }

  endPage(): void {
    const bytes = DIGEST_BYTES * this.rows + 4 * this.offsets.length;
    const [ends, out] = [allocate(4 * (DIGEST_BUCKETS + 1)), allocate(bytes)];
    const offsets = out + DIGEST_BYTES * this.rows;
    this.take(out, ends);
    kernels.copyBytes(offsets, this.offsets.address, 4 * this.offsets.length);
    writeFrom(this.#file, out, out + bytes, this.position);
    this.pages.push({
      path: this.#file.path,
      start: this.position,
      end: this.position + bytes,
      ends: endsAt(ends),
      checksum: pageChecksum(out, out + bytes),
    });
    [ends, out].forEach(release);
    this.position += bytes;
    this.offsets.length = 0;
  }
}

/** Reads chunks of 32-bit words end to end. The view is valid until the region is next used. */
export function readWords(workspace: Workspace, chunks: readonly Chunk[], region: Region): Int32Array {
  const first = region.reserve(bytesOf(chunks));
  return i32.subarray(first >> 2, readChunks(workspace, chunks, first) >> 2);
}
