import * as z from 'zod';
import { jobError } from '../../../config/diagnostics.ts';
import { names, someNames, text } from '../../../config/options.ts';
import { allColumns, requireColumn } from '../../../config/schema.ts';
import { columnsNamed, requireDistinctNames } from '../../logical/columns.ts';
import type { Link } from '../../logical/link.ts';
import type { Planner } from '../../logical/planner.ts';
import { project } from '../../logical/project.ts';
import { defineStage, link } from '../stage.ts';
import { planToColumns } from './to-columns.ts';
import { planToRows } from './to-rows.ts';

const lists = () =>
  z
    .record(z.string(), someNames())
    .refine((given) => new Set(Object.values(given).map(({ length }) => length)).size === 1, {
      error: 'expected NAME: LIST, with all the lists equally long',
    })
    .optional();

const options = z.strictObject({
  from: link(),
  toRows: lists().describe(
    '`NEW_COLUMN: [COLUMN, ...]`. Each input row gives one row for each position in the lists.',
  ),
  toColumns: lists().describe(
    "COLUMN: [NEW_COLUMN, ...]. A group's rows fill the new columns in order. Those left over are null; a group with more rows gives further rows.",
  ),
  by: names()
    .optional()
    .describe('The columns that stay, and for `toColumns` make a group. Default: all that are not pivoted.'),
  index: text().optional().describe('For `toRows`: a new column with the place in the lists, from 1.'),
  label: text().optional().describe('For `toRows`: a new column with the name in the first list.'),
});

function pivoted(planner: Planner, input: Link, settings: z.output<typeof options>): Link {
  const { from, toRows, toColumns, index, label } = settings;
  const staying = (moved: number[]): number[] =>
    settings.by
      ? columnsNamed(planner, ['by'], settings.by, input.schema, from)
      : allColumns(input.schema).filter((column) => !moved.includes(column));
  if (toColumns) {
    if (index ?? label) throw jobError('index and label go with toRows');
    const spread = planner.each(Object.entries(toColumns), ([name, made]): [number, string[]] => [
      planner.at(['toColumns', name], () => requireColumn(input.schema, name, from)),
      made,
    ]);
    return planToColumns(planner, input, staying(spread.map(([source]) => source)), spread);
  }
  const gathered = planner.each(Object.entries(toRows!), ([name, list]): [string, number[]] => [
    name,
    planner.each(list, (source) =>
      planner.at(['toRows', name], () => requireColumn(input.schema, source, from)),
    ),
  ]);
  const rows = planToRows(planner, input, staying(gathered.flatMap(([, sources]) => sources)), gathered);
  const newNames = [...rows.schema.slice(0, -2).map(({ name }) => name), index, label];
  const sources = allColumns(rows.schema).filter((column) => newNames[column] !== undefined);
  const schema = sources.map((column) => ({ ...rows.schema[column], name: newNames[column]! }));
  return project(planner, rows, schema, sources);
}

export const pivot = defineStage({
  type: 'pivot',
  summary: 'Turns columns into rows, or rows into columns.',
  options,
  example: '{type: pivot, from: IN, toColumns: {AMT: [AMT_1, AMT_2]}}',
  inputs: ({ from }) => [from],
  plan(settings, planner) {
    if (!settings.toRows === !settings.toColumns) throw jobError('give either toRows or toColumns');
    const rows = pivoted(planner, planner.input(settings.from), settings);
    requireDistinctNames(rows.schema, 'Give the new one another name.');
    return { '': rows };
  },
});
