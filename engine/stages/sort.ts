import * as z from 'zod';
import { INT8 } from '../../config/data-type.ts';
import { jobError, showCount } from '../../config/diagnostics.ts';
import { count, someNames, text } from '../../config/options.ts';
import { requireDistinctNames } from '../logical/columns.ts';
import { orderingKey } from '../logical/key-terms.ts';
import { widenedShape } from '../logical/link.ts';
import { addSort } from '../logical/order.ts';
import { defineStage, link } from './stage.ts';

export const sort = defineStage({
  type: 'sort',
  summary: 'Sorts rows stably. Text goes by code point, and nulls are below every value.',
  options: z.strictObject({
    from: link(),
    by: someNames().describe(
      'Columns. After each, in any order: `asc` or `desc`; `ci`, to compare text as if in capitals; `nulls first` or `nulls last`.',
    ),
    keyChange: text()
      .optional()
      .describe('A new int8 column: 1 on the first row of each run of equal keys, and 0 on the others.'),
    keyChangeBy: count(1)
      .optional()
      .describe('How many of the keys, from the first, count for keyChange. Default: all.'),
  }),
  example: '{type: sort, from: IN, by: [ID desc, AMT]}',
  inputs: ({ from }) => [from],
  ignoresPartitioning: true,
  preferredPool: 'sort',
  plan({ from, by, keyChange, keyChangeBy }, planner) {
    const input = planner.input(from);
    const at = planner.position(['keyChangeBy']);
    if (keyChangeBy && keyChange === undefined)
      throw jobError('keyChangeBy applies only with keyChange', { at });
    if (keyChangeBy && keyChangeBy > by.length)
      throw jobError(`keyChangeBy is ${keyChangeBy}, but by has ${showCount(by.length, 'key')}`, { at });
    const key = orderingKey(planner, ['by'], by, input.schema);
    const rows = addSort(planner, input, key);
    if (keyChange === undefined) return { '': rows };
    const marked = planner.add(
      { kind: 'markKeyChanges', key: { ...key, columns: key.columns.slice(0, keyChangeBy) } },
      [rows],
      widenedShape(rows, [{ name: keyChange, type: INT8, nullable: false }]),
    );
    planner.at(['keyChange'], () => requireDistinctNames(marked.schema, 'Give keyChange another name.'));
    return { '': marked };
  },
});
