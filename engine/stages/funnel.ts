import * as z from 'zod';
import { someNames } from '../../config/options.ts';
import { orderingKey } from '../logical/key-terms.ts';
import { addSort } from '../logical/order.ts';
import { unionAll } from '../logical/project.ts';
import { defineStage } from './stage.ts';

export const funnel = defineStage({
  type: 'funnel',
  summary: 'Gives the rows of several links, one link after another. Their columns are matched by name.',
  options: z.strictObject({
    from: someNames().describe('The links that it reads.'),
    by: someNames().optional().describe('Sorts the rows together, as `sort` does.'),
  }),
  example: '{type: funnel, from: [IN, MORE]}',
  inputs: ({ from }) => from,
  plan({ from, by }, planner) {
    const rows = planner.at(['from'], () => unionAll(planner, from.map(planner.input), from));
    return { '': by ? addSort(planner, rows, orderingKey(planner, ['by'], by, rows.schema)) : rows };
  },
});
