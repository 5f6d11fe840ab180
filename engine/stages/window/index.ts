import * as z from 'zod';
import { jobError } from '../../../config/diagnostics.ts';
import { count, names, text } from '../../../config/options.ts';
import { callerFor, Checker, type Scope } from '../../expression/checker.ts';
import { columnsOf, fieldOf } from '../../expression/expression.ts';
import { requireDistinctNames } from '../../logical/columns.ts';
import { checkDerivation, passedThrough, scopeOf, typedExpression } from '../../logical/derivations.ts';
import { groupingKey, orderingKey } from '../../logical/key-terms.ts';
import { respelt } from '../../logical/measures.ts';
import { rejectPolicy } from '../../logical/rejects.ts';
import type { Frame } from '../../logical/rules.ts';
import { Windowing } from '../../logical/window.ts';
import { defineStage, link, maxRejects } from '../stage.ts';
import { windowFunction } from './functions.ts';

const frameOption = z.union([z.enum(['running', 'whole']), count(1)], {
  error: 'expected running, whole, or a number of rows, 1 or more',
});

const computedOption = z.union([text(), typedExpression.extend({ frame: frameOption.optional() })], {
  error: 'expected an expression, or {expr, type, frame}',
});

export const window = defineStage({
  type: 'window',
  summary:
    "Adds to each row columns that are made of its group's rows: ranks, neighbours' values and running totals. The rows come out sorted by `by`, and then by `order`.",
  options: z.strictObject({
    from: link(),
    by: names()
      .default([])
      .describe(
        'The columns that make a group. Nulls are a group like any other. `ci` after one ignores its letter case. Default: none, so that all the rows are one group.',
      ),
    order: names()
      .default([])
      .describe(
        "The order within a group, as for [`sort`](reference/stages/sort.md). Ties keep the input's order. Default: the input's order.",
      ),
    frame: frameOption
      .default('running')
      .describe(
        "The rows that an aggregate function takes: `running`, from the group's first row to this one; `whole`, all the group; or a number, the last so many rows up to this one.",
      ),
    compute: z
      .record(z.string(), computedOption)
      .describe(
        "NAME: EXPRESSION, or NAME: {expr, type, frame}, of window functions and the row's own columns.",
      ),
    maxRejects: maxRejects(),
  }),
  example:
    '{type: window, from: IN, by: [ID], order: [AMT], compute: {N: row_number(), TOTAL: sum(AMT), BEFORE: lag(AMT)}}',
  inputs: ({ from }) => [from],
  expressions: ['compute'],
  ignoresPartitioning: true,
  preferredPool: 'sort',
  plan(options, planner) {
    const input = planner.input(options.from);
    const { schema } = input;
    const by = groupingKey(planner, ['by'], options.by, schema, options.from);
    const order = orderingKey(planner, ['order'], options.order, schema, options.from);
    const [checker, windowing] = [new Checker(planner), new Windowing(planner, input)];
    const columns = scopeOf(passedThrough(schema), options.from);
    const isParameter = (name: string): boolean =>
      [name, `$${name}`].some((spelling) => planner.parameters.get(spelling) !== undefined);
    const scopeFor = (frame: Frame): Scope => ({
      ...columns,
      find(name) {
        const found = columns.find(name);
        if (found || name === windowing.owner || !Object.hasOwn(options.compute, name) || isParameter(name))
          return found;
        throw jobError(`${name} is computed by this stage, so it cannot be read here`, {
          hint: 'Repeat its expression, or read it in a later stage.',
        });
      },
      functions(name, arity) {
        const plan = windowFunction(name, arity, frame, windowing, callerFor(planner));
        if (!plan) return undefined;
        return (args) => {
          if (args.length > 0 && columnsOf(args[0]).some((column) => column >= schema.length))
            throw jobError('a window function cannot be inside another', {
              hint: 'Put the outer one in a second window stage.',
            });
          return plan(args);
        };
      },
    });
    const computed = planner.each(Object.entries(options.compute), ([name, given]) => {
      const scope = scopeFor((typeof given === 'string' ? undefined : given.frame) ?? options.frame);
      windowing.owner = name;
      return {
        name,
        expression: checkDerivation(planner, checker, respelt(given), ['compute', name], scope),
      };
    });
    planner.at(['compute'], () => {
      if (computed.length === 0) throw jobError('compute needs at least one column');
      const added = computed.map(({ name, expression }) => fieldOf(name, expression));
      requireDistinctNames([...schema, ...added], 'Give the computed one another name.');
    });
    const key = {
      columns: [...by.columns, ...order.columns],
      descending: [...by.descending, ...order.descending],
      caseless: [...by.caseless, ...order.caseless],
      nullsHigh: [...by.nullsHigh, ...order.nullsHigh],
    };
    const { rows, reject } = windowing.plan(key, by.columns.length, computed, rejectPolicy(planner, schema));
    return { '': rows, reject };
  },
});
