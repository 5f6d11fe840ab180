import * as z from 'zod';
import { INT64 } from '../../config/data-type.ts';
import { count } from '../../config/options.ts';
import { newBatch, setPlace } from '../../partitions/batch/batch.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { definePart } from '../contract/part.ts';
import { defineStage } from '../contract/stage.ts';
import { Checker } from '../expression/checker.ts';
import { requireDistinctNames } from '../flow/columns.ts';
import { rejectPolicy } from '../flow/rejects.ts';
import { repartition } from '../flow/repartition.ts';
import { checkDerivation, derivationOption, passedThrough, scopeOf } from './transform/derivations.ts';
import { planProgram } from './transform/plan.ts';

const SPLIT_ROWS_MIN = 64 * 1024;
const SPLITS_MAX = 1024;
/** A guess at a generated value's size. */
const CELL_BYTES = 16;

const countSource = definePart<{ originBase: number }, { first: number; end: number }>(
  'count up',
  ({ originBase }, task, [output]) => {
    const { columns, places } = newBatch(1);
    return {
      read({ first, end }) {
        for (let start = first; start < end; start += task.batchRows) {
          const count = Math.min(task.batchRows, end - start);
          for (let row = 0; row < count; row++) {
            f64[(columns[0] >> 3) + row] = start + row + 1;
            setPlace(places, row, start + row, 0, originBase + start + row);
          }
          output.push({ count, columns, places });
        }
      },
    };
  },
);

export const generate = defineStage({
  type: 'generate',
  summary: 'Makes rows from their numbers.',
  options: z.strictObject({
    rows: count().default(10).describe('How many.'),
    columns: z
      .record(z.string(), derivationOption)
      .refine((columns) => Object.keys(columns).length > 0, { error: 'expected at least one column' })
      .describe('NAME: EXPRESSION, or NAME: {expr, type}. `@INROWNUM` is the number of the row, from 1.'),
  }),
  example: `{type: generate, rows: 3, columns: {ID: "@INROWNUM", CODE: "'C' : Mod(@INROWNUM, 2)"}}`,
  inputs: () => [],
  expressions: ['columns'],
  partitionsItself: true,
  plan({ rows, columns: options, partitioning }, planner) {
    const schema = [{ name: '@INROWNUM', type: INT64, nullable: false }];
    const rowBytes = CELL_BYTES * Object.keys(options).length;
    const splitRows = planner.job.tuning.splitBytes ?? Math.max(SPLIT_ROWS_MIN, Math.ceil(rows / SPLITS_MAX));
    const originBase = planner.addOrigin({ name: `${planner.name}'s rows`, size: rows });
    const [numbers] = planner.source({
      part: countSource,
      label: 'number the rows',
      outputs: [
        { schema, ordered: true, branched: false, span: rows, bytes: () => CELL_BYTES * rows, losses: [] },
      ],
      config: () => ({ originBase }),
      splits: () =>
        Array.from({ length: Math.ceil(rows / splitRows) }, (_, index) => {
          const data = { first: index * splitRows, end: Math.min(rows, (index + 1) * splitRows) };
          return { data, bytes: rowBytes * (data.end - data.first) };
        }),
    }).links;
    const [checker, scope] = [new Checker(planner), scopeOf(passedThrough(schema))];
    const columns = planner.each(Object.entries(options), ([name, option]) => ({
      name,
      expression: checkDerivation(planner, checker, option, ['columns', name], scope),
    }));
    const policy = rejectPolicy(planner, undefined, schema);
    const { outputs, reject } = planProgram(planner, numbers, {
      schema,
      plain: [],
      state: [],
      outputs: [{ columns }],
      policy,
    });
    requireDistinctNames(outputs[0].schema, 'Give one of them another name.');
    return { '': repartition(planner, outputs[0], partitioning), reject };
  },
});
