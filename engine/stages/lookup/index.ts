import * as z from 'zod';
import { jobError } from '../../../config/diagnostics.ts';
import { allColumns, indexOfColumn } from '../../../config/schema.ts';
import { requireDistinctNames } from '../../logical/columns.ts';
import { derivedShape, edgeOf, type Link } from '../../logical/link.ts';
import { unionAll } from '../../logical/project.ts';
import { rejectPolicy } from '../../logical/rejects.ts';
import { defineStage, link, maxRejects } from '../stage.ts';
import { planReference, referenceOptions } from './reference.ts';

export const lookup = defineStage({
  type: 'lookup',
  summary:
    'Adds columns from the matching rows of references, which may be of any size. Rows keep their order.',
  options: z.strictObject({
    from: link(),
    ...referenceOptions.shape,
    in: referenceOptions.shape.in.optional().describe(referenceOptions.shape.in.description!),
    references: z
      .array(referenceOptions)
      .default([])
      .describe(
        'More references, each with the settings from `in` to `missing`. Each sees what those before it added.',
      ),
    maxRejects: maxRejects(),
  }),
  example: '{type: lookup, from: IN, in: NAMES, on: [ID], missing: continue}',
  inputs: (options) => [options.from, options.in, ...options.references.map((reference) => reference.in)],
  mainInputs: ({ from }) => [from],
  expressions: ['when'],
  ignoresPartitioning: true,
  plan(options, planner) {
    const input = planner.input(options.from);
    if (
      options.in === undefined &&
      (options.references.length === 0 ||
        options.on.length > 0 ||
        options.range ||
        options.add ||
        options.when ||
        options.found)
    )
      throw jobError('in must be given');
    const references = [
      ...(options.in === undefined ? [] : [{ settings: { ...options, in: options.in }, path: [] }]),
      ...options.references.map((settings, index) => ({ settings, path: ['references', index] })),
    ];
    const policy = rejectPolicy(planner, input.schema);
    const rejects: Link[] = [];
    let rows = input;
    // A column that an added one replaces stays in the rows until the end, for the reject link.
    const shown = allColumns(input.schema);
    const visible = () => shown.map((index) => rows.schema[index]);
    for (const { settings, path } of references) {
      const width = rows.schema.length;
      const matched = planReference(planner, { rows, shown, from: options.from }, settings, path, policy);
      rows = matched.rows;
      rejects.push(...matched.rejects);
      for (let index = width; index < rows.schema.length; index++) {
        const { name } = rows.schema[index];
        const replaced = settings.add && name !== settings.found ? indexOfColumn(visible(), name) : -1;
        shown[replaced >= 0 && shown[replaced] < width ? replaced : shown.length] = index;
      }
    }
    requireDistinctNames(visible(), 'Say which columns to add, and under what names, with add.');
    rows = planner.add(
      { kind: 'project', orderOf: edgeOf(input) },
      [rows],
      derivedShape(rows, visible(), shown),
    );
    return { '': rows, reject: unionAll(planner, rejects) };
  },
});
