import * as z from 'zod';
import { someNames } from '../../config/options.ts';
import { groupingKey, orderingKey } from '../logical/key-terms.ts';
import { distinct } from '../logical/order.ts';
import { defineStage, link } from './stage.ts';

export const dedupe = defineStage({
  type: 'dedupe',
  summary:
    'Keeps one row for each key, in the order of the input. Null is a key like any other. The rest go to its `losers` link.',
  options: z.strictObject({
    from: link(),
    key: someNames().describe('Columns that identify a row. `ci` after one ignores its letter case.'),
    keep: z.enum(['first', 'last']).default('first').describe('Which row wins.'),
    by: someNames()
      .optional()
      .describe(
        'The order that decides first and last, as for `sort`. Ties go by the input order. Default: the input order.',
      ),
  }),
  example: '{type: dedupe, from: IN, key: [ID], by: [AMT desc]}',
  inputs: ({ from }) => [from],
  isIdempotent: true,
  moreOutputs: () => ['losers'],
  ignoresPartitioning: true,
  plan({ from, key, keep, by }, planner) {
    const input = planner.input(from);
    const identity = groupingKey(planner, ['key'], key, input.schema, from);
    const ranking = by && orderingKey(planner, ['by'], by, input.schema);
    const { winners, losers } = distinct(planner, input, { key: identity, keep, ranking });
    return { '': winners, ...(planner.readersOf('losers') > 0 && { losers }) };
  },
});
