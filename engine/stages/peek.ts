import * as z from 'zod';
import { count, someNames } from '../../config/options.ts';
import { allColumns, type Schema } from '../../config/schema.ts';
import { passedOn } from '../contract/link.ts';
import { definePart } from '../contract/part.ts';
import { defineStage, link } from '../contract/stage.ts';
import { columnsNamed, showKey } from '../flow/columns.ts';
import { firstRows } from '../flow/numbered.ts';

const showSink = definePart<{ schema: Schema; columns: number[] }, never, string[]>(
  'show rows',
  ({ schema, columns }) => {
    const lines: string[] = [];
    return {
      push(batch) {
        for (let row = 0; row < batch.count; row++) lines.push(showKey(batch, row, schema, columns));
      },
      end: () => lines,
    };
  },
);

export const peek = defineStage({
  type: 'peek',
  summary: 'Shows the rows that come first among the messages of the run, and passes all rows on.',
  options: z.strictObject({
    from: link(),
    rows: count().default(10).describe('How many rows to show.'),
    columns: someNames().optional().describe('The columns to show. Unset: all.'),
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
    let left = options.rows;
    planner.sink({
      part: showSink,
      label: 'show the rows',
      input: firstRows(planner, input, { first: 0, end: options.rows, every: 1 }),
      reads: () => columns,
      config: () => ({ schema, columns }),
      finish(receipts) {
        const lines = receipts.flat().slice(0, left);
        left -= lines.length;
        planner.show(lines);
      },
    });
    return { '': passedOn(input) };
  },
});
