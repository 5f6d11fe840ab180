import { newColumn, newRowList } from '../batch/batch.ts';
import type { Arena } from '../kernels/arena.ts';
import { release } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BucketWriter, chunksOf } from './buckets.ts';
import type { TakeRows } from './packed-rows.ts';
import { bytesOf, type Chunk, readRows, type Workspace } from './run-file.ts';

/** Packed rows that can be read any number of times, always in the same order. */
export interface RowInput {
  bytes: number;
  /** With an arena, the rows are put there, and last as long as it does. */
  read(take: TakeRows, arena?: Arena): void;
}

export function chunkInput(workspace: Workspace, chunks: readonly Chunk[]): RowInput {
  return { bytes: bytesOf(chunks), read: (take, arena) => readRows(workspace, chunks, take, arena) };
}

const FAN_OUT_MIN = 8;
const FAN_OUT_MAX = 64;

/**
 * Gives `work` the rows of several inputs, split by key until those listed in `held` fit half of the task's memory;
 * tables and buffers take the rest. A piece that is nearly all one key cannot be split, and is given as it is.
 */
export function inPiecesThatFit(
  workspace: Workspace,
  inputs: RowInput[],
  held: number[],
  work: (inputs: RowInput[]) => void,
  depth = 1,
): void {
  const roomBytes = workspace.memoryBytes / 2;
  const weigh = (piece: RowInput[]): number => held.reduce((sum, input) => sum + piece[input].bytes, 0);
  const bytes = weigh(inputs);
  if (bytes <= roomBytes) return work(inputs);

  const fanOut = Math.min(FAN_OUT_MAX, Math.max(FAN_OUT_MIN, Math.ceil((4 * bytes) / roomBytes)));
  const [keys, buckets] = [newColumn(), newRowList()];
  const partitioned = inputs.map((input) => {
    const writer = new BucketWriter(workspace, fanOut);
    input.read((addresses, count) => {
      kernels.rowKeys(addresses, count, keys);
      kernels.hashKeys(keys, count, depth, fanOut, buckets);
      writer.addPacked(addresses, count, buckets);
    });
    return writer.close();
  });
  [keys, buckets].forEach(release);
  for (let bucket = 0; bucket < fanOut; bucket++) {
    const piece = partitioned.map((blocks) => chunkInput(workspace, chunksOf(blocks, bucket)));
    if (piece.every((input) => input.bytes === 0)) continue;
    if (bytes - weigh(piece) < roomBytes / 2) work(piece);
    else inPiecesThatFit(workspace, piece, held, work, depth + 1);
  }
}
