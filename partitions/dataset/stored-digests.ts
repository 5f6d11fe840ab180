// A dataset that is partitioned by a key keeps its rows' digests, in the pages that a compare matches. Each lies after the
// blocks that it is of: the digests by bucket, the count up to each bucket's end, and a checksum.
import { allColumns, type Schema } from '../../config/schema.ts';
import { ALL_ROWS, type Batch, newColumn } from '../batch/batch.ts';
import { KeyEncoder } from '../batch/key-encoder.ts';
import { readInto } from '../disk/files.ts';
import { DigestBuffer, digestRows, endsAt } from '../exchange/digests.ts';
import { heapView, sharedInScope, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { DIGEST_BUCKETS, DIGEST_BYTES } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import type { ArrowFile } from './arrow-file.ts';
import { CHECKSUM_BYTES, padded } from './arrow-layout.ts';
import type { StoredDigests } from './descriptor.ts';

const ENDS_BYTES = padded(4 * (DIGEST_BUCKETS + 1));

export const pageBytesOf = (rows: number): number => DIGEST_BYTES * rows + ENDS_BYTES + CHECKSUM_BYTES;

export class RowDigester {
  readonly #schema: Schema;
  readonly #encoder: KeyEncoder;
  readonly #buffer = new DigestBuffer();
  readonly #digests = sharedInScope('digests of rows', newColumn);
  readonly #page = sharedInScope('page of digests', () => new Region());

  constructor(schema: Schema, key: number[]) {
    this.#schema = schema;
    this.#encoder = new KeyEncoder(schema, { columns: key });
  }

  get rows(): number {
    return this.#buffer.rows;
  }

  add(batch: Batch): void {
    digestRows(batch, this.#schema, allColumns(this.#schema), this.#digests);
    this.#buffer.add(this.#encoder.encode(batch), this.#digests, ALL_ROWS, this.rows, batch.count);
  }

  /** It is valid until any digester's next. */
  takePage(seed: bigint): Uint8Array {
    const start = this.#page.reserve(pageBytesOf(this.rows));
    const ends = start + DIGEST_BYTES * this.rows;
    u8.fill(0, ends, ends + ENDS_BYTES);
    this.#buffer.take(start, ends);
    heapView.setBigInt64(ends + ENDS_BYTES, kernels.hashBytes(start, ends + ENDS_BYTES, seed), true);
    return u8.subarray(start, ends + ENDS_BYTES + CHECKSUM_BYTES);
  }
}

/** Reads a page through, and gives how many digests it has up to the end of each bucket. */
export function checkDigests(source: ArrowFile, { start, rows }: StoredDigests, region: Region): number[] {
  const page = region.reserve(pageBytesOf(rows));
  const ends = page + DIGEST_BYTES * rows;
  readInto(source.file, page, pageBytesOf(rows), start);
  const stored = heapView.getBigInt64(ends + ENDS_BYTES, true);
  if (kernels.hashBytes(page, ends + ENDS_BYTES, source.seedAt(start)) !== stored)
    throw source.damaged('a page of digests fails its checksum');
  return endsAt(ends);
}
