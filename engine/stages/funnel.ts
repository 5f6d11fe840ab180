import * as z from 'zod';
import { someNames } from '../../config/options.ts';
import { passedOn } from '../logical/link.ts';
import { defineStage } from './stage.ts';
import { funnelled } from '../logical/project.ts';
import { orderingKey } from '../logical/key-terms.ts';
import { sorted } from '../operators/sort.ts';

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
    const rows = planner.at(['from'], () => funnelled(planner, from.map(planner.input), from));
    return { '': by ? addSort(planner, rows, orderingKey(planner, ['by'], by, rows.schema)) : rows };
  },
});
