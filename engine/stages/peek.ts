import * as z from 'zod';
import { count, someNames } from '../../config/options.ts';
import { allColumns } from '../../config/schema.ts';
import { columnsNamed } from '../logical/columns.ts';
import { NO_ROWS } from '../logical/link.ts';
import { slice } from '../logical/order.ts';
import { defineStage, link } from './stage.ts';

export const peek = defineStage({
  type: 'peek',
  summary: "Prints the first rows among the run's messages, and passes all rows on.",
  options: z.strictObject({
    from: link(),
    rows: count().default(10).describe('How many rows to show.'),
    columns: someNames().optional().describe('The columns to show. Default: all.'),
  }),
  example: '{type: peek, from: IN, rows: 2}',
  inputs: ({ from }) => [from],
  standsAlone: true,
  plan(options, planner) {
    const input = planner.input(options.from);
    const { schema } = input;
    const columns = options.columns
      ? columnsNamed(planner, ['columns'], options.columns, schema, options.from)
      : allColumns(schema);
    const shown = slice(planner, input, { first: 0, end: options.rows, every: 1, anyOrder: true });
    planner.add({ kind: 'peek', columns, rows: options.rows }, [shown], NO_ROWS);
    // Its rows are counted and checked to the end, as they would be for any other reader.
    if (planner.readersOf('') === 0) planner.drain(input);
    return { '': input };
  },
});
