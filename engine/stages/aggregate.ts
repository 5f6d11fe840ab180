import * as z from 'zod';
import { jobError } from '../../config/diagnostics.ts';
import { names } from '../../config/options.ts';
import { callerFor, Checker, type Scope } from '../expression/checker.ts';
import { columnsOf } from '../expression/expression.ts';
import { Grouping } from '../logical/aggregate.ts';
import { requireDistinctNames } from '../logical/columns.ts';
import { checkDerivation, derivationOption, passedThrough, scopeOf } from '../logical/derivations.ts';
import { groupingKey } from '../logical/key-terms.ts';
import { measureNamed, MEASURES, respelt } from '../logical/measures.ts';
import { rejectPolicy } from '../logical/rejects.ts';
import { defineStage, link, maxRejects } from './stage.ts';

export const aggregate = defineStage({
  type: 'aggregate',
  summary:
    'Gives one row for each group: the columns of `by`, then those of `compute`. Nulls are a group like any other.',
  options: z.strictObject({
    from: link(),
    by: names()
      .default([])
      .describe(
        "The columns that make a group. `ci` after one ignores its letter case, and keeps the first row's spelling. Default: none, which gives exactly one row.",
      ),
    compute: z
      .record(z.string(), derivationOption)
      .default({})
      .describe('NAME: EXPRESSION, or NAME: {expr, type}, of aggregate functions and the columns of `by`.'),
    maxRejects: maxRejects(),
  }),
  example: '{type: aggregate, from: IN, by: [ID], compute: {TOTAL: sum(AMT), N: count()}}',
  inputs: ({ from }) => [from],
  expressions: ['compute'],
  ignoresPartitioning: true,
  forgets: ['changes'],
  plan(options, planner) {
    const input = planner.input(options.from);
    const width = input.schema.length;
    const columns = passedThrough(input.schema);
    const { columns: by, caseless } = groupingKey(planner, ['by'], options.by, input.schema, options.from);
    const [checker, grouping] = [new Checker(planner), new Grouping(planner, input, by, caseless)];
    const scope: Scope = {
      ...scopeOf(columns, options.from),
      functions(name, arity) {
        const measure = measureNamed(name, arity, grouping, callerFor(planner));
        if (!measure) return undefined;
        return (args) => {
          if (args.flatMap(columnsOf).some((column) => column >= width))
            throw jobError('an aggregate function cannot be inside another');
          return measure(args);
        };
      },
    };
    const computed = planner.each(Object.entries(options.compute), ([name, given]) => {
      grouping.owner = name;
      const expression = checkDerivation(planner, checker, respelt(given), ['compute', name], scope);
      const loose = columnsOf(expression).find((column) => column < width && !by.includes(column));
      if (loose === undefined) return { name, expression };
      throw jobError(`${columns[loose].name} has many values in a group`, {
        at: planner.position(['compute', name]),
        hint: `Add it to by, or put it inside one of ${Object.keys(MEASURES).join(', ')}.`,
      });
    });
    const results = [...by.map((index) => columns[index]), ...computed];
    if (results.length === 0) throw jobError('give by, or compute, or both');
    const { rows, reject } = grouping.plan(results, rejectPolicy(planner, input.schema));
    requireDistinctNames(rows.schema, 'Give the computed one another name.');
    return { '': rows, reject };
  },
});
