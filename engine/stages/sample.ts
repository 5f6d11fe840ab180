import * as z from 'zod';
import { jobError } from '../../config/diagnostics.ts';
import { count, flag, text } from '../../config/options.ts';
import { allColumns } from '../../config/schema.ts';
import { Gatherer, ORDINAL, placeAt } from '../../partitions/batch/batch.ts';
import { scatter } from '../../partitions/exchange/partitioner.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { derivedShape, type Link, passedOn, UNKNOWN_SPAN } from '../contract/link.ts';
import { definePart } from '../contract/part.ts';
import type { Planner } from '../contract/planner.ts';
import { defineStage, link } from '../contract/stage.ts';
import { union } from '../flow/columns.ts';
import { chosenRows, numbered, type Numbering } from '../flow/numbered.ts';
import { inOrder } from '../flow/order.ts';

/** A row's lot is drawn from its number if there is a numbering, and otherwise from its ordinal. Output `n` takes the lots from `bounds[n]` up to the next. */
const drawOperator = definePart<{ bounds: number[]; seed: number; numbering?: Numbering }>(
  'draw rows',
  ({ bounds, seed, numbering }, _, outputs) => {
    const gatherer = new Gatherer();
    let seen = 0;
    return {
      begin: (piece) => (seen = numbering?.[piece][0] ?? 0),
      push(batch) {
        outputs.forEach((output, index) => {
          const takes = (row: number): boolean => {
            const lot = scatter(numbering ? seen + row : f64[placeAt(batch.places, row) + ORDINAL], seed);
            return lot >= bounds[index] && lot < bounds[index + 1];
          };
          output.push(gatherer.filter(batch, takes));
        });
        seen += batch.count;
      },
    };
  },
);

function drawRows(planner: Planner, link: Link, shares: number[], seed: number): Link[] {
  // A sort spaces its ordinals by how it cut its work, which must not show in the result.
  const input = link.branched || link.span >= UNKNOWN_SPAN ? inOrder(planner, link) : link;
  const counted = input.branched || input.span >= UNKNOWN_SPAN ? numbered(planner, input) : undefined;
  let sum = 0;
  const bounds = [0, ...shares.map((share) => (sum += share) / 100)];
  if (sum > 100 + 1e-9) throw jobError(`the shares make ${sum}%`, { at: planner.position(['percent']) });
  return planner.operator({
    part: drawOperator,
    label: 'draw rows by lot',
    input,
    after: counted && [counted.step],
    outputs: shares.map(() => derivedShape(input, input.schema, allColumns(input.schema))),
    reads: (wanted) => union(...wanted),
    config: () => ({ bounds, seed, numbering: counted?.numbering() }),
  }).links;
}

const share = () =>
  text()
    .refine((percent) => /^\d+(\.\d+)?%?$/.test(percent) && parseFloat(percent) <= 100, {
      error: 'expected a number from 0 to 100',
    })
    .transform(parseFloat);

export const sample = defineStage({
  type: 'sample',
  summary: 'Takes some of the rows. The same input and seed give the same sample.',
  options: z.strictObject({
    from: link(),
    percent: z
      .union([share(), z.record(z.string(), share())], {
        error: 'expected a number from 0 to 100, or OUTPUT: PERCENT',
      })
      .optional()
      .describe("Each row's chance; or OUTPUT: PERCENT for several outputs that share no row."),
    blocks: flag()
      .default(false)
      .describe(
        'Draws whole blocks of the file or dataset, and does not read the others. `from` must be a `read` that nothing else reads.',
      ),
    seed: count().default(0).describe('Another seed gives another sample.'),
    every: count(1).optional().describe('In place of `percent`: takes row number n, 2n and so on.'),
  }),
  example: '{type: sample, from: IN, every: 2}',
  inputs: ({ from }) => [from],
  plan({ from, percent, blocks, seed, every }, planner) {
    const input = planner.input(from);
    if ((percent === undefined) === (every === undefined)) throw jobError('give either percent or every');
    if (blocks) {
      if (typeof percent !== 'number' || !(input.keepBlocks || input.feeds.length === 0)) {
        throw jobError(
          'blocks needs one percent, and a read of delimited text or a dataset that nothing else reads',
          {
            at: planner.position(['blocks']),
          },
        );
      }
      input.keepBlocks?.((block) => 100 * scatter(block, seed) < percent);
      return { '': passedOn(input) };
    }
    if (every)
      return {
        '': chosenRows(planner, inOrder(planner, input), (end) => ({ first: every - 1, end, every })),
      };
    const shares = typeof percent === 'number' ? { '': percent } : percent!;
    const links = drawRows(planner, input, Object.values(shares), seed);
    return Object.fromEntries(Object.keys(shares).map((name, index) => [name, links[index]]));
  },
});
