// Reads the inputs of a step that needs them by key: each task takes some buckets of every input.
import { type Key, KeyEncoder } from '../../partitions/batch/key-encoder.ts';
import { blocksIn, chunksOf, pieceFinder, type Pieces } from '../../partitions/exchange/buckets.ts';
import { RowPacker, type RowShape } from '../../partitions/exchange/packed-rows.ts';
import {
  chunkInput,
  type Holding,
  inPiecesThatFit,
  type RowInput,
} from '../../partitions/exchange/pieces.ts';
import type { Pipeline, Split, Task } from '../contract/operator.ts';
import { blocksOf } from './exchange.ts';
import { carriedBy, type StageRun, type Step, type Stream } from './step.ts';

/** A piece of this size is worked on within the processor's cache. It is larger where its reads would be too short. */
const PIECE_BYTES = 1024 * 1024;
const READ_BYTES = 12 * 1024;
const TASK_BYTES = 16 * 1024 * 1024;
const TASKS_PER_NODE = 4;
/** Packed rows, with their keys and places, beside the bytes that they came from. */
const PACKING_FACTOR = 1.5;

export interface InputConfig {
  shape: RowShape;
  key: Key;
  /** Set where the input needs no exchange, and is read straight from its source. */
  pipeline?: Pipeline;
}

/** One task's work. For each input: its pieces, or its source's splits and their size. */
export interface Bucket {
  pieces: number;
  inputs: (Pieces | { splits: unknown[]; bytes: number })[];
}

/** Joins adjacent buckets into pieces, and pieces into tasks. Gives the edges of each task's pieces. */
function edgesOfTasks(
  { nodes, job }: StageRun,
  count: number,
  bytes: number,
  pieceBytes?: number,
): number[][] {
  const bucketsIn = (size: number): number => Math.max(1, Math.floor((count * size) / (bytes || 1)));
  const share = Math.max(PIECE_BYTES, Math.min(TASK_BYTES, bytes / TASKS_PER_NODE / nodes.length));
  const perTask = bucketsIn(Math.min(share, job.memoryBytes / 4));
  const perPiece = pieceBytes ? bucketsIn(pieceBytes) : perTask;
  const edges = (from: number, to: number, step: number): number[] =>
    Array.from({ length: Math.ceil((to - from) / step) }, (_, index) => from + index * step);
  return edges(0, count, perTask).map((first) => {
    const end = Math.min(count, first + perTask);
    return [...edges(first, end, perPiece), end];
  });
}

/** For a source whose inputs the optimiser has brought together by key. */
export function bucketsOf(
  run: StageRun,
  inputs: Stream[],
  keys: Key[],
): { inputs(): InputConfig[]; splits(): Promise<Split<Bucket>[]> } {
  const isPulled = ({ producer }: Stream): boolean => producer!.step.role === 'pull';
  const sourceOf = ({ producer }: Stream): Step =>
    producer!.step.role === 'source' ? producer!.step : sourceOf(producer!.inputs[0]);
  return {
    inputs: () =>
      inputs.map((input, at) => ({
        shape: carriedBy(input),
        key: keys[at],
        pipeline: isPulled(input) ? run.pipelineTo(input) : undefined,
      })),
    async splits() {
      const pulled = await Promise.all(
        inputs.map((input) => (isPulled(input) ? sourceOf(input).splits!() : [])),
      );
      const blocks = inputs.map((input) => (isPulled(input) ? [] : blocksOf(input)));
      const finders = blocks.map(pieceFinder);
      const splitFor = (edges: number[]): Split<Bucket> => {
        const [first, end] = [edges[0], edges.at(-1)!];
        let work = 0;
        const data = inputs.map((input, at): Bucket['inputs'][number] => {
          if (!isPulled(input)) {
            const pieces = finders[at](edges);
            work += pieces.bytes;
            return pieces;
          }
          const own = pulled[at].filter(({ partition }) => partition! >= first && partition! < end);
          const share = weigh(own) / (weigh(pulled[at]) || 1);
          work += weigh(own);
          return { splits: own.map((split) => split.data), bytes: share * input.bytes() * PACKING_FACTOR };
        });
        return { data: { pieces: edges.length - 1, inputs: data }, bytes: work };
      };
      const inPlace = inputs.find(isPulled)?.partitioning;
      const count = inPlace?.count ?? (blocks.flat()[0]?.bounds.length ?? 2) - 1;
      const pieceBytes = inPlace ? undefined : Math.max(PIECE_BYTES, READ_BYTES * blocks.flat().length);
      return edgesOfTasks(run, count, splitFor([0, count]).bytes, pieceBytes)
        .map(splitFor)
        .filter(({ bytes }) => bytes > 0);
    },
  };
}

function weigh(splits: Split[]): number {
  return splits.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Returns a function that gives `work` a task's pieces in turn, each small enough that what it holds fits in memory. */
export function bucketReader(
  task: Task,
  configs: InputConfig[],
  holding: Holding,
  work: (piece: RowInput[]) => void,
): (bucket: Bucket) => void {
  const direct = configs.map(
    ({ shape, key, pipeline }) =>
      pipeline && { pipeline, packer: new RowPacker(shape), encoder: new KeyEncoder(shape.schema, key) },
  );
  const opener = (
    input: Bucket['inputs'][number],
    index: number,
    pieces: number,
  ): ((piece: number) => RowInput) => {
    if ('paths' in input) {
      const blocks = blocksIn(input, pieces);
      return (piece) => chunkInput(task, chunksOf(blocks, piece));
    }
    const { pipeline, packer, encoder } = direct[index]!;
    return () => ({
      bytes: input.bytes,
      packsAsItGoes: true,
      read: (take, arena) =>
        task.pull(pipeline, input.splits, (batch) =>
          take(packer.pack(batch, encoder.encode(batch), arena), batch.count),
        ),
    });
  };
  return ({ pieces, inputs }) => {
    const openers = inputs.map((input, index) => opener(input, index, pieces));
    for (let piece = 0; piece < pieces; piece++) {
      const opened = openers.map((open) => open(piece));
      inPiecesThatFit(task, opened, holding, work);
    }
  };
}
