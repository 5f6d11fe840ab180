// Chooses rows by their numbers in a link's order.
import { type Batch, Gatherer } from '../../partitions/batch/batch.ts';
import { derivedShape, type Link } from '../contract/link.ts';
import { definePart } from '../contract/part.ts';
import type { Planner, Step } from '../contract/planner.ts';

/** For each piece of a link, its number and how many rows it has. */
type Counts = [piece: number, rows: number][];

const countSink = definePart<null, never, Counts>('count rows', () => {
  const counts: Counts = [];
  return {
    begin: (piece) => counts.push([piece, 0]),
    push: ({ count }) => (counts.at(-1)![1] += count),
    end: () => counts,
  };
});

/** For each piece, the numbers of its rows, from 0: the first, and the one after the last. */
export type Numbering = Record<number, [first: number, end: number]>;

/** Counts the rows of a link that is in order, so that a later pass can number them in all its tasks at once. */
export function numbered(
  planner: Planner,
  input: Link,
): { step: Step; numbering(): Numbering; total(): number } {
  const step = planner.sink({
    part: countSink,
    label: 'count the rows',
    input,
    reads: () => [],
    config: () => null,
  });
  const counts = (): Counts => step.receipts.flat();
  return {
    step,
    total: () => counts().reduce((sum, [, rows]) => sum + rows, 0),
    numbering() {
      let rows = 0;
      return Object.fromEntries(counts().map(([piece, count]) => [piece, [rows, (rows += count)]]));
    },
  };
}

/** The rows numbered from `first`, `every` apart, below `end`. */
export interface Slice {
  first: number;
  end: number;
  every: number;
}

/** Without a numbering, one task must see all the rows. */
const sliceOperator = definePart<Slice & { numbering?: Numbering }>('slice', (config, _, [output]) => {
  const { first, end, every, numbering } = config;
  const gatherer = new Gatherer();
  const isChosen = (number: number): boolean =>
    number >= first && number < end && (number - first) % every === 0;
  let seen = 0;
  let isAllBefore = false;
  return {
    begin(piece, isLast) {
      if (!numbering) return;
      [seen] = numbering[piece];
      isAllBefore = isLast && numbering[piece][1] <= first;
    },
    push(batch: Batch) {
      output.push(gatherer.filter(batch, (row) => isChosen(seen + row)));
      seen += batch.count;
    },
    isSated: () => isAllBefore || seen >= end,
  };
});

function sliced(
  planner: Planner,
  input: Link,
  label: string,
  slice: () => Slice,
  counted?: ReturnType<typeof numbered>,
): Link {
  return planner.operator({
    part: sliceOperator,
    label,
    input,
    after: counted && [counted.step],
    grouping: counted ? 'split' : 'all',
    stopsEarly: !counted,
    outputs: [derivedShape(input, input.schema, [...input.schema.keys()])],
    reads: ([wanted]) => wanted ?? [],
    config: () => ({ ...slice(), numbering: counted?.numbering() }),
  }).links[0];
}

/** Rows near the start. The input is read no further. */
export function firstRows(planner: Planner, input: Link, slice: Slice): Link {
  return sliced(planner, input, 'take the first rows', () => slice);
}

/** Rows from anywhere in a link that is in order. */
export function chosenRows(planner: Planner, input: Link, slice: (total: number) => Slice): Link {
  const counted = numbered(planner, input);
  return sliced(planner, input, 'take rows by their numbers', () => slice(counted.total()), counted);
}
