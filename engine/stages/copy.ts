import * as z from 'zod';
import { jobError } from '../../config/diagnostics.ts';
import { namePairs, names } from '../../config/options.ts';
import { allColumns, requireColumn } from '../../config/schema.ts';
import { columnsNamed, requireDistinctNames } from '../logical/columns.ts';
import { project } from '../logical/project.ts';
import { defineStage, link } from './stage.ts';

export const copy = defineStage({
  type: 'copy',
  summary: 'Passes rows on, with columns renamed or dropped. Several stages can read one link without it.',
  options: z.strictObject({
    from: link(),
    select: namePairs()
      .optional()
      .describe('Gives only these columns: a list, or `NEW_NAME: COLUMN`. Default: all.'),
    drop: names().default([]).describe('Columns to leave out.'),
  }),
  example: '{type: copy, from: IN, select: {NUMBER: ID, AMT: AMT}}',
  inputs: ({ from }) => [from],
  plan({ from, select, drop }, planner) {
    const input = planner.input(from);
    const dropped = columnsNamed(planner, ['drop'], drop, input.schema, from);
    const chosen = select
      ? planner.each(select, ([name, source]) => ({
          name,
          source: planner.at(['select', name], () => requireColumn(input.schema, source, from)),
        }))
      : allColumns(input.schema).map((source) => ({ name: input.schema[source].name, source }));
    const kept = chosen.filter(({ source }) => !dropped.includes(source));
    if (kept.length === 0) throw jobError('no column is left');
    const schema = kept.map(({ name, source }) => ({ ...input.schema[source], name }));
    requireDistinctNames(schema, 'Give one of them another name.');
    const sources = kept.map(({ source }) => source);
    return { '': project(planner, input, schema, sources) };
  },
});
