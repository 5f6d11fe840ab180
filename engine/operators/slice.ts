// Chooses rows by their numbers in a link's order.
import { type Batch, Gatherer } from '../../partitions/batch/batch.ts';
import { defineOperator } from '../contract/operator.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { defineStep, resultsOf, type StepFor, type Stream } from './step.ts';

/** For each split of a link, its number and how many rows it has. */
type Counts = [split: number, rows: number][];

const countSink = defineOperator<null, never, Counts>('count rows', () => {
  const counts: Counts = [];
  return {
    begin: (split) => counts.push([split, 0]),
    push: ({ count }) => (counts.at(-1)![1] += count),
    end: () => counts,
  };
});

/** For each split, the numbers of its rows, from 0: the first, and the one after the last. */
export type Numbering = Record<number, [first: number, end: number]>;

export const countStep: StepFor = () =>
  defineStep({
    role: 'sink',
    operator: countSink,
    label: 'count the rows',
    ignoresOrdinals: true,
    config: () => null,
  });

/** With it, a later pass can number the rows in all its tasks at once. */
export function numberingOf(counts: Stream): Numbering {
  let rows = 0;
  return Object.fromEntries(
    resultsOf<Counts>(counts)
      .flat()
      .map(([split, count]) => [split, [rows, (rows += count)]]),
  );
}

/** The rows numbered from `first`, `every` apart, below `end`. */
interface Slice {
  first: number;
  end: number;
  every: number;
}

/** Without a numbering, one task must see all the rows. */
const sliceOperator = defineOperator<Slice & { numbering?: Numbering }>('slice', (config, _, [output]) => {
  const { first, end, every, numbering } = config;
  const gatherer = new Gatherer();
  const isChosen = (number: number): boolean =>
    number >= first && number < end && (number - first) % every === 0;
  let seen = 0;
  let isAllBefore = false;
  return {
    begin(split, isLast) {
      if (!numbering) return;
      [seen] = numbering[split];
      isAllBefore = isLast && numbering[split][1] <= first;
    },
    push(batch: Batch) {
      output.push(gatherer.filter(batch, (row) => isChosen(seen + row)));
      seen += batch.count;
    },
    isDone: () => isAllBefore || seen >= end,
  };
});

/** Rows near the start need no count, and the input is read no further. */
export const sliceStep: StepFor<NodeKinds['slice']> = ({ first, end, every, anyOrder }, [, counts]) =>
  defineStep({
    role: 'operator',
    operator: sliceOperator,
    label: end === undefined ? 'take rows by their numbers' : 'take the first rows',
    needs: [{ order: !anyOrder, counts: end === undefined }],
    grouping: end === undefined ? 'split' : 'all',
    stopsEarly: end !== undefined,
    ignoresOrdinals: true,
    config() {
      if (end !== undefined) return { first, end, every };
      const total = resultsOf<Counts>(counts)
        .flat()
        .reduce((sum, [, rows]) => sum + rows, 0);
      return { first: first < 0 ? total + first : first, end: total, every, numbering: numberingOf(counts) };
    },
  });
