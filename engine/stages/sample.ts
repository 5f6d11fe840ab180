import * as z from 'zod';
import { jobError } from '../../config/diagnostics.ts';
import { count, flag, text } from '../../config/options.ts';
import { derivedShape } from '../logical/link.ts';
import { slice } from '../logical/order.ts';
import { defineStage, link } from './stage.ts';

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
      .describe(
        "Each row's chance; or `OUTPUT: PERCENT` for several outputs that share no row. Required, unless there is `every`.",
      ),
    blocks: flag()
      .default(false)
      .describe(
        'Samples whole blocks of a file or dataset, and does not read the others. `from` must be a `read` that nothing else reads. Do not use it if quoted values hold lines that look like records: a block could start among them.',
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
      const at = planner.position(['blocks']);
      if (typeof percent !== 'number') throw jobError('blocks needs one percent', { at });
      return { '': planner.add({ kind: 'sampleBlocks', percent, seed, at }, [input]) };
    }
    if (every) return { '': slice(planner, input, { first: every - 1, every }) };
    const shares = typeof percent === 'number' ? { '': percent } : percent!;
    let sum = 0;
    const bounds = [0, ...Object.values(shares).map((own) => (sum += own) / 100)];
    if (sum > 100 + 1e-9) throw jobError(`the shares make ${sum}%`, { at: planner.position(['percent']) });
    const shapes = Object.keys(shares).map(() => derivedShape(input));
    const links = planner.addFork({ kind: 'sample', bounds, seed }, [input], shapes);
    return Object.fromEntries(Object.keys(shares).map((name, index) => [name, links[index]]));
  },
});
