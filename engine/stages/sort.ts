import * as z from 'zod';
import type { Path } from '../../config/document.ts';
import { someNames } from '../../config/options.ts';
import { indexOfColumn, type Schema } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import type { Planner } from '../contract/planner.ts';
import { defineStage, link } from '../contract/stage.ts';
import { columnsNamed } from '../flow/columns.ts';
import { sorted } from '../flow/order.ts';

/** Reads a list such as `[A, B desc]`. */
export function orderingKey(planner: Planner, setting: Path, terms: string[], schema: Schema): Key {
  const parsed = terms.map(
    (term) => (indexOfColumn(schema, term) < 0 && /^(.+?)\s+(asc|desc)$/i.exec(term)) || [term, term, 'asc'],
  );
  return {
    columns: columnsNamed(
      planner,
      setting,
      parsed.map(([, name]) => name),
      schema,
    ),
    descending: parsed.map(([, , direction]) => direction.toLowerCase() === 'desc'),
  };
}

export const sort = defineStage({
  type: 'sort',
  summary: 'Sorts rows stably. Text goes by code point, and nulls come first.',
  options: z.strictObject({
    from: link(),
    by: someNames().describe('Columns, each with desc after it if it is to go downward.'),
  }),
  example: '{type: sort, from: IN, by: [ID desc, AMT]}',
  inputs: ({ from }) => [from],
  partitionsItself: true,
  preferredPool: 'sort',
  plan({ from, by }, planner) {
    const input = planner.input(from);
    return { '': sorted(planner, input, orderingKey(planner, ['by'], by, input.schema)) };
  },
});
