import type { Batch, Column } from '../batch/batch.ts';
import { WordList } from '../batch/word-list.ts';
import type { Arena } from '../kernels/arena.ts';
import { allocate, allocateZeroed, i32, release } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { type RowPacker, RowStore } from './packed-rows.ts';
import { type Chunk, HeapWriter, RunWriter, type Workspace } from './run-file.ts';

/** Rows of one writer, grouped by bucket. Bucket `n` lies from `bounds[n]` to `bounds[n + 1]`. */
export interface BucketBlock {
  path: string;
  bounds: number[];
}

/**
 * Where some adjacent pieces lie in each of many blocks. Every task gets one, so it is flat: the conductor would
 * otherwise copy an object for each block into each task.
 */
export interface Pieces {
  /** Each block's path, with a zero between them. */
  paths: string;
  /** For each block in turn, where each piece starts and where the last ends. */
  bounds: number[];
  bytes: number;
}

/** Returns a function that gives the pieces from each of some buckets to the next. */
export function pieceFinder(blocks: readonly BucketBlock[]): (edges: number[]) => Pieces {
  const paths = blocks.map(({ path }) => path).join('\0');
  return (edges) => {
    const pieces: Pieces = { paths, bounds: [], bytes: 0 };
    for (const { bounds } of blocks) {
      for (const edge of edges) pieces.bounds.push(bounds[edge]);
      pieces.bytes += bounds[edges[edges.length - 1]] - bounds[edges[0]];
    }
    return pieces;
  };
}

/** As blocks whose buckets are the pieces. */
export function blocksIn({ paths, bounds }: Pieces, count: number): BucketBlock[] {
  return (paths === '' ? [] : paths.split('\0')).map((path, at) => ({
    path,
    bounds: bounds.slice(at * (count + 1), (at + 1) * (count + 1)),
  }));
}

/** The rows of one bucket, or of those from it up to another. */
export function chunksOf(blocks: readonly BucketBlock[], bucket: number, until = bucket + 1): Chunk[] {
  return blocks
    .map(({ path, bounds }) => ({ path, start: bounds[bucket], end: bounds[until] }))
    .filter(({ start, end }) => end > start);
}

/** Large enough for each bucket's share to be worth a read. */
const STAGING_BYTES_PER_BUCKET = 32 * 1024;
/** A large exchange outgrows the page cache, and a disk wants longer reads. */
const BLOCKS_MAX = 256;
const STAGING_BYTES_MAX = 32 * 1024 * 1024;
const STAGING_BYTES_MIN = 1024 * 1024;

/** Memory in which blocks are held, in place of a file, while it has room. */
export interface Holder {
  arena: Arena;
  bytesMax: number;
}

/** Partitions rows into numbered buckets in a scratch file. Within a bucket they keep their order. */
export class BucketWriter {
  readonly #workspace: Workspace;
  readonly #bucketCount: number;
  readonly #stagingBytes: number;
  readonly #rows = new RowStore();
  readonly #buckets = new WordList();
  readonly #blocks: BucketBlock[] = [];
  readonly #holder?: Holder;
  #file?: RunWriter;

  constructor(workspace: Workspace, bucketCount: number, expectedBytes = 0, holder?: Holder) {
    this.#holder = holder;
    this.#workspace = workspace;
    this.#bucketCount = bucketCount;
    const wanted = Math.max(
      STAGING_BYTES_MIN,
      holder ? 0 : STAGING_BYTES_PER_BUCKET * bucketCount,
      expectedBytes / BLOCKS_MAX,
    );
    this.#stagingBytes = Math.min(wanted, STAGING_BYTES_MAX, workspace.memoryBytes / 4);
  }

  /** `buckets` lists each row's bucket. */
  add(packer: RowPacker, batch: Batch, keys: Column, buckets: number): void {
    this.#rows.pack(packer, batch, keys);
    this.#added(buckets, batch.count);
  }

  /** Rows may be packed straight into it. It is emptied as they are added. */
  get staging(): Arena {
    return this.#rows.arena;
  }

  addPacked(addresses: number, count: number, buckets: number, isStaged = false): void {
    if (isStaged) this.#rows.adopt(addresses, count);
    else this.#rows.keep(addresses, count);
    this.#added(buckets, count);
  }

  close(): BucketBlock[] {
    this.#flush();
    this.#file?.close();
    this.#rows.release();
    this.#buckets.release();
    return this.#blocks;
  }

  #added(buckets: number, count: number): void {
    kernels.copyBytes(this.#buckets.extend(count), buckets, 4 * count);
    if (this.#rows.bytes >= this.#stagingBytes) this.#flush();
  }

  #flush(): void {
    const { count } = this.#rows;
    if (count === 0) return;
    const grouped = allocate(4 * count);
    const { base } = this.#rows.addresses;
    const ends = groupByBucket(base, this.#buckets.base, count, this.#bucketCount, grouped >> 2);
    const { arena, bytesMax = 0 } = this.#holder ?? {};
    const isHeld = arena && !this.#file && arena.bytes + this.#rows.bytes <= bytesMax;
    const out = isHeld
      ? new HeapWriter(arena, this.#rows.bytes)
      : (this.#file ??= new RunWriter(this.#workspace, 'buffer'));
    const bounds = [out.position];
    for (let bucket = 0, start = 0; bucket < this.#bucketCount; start = ends[bucket++]) {
      out.write(grouped + 4 * start, ends[bucket] - start);
      bounds.push(out.position);
    }
    this.#blocks.push({ path: out.path, bounds });
    release(grouped);
    this.#rows.clear();
    this.#buckets.length = 0;
  }
}

/** A stable counting sort of words in `i32`. Returns where each bucket ends. */
export function groupByBucket(
  items: number,
  buckets: number,
  count: number,
  bucketCount: number,
  out: number,
): Int32Array {
  const address = allocateZeroed(4 * (bucketCount + 1));
  kernels.groupWords(4 * items, 4 * buckets, count, bucketCount, address, 4 * out);
  const ends = i32.slice(address >> 2, (address >> 2) + bucketCount + 1);
  release(address);
  return ends;
}
