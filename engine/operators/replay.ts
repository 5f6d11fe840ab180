// Some steps need an answer for each row that only other tasks can give. The rows flow once to ask, each known by its
// split and its number there. The answers are exchanged by split. Then the rows flow again, and meet them.
import type { Push } from '../../partitions/batch/batch.ts';
import { type BucketBlock, chunksOf } from '../../partitions/exchange/buckets.ts';
import { type RowShape, RowUnpacker } from '../../partitions/exchange/packed-rows.ts';
import { readRows } from '../../partitions/exchange/run-file.ts';
import type { Task } from '../contract/operator.ts';
import type { Edge } from '../logical/nodes.ts';
import { blocksOf } from './exchange.ts';
import { renumbered } from './spool.ts';
import { carriedBy, type Need, resultsOf, type Stream } from './step.ts';

export interface Answers {
  shape: RowShape;
  blocks: BucketBlock[];
  splits: number[];
}

/** `asked` comes from the step that numbered the rows, whose results list their splits. */
export const needAnswers = (asked: Edge, splitColumn: number): Need => ({
  exchange: { method: 'listed', key: { columns: [splitColumn] }, splitsOf: asked },
});

/** `spool` is set where the rows come again from one. */
export function answersIn(exchanged: Stream, asked: Stream, spool?: Stream): Answers {
  const splits = resultsOf<number[]>(asked).flat();
  return {
    shape: carriedBy(exchanged),
    blocks: blocksOf(exchanged),
    splits: spool ? renumbered(splits, spool) : splits,
  };
}

/** Returns a function that gives the answers for one split's rows. */
export function answerReader(
  task: Task,
  { shape, blocks, splits }: Answers,
): (split: number, take: Push) => void {
  const unpacker = new RowUnpacker(shape);
  return (split, take) =>
    readRows(task, chunksOf(blocks, splits.indexOf(split)), (addresses, count) =>
      take(unpacker.unpack(addresses, count)),
    );
}
