import * as z from 'zod';
import { count } from '../../config/options.ts';
import { Checker } from '../expression/checker.ts';
import { scanNumbers } from '../io/numbers.ts';
import { requireDistinctNames } from '../logical/columns.ts';
import { checkDerivation, derivationOption, passedThrough, scopeOf } from '../logical/derivations.ts';
import { repartition } from '../logical/partitioning.ts';
import { rejectPolicy } from '../logical/rejects.ts';
import { planProgram } from '../logical/transform/plan.ts';
import { statelessProgram } from '../logical/transform/program.ts';
import { defineStage } from './stage.ts';

export const generate = defineStage({
  type: 'generate',
  summary: 'Generates rows from expressions.',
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
  ignoresPartitioning: true,
  plan({ rows, columns: options, partitioning }, planner, io) {
    const numbers = scanNumbers(io, rows, Object.keys(options).length);
    const { schema } = numbers;
    const [checker, scope] = [new Checker(planner), scopeOf(passedThrough(schema))];
    const columns = planner.each(Object.entries(options), ([name, option]) => ({
      name,
      expression: checkDerivation(planner, checker, option, ['columns', name], scope),
    }));
    const policy = rejectPolicy(planner, schema);
    const { outputs, reject } = planProgram(planner, numbers, statelessProgram(schema, columns, policy));
    requireDistinctNames(outputs[0].schema, 'Give one of them another name.');
    return { '': repartition(planner, outputs[0], partitioning), reject };
  },
});
