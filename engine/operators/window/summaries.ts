// Summarises the pieces of the groups that are cut, so that the ranges of one group can then run at the same time.
import { RowUnpacker, type TakeRows } from '../../../partitions/exchange/packed-rows.ts';
import { readRange, rowOfMark, type SortedRange } from '../../../partitions/exchange/ranges.ts';
import { bytesOf } from '../../../partitions/exchange/run-file.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { allocateWords } from '../../../partitions/kernels/heap.ts';
import { defineOperator, type Task } from '../../contract/operator.ts';
import type { NodeKinds } from '../../logical/nodes.ts';
import type { WindowFunction } from '../../logical/rules.ts';
import { defineStep, type StepFor } from '../step.ts';
import { Boundaries } from './boundaries.ts';
import { argumentShape, isCumulative, windowConfig, type WindowConfig } from './config.ts';
import { cutsFor } from './cuts.ts';
import type { Saved } from './fold.ts';
import { foldsFor, type Summary } from './folds.ts';
import { Ranks } from './ranks.ts';

const ORDERED_KINDS: WindowFunction['kind'][] = ['rank', 'denseRank', 'first', 'last'];

function summarise(config: WindowConfig, task: Task, piece: SortedRange): Summary {
  const [arena, ranks, boundaries] = [new Arena(), new Ranks(), new Boundaries(config.groupParts)];
  const [unpacker, folds] = [new RowUnpacker(argumentShape(config)), foldsFor(config, arena, isCumulative)];
  const take: TakeRows = (addresses, count) => {
    const [marks, { columns }] = [boundaries.mark(addresses, count), unpacker.unpack(addresses, count)];
    arena.reset();
    ranks.run(marks, count);
    for (const { column, fold } of folds) fold.run(columns[column], count, marks);
  };
  // Counts, sums and extremes are the same in any order, so their runs need no merging.
  if (config.functions.some(({ kind }) => ORDERED_KINDS.includes(kind))) readRange(task, piece, take);
  else for (const chunk of piece.chunks) readRange(task, { ...piece, chunks: [chunk] }, take);
  // The ranks of a group's last piece are never used, so it does not matter that no row of the group follows it.
  if (piece.to) ranks.run(boundaries.mark(allocateWords([rowOfMark(piece.to)]), 1), 1);
  const states = config.functions.map((): Saved => []);
  for (const { index, fold } of folds) states[index] = fold.save();
  return { ranks: ranks.latest, states };
}

const summaryOperator = defineOperator<WindowConfig, SortedRange, Summary[]>(
  'summarise groups',
  (config, task) => {
    const summaries: Summary[] = [];
    return { read: (piece) => void summaries.push(summarise(config, task, piece)), end: () => summaries };
  },
);

export const summariseGroupsStep: StepFor<NodeKinds['window']> = (node, [sorted], run) =>
  defineStep({
    role: 'action',
    operator: summaryOperator,
    label: 'summarise the groups that tasks share',
    config: () => windowConfig(node, sorted),
    splits: () => cutsFor(node, sorted, run).pieces.map((data) => ({ data, bytes: bytesOf(data.chunks) })),
  });
