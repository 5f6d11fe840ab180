// With nothing before them, all rows are inserts. They stream through, and only their keys meet, to find any that is there twice.
import { indexOfColumn } from '../../../config/schema.ts';
import { cast } from '../../expression/coercion.ts';
import { columnOf, constant } from '../../expression/expression.ts';
import { derive } from '../../logical/derive.ts';
import { addDiff } from '../../logical/diff.ts';
import { alignColumns, FLAG_COLUMN } from '../../logical/diff-columns.ts';
import type { DiffOptions } from '../../logical/diff-options.ts';
import { emptyLink, type Link, type Outputs } from '../../logical/link.ts';
import type { Planner } from '../../logical/planner.ts';
import { project } from '../../logical/project.ts';
import { rejectPolicy, rejectShape } from '../../logical/rejects.ts';

/** False where the compare might have to hold a row back, or take a mask off it. */
export function canStream({ duplicates, key }: DiffOptions, { schema, blank }: Link): boolean {
  const mayHaveNullKeys = key.some((name) => schema[indexOfColumn(schema, name)]?.nullable);
  return !blank && duplicates === 'fail' && !mayHaveNullKeys && schema.every(({ mask }) => !mask);
}

export function planFirstLoad(planner: Planner, options: DiffOptions, before: Link, after: Link): Outputs {
  const { key, output, schema } = alignColumns(planner, options, before, after);
  const keyFields = key.map((index) => after.schema[index]);
  const keys = project(planner, after, keyFields, key);
  const keysOnly = { ...options, ignore: [], keep: [], previous: [] };
  const checked = addDiff(planner, keysOnly, { before: emptyLink(keys.schema), after: keys });
  planner.drain(checked['']);

  const columns = output.map(({ name, type }, index) => {
    const value =
      index < schema.length
        ? columnOf(after.schema[index], index)
        : constant(name === FLAG_COLUMN ? 'I' : null);
    return { name, expression: cast(value, type) };
  });
  const policy = rejectPolicy(planner, schema);
  const rows = derive(planner, after, columns);
  return {
    '': { ...rows, schema: output },
    reject: emptyLink(rejectShape(emptyLink(schema), policy).schema),
  };
}
