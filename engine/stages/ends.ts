// The stages that take rows from one end of a link.
import * as z from 'zod';
import { count } from '../../config/options.ts';
import { slice } from '../logical/order.ts';
import { defineStage, link } from './stage.ts';

const rows = () => count().default(10).describe('How many rows, in all and not for each partition.');

export const head = defineStage({
  type: 'head',
  summary: 'Gives the first rows, and reads no further.',
  options: z.strictObject({
    from: link(),
    rows: rows(),
    skip: count().default(0).describe('Rows to skip first.'),
    every: count(1).default(1).describe('Takes one row in so many.'),
  }),
  example: '{type: head, from: IN, rows: 2}',
  inputs: ({ from }) => [from],
  stopsEarly: true,
  plan({ from, rows: most, skip, every }, planner) {
    return {
      '': slice(planner, planner.input(from), { first: skip, end: skip + (most - 1) * every + 1, every }),
    };
  },
});

export const tail = defineStage({
  type: 'tail',
  summary: 'Gives the last rows.',
  options: z.strictObject({ from: link(), rows: rows() }),
  example: '{type: tail, from: IN, rows: 2}',
  inputs: ({ from }) => [from],
  plan({ from, rows: most }, planner) {
    const first = most === 0 ? Number.MAX_SAFE_INTEGER : -most;
    return { '': slice(planner, planner.input(from), { first, every: 1 }) };
  },
});
