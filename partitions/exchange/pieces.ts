import { newColumn, newRowList } from '../batch/batch.ts';
import { Arena } from '../kernels/arena.ts';
import { release } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BucketWriter, chunksOf, type Holder } from './buckets.ts';
import type { TakeRows } from './packed-rows.ts';
import { bytesOf, type Chunk, readRows, type Workspace } from './run-file.ts';

/** Packed rows that can be read any number of times, always in the same order. */
export interface RowInput {
  bytes: number;
  /** Set where `read` packs each batch as it gives it, so that its arena may be emptied in between. */
  packsAsItGoes?: boolean;
  /** With an arena, the rows are put there, and last as long as it does. */
  read(take: TakeRows, arena?: Arena): void;
}

export function chunkInput(workspace: Workspace, chunks: readonly Chunk[]): RowInput {
  return { bytes: bytesOf(chunks), read: (take, arena) => readRows(workspace, chunks, take, arena) };
}

const FAN_OUT_MIN = 8;
const FAN_OUT_MAX = 64;
/** A table of more rows than this would miss the processor's cache at nearly every key. */
const CACHED_BYTES_MAX = 16 * 1024 * 1024;
const [CACHED_PIECE_BYTES, CACHED_PIECES_MAX] = [512 * 1024, 128];
const HOLDER_CHUNK_BYTES = 16 * 1024 * 1024;

/** What a step keeps in memory while it works on a piece. */
export interface Holding {
  /** The inputs whose rows it keeps, or may keep. */
  inputs: number[];
  /** Set where it puts nearly every row's key into a table. */
  hasKeyTable?: boolean;
}

function partitioned(
  workspace: Workspace,
  inputs: RowInput[],
  count: number,
  seed: number,
  holder?: Holder,
): RowInput[][] {
  const [keys, buckets] = [newColumn(), newRowList()];
  const written = inputs.map((input) => {
    const writer = new BucketWriter(workspace, count, 0, holder);
    input.read(
      (addresses, rows) => {
        kernels.rowKeys(addresses, rows, keys);
        kernels.hashKeys(keys, rows, seed, count, buckets);
        writer.addPacked(addresses, rows, buckets, input.packsAsItGoes);
      },
      input.packsAsItGoes ? writer.staging : undefined,
    );
    return writer.close();
  });
  [keys, buckets].forEach(release);
  return Array.from({ length: count }, (_, bucket) =>
    written.map((blocks) => chunkInput(workspace, chunksOf(blocks, bucket))),
  ).filter((piece) => piece.some((input) => input.bytes > 0));
}

/**
 * Gives `work` the rows of several inputs, split by key until those that it holds fit half of the task's memory;
 * tables and buffers take the rest. A piece that is nearly all one key cannot be split, and is given as it is.
 */
export function inPiecesThatFit(
  workspace: Workspace,
  inputs: RowInput[],
  holding: Holding,
  work: (inputs: RowInput[]) => void,
  depth = 1,
): void {
  const roomBytes = workspace.memoryBytes / 2;
  const weigh = (piece: RowInput[]): number =>
    holding.inputs.reduce((sum, input) => sum + piece[input].bytes, 0);
  const bytes = weigh(inputs);
  if (bytes > roomBytes) {
    const fanOut = Math.min(FAN_OUT_MAX, Math.max(FAN_OUT_MIN, Math.ceil((4 * bytes) / roomBytes)));
    for (const piece of partitioned(workspace, inputs, fanOut, depth))
      if (bytes - weigh(piece) < roomBytes / 2) work(piece);
      else inPiecesThatFit(workspace, piece, holding, work, depth + 1);
  } else if (holding.hasKeyTable && bytes > CACHED_BYTES_MAX) {
    const count = Math.min(CACHED_PIECES_MAX, Math.ceil(bytes / CACHED_PIECE_BYTES));
    const holder = { arena: new Arena(HOLDER_CHUNK_BYTES), bytesMax: roomBytes };
    partitioned(workspace, inputs, count, depth, holder).forEach((piece) => work(piece));
    holder.arena.release();
  } else work(inputs);
}
