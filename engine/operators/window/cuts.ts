// Cuts the sorted rows into ranges for tasks. A cut goes between two groups if it can do so nearby. Otherwise the ranges
// beside it overlap by the rows that they need of each other, and the group is summarised in pieces beforehand.
import { type Cut, rowOfMark, SampledRuns, type SortedRange } from '../../../partitions/exchange/ranges.ts';
import { markBeforeKeys, type RowMark, type SortedRun } from '../../../partitions/exchange/sorter.ts';
import { allocateWords, heapBuffer, withScope } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { ROW_KEY_AT } from '../../../partitions/kernels/layout.ts';
import { edgeKey } from '../../logical/link.ts';
import type { NodeKinds, Placed } from '../../logical/nodes.ts';
import { rangeCountFor } from '../sort.ts';
import { resultsOf, type StageRun, type Stream } from '../step.ts';
import { groupPartsOf, isCumulative, isWhole, reachOf } from './config.ts';

/** `Piece` stands for a piece of a group that is cut. */
export interface WindowRange<Piece> {
  /** Its own rows, and their neighbours. */
  rows: SortedRange;
  /** Its first own row and the next range's, where they are inside a group. */
  first?: RowMark;
  end?: RowMark;
  /** Set where `rows` start inside a group: all of that group before them. */
  earlier?: Piece[];
  /** Set where whole frames need a last group that goes on: where that starts, and all of it. */
  lastGroup?: { from?: RowMark; pieces: Piece[] };
}

export interface WindowCuts {
  /** They know the pieces by their numbers. */
  ranges: WindowRange<number>[];
  pieces: SortedRange[];
}

interface Group {
  start: Cut;
  end: Cut;
  pieces: number[];
  /** Where its next piece starts. */
  edge: Cut;
}

/** `group` is set for a cut inside one. */
type GroupCut = Cut & { group?: Group };

function groupAround(sampled: SampledRuns, mark: RowMark, parts: boolean[]): Group {
  const key = withScope(() => {
    const row = rowOfMark(mark);
    const size = kernels.groupKeySize(row, allocateWords(parts.map(Number)), parts.length);
    return Buffer.from(heapBuffer.subarray(row + ROW_KEY_AT, row + ROW_KEY_AT + size));
  });
  if (key.length === 0) return { start: sampled.start, end: sampled.end, edge: sampled.start, pieces: [] };
  const next = Buffer.from(key.subarray(0, key.findLastIndex((byte) => byte < 0xff) + 1));
  next[next.length - 1]++;
  const [start, end] = [key, next].map((bytes) => sampled.cutBefore(markBeforeKeys(bytes)));
  return { start, end, edge: start, pieces: [] };
}

function chooseCuts(sampled: SampledRuns, count: number, parts: boolean[]): GroupCut[] {
  const nearBytes = sampled.bytesBetween(sampled.start, sampled.end) / count / 2;
  const cuts: GroupCut[] = [sampled.start];
  let group: Group | undefined;
  for (const even of sampled.evenCuts(count)) {
    if (!group || even.samples >= group.end.samples) group = groupAround(sampled, even.mark!, parts);
    const isNear = (edge: Cut): boolean => Math.abs(sampled.bytesBetween(edge, even)) <= nearBytes;
    const cut = [group.start, group.end].find(isNear) ?? { ...even, group };
    if (cut.samples > cuts.at(-1)!.samples && cut.samples < sampled.end.samples) cuts.push(cut);
  }
  return [...cuts, sampled.end];
}

function cutRuns(runs: SortedRun[], count: number, node: NodeKinds['window'], parts: boolean[]): WindowCuts {
  const sampled = new SampledRuns(runs);
  const cuts = chooseCuts(sampled, count, parts);
  const { behind, ahead } = reachOf(node.functions);
  const [needsEarlier, needsAll] = [node.functions.some(isCumulative), node.functions.some(isWhole)];
  const pieces: SortedRange[] = [];
  const endPiece = (group: Group, at: Cut): void => {
    if (at.mark !== group.edge.mark || at === group.end)
      group.pieces.push(pieces.push(sampled.between(group.edge, at)) - 1);
    group.edge = at;
  };
  const ranges = cuts.slice(1).map((end, at): WindowRange<number> => {
    const first = cuts[at];
    const from = first.group ? sampled.moved(first, -behind, first.group.start) : first;
    const to = end.group ? sampled.moved(end, ahead, end.group.end) : end;
    const resumed = needsEarlier && from !== first.group?.start ? first.group : undefined;
    if (resumed) endPiece(resumed, from);
    const earlier = resumed && [...resumed.pieces];
    if (needsAll && first.group && first.group !== end.group) endPiece(first.group, first.group.end);
    return {
      rows: sampled.between(from, to),
      first: first.group && first.mark,
      end: end.group && end.mark,
      earlier,
      lastGroup: needsAll && end.group ? { from: end.group.start.mark, pieces: end.group.pieces } : undefined,
    };
  });
  return { ranges, pieces };
}

/** They are the same for the step that summarises the pieces and for the one that reads the ranges. */
export function cutsFor(node: NodeKinds['window'] & Placed, sorted: Stream, run: StageRun): WindowCuts {
  return run.shared(`cuts of ${edgeKey(node.inputs[0])}`, () => {
    const runs = resultsOf<SortedRun[]>(sorted).flat();
    return cutRuns(runs, rangeCountFor(runs, run), node, groupPartsOf(node, sorted));
  });
}
