import * as z from 'zod';
import { jobError, runError, showCount, showValue } from '../../../config/diagnostics.ts';
import { allColumns } from '../../../config/schema.ts';
import { BREACHES } from '../../contract/events.ts';
import { callerFor } from '../../expression/checker.ts';
import { constant, type Expression } from '../../expression/expression.ts';
import { planFirstRow } from '../../io/first-row.ts';
import type { Io } from '../../io/io.ts';
import { requireDistinctNames } from '../../logical/columns.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, valuesOf } from '../../logical/derive.ts';
import { derivedShape, edgeOf, emptyLink, type Link, type Outputs } from '../../logical/link.ts';
import { unionAll } from '../../logical/project.ts';
import { NO_REJECTS, REJECT_COLUMNS, rejectPolicy, rejectShape, withLoss } from '../../logical/rejects.ts';
import { ONE, ZERO } from '../../logical/sides.ts';
import { exceeds } from '../../logical/tolerance.ts';
import { planProgram } from '../../logical/transform/plan.ts';
import type { OutputProgram } from '../../logical/transform/program.ts';
import { defineStage, link } from '../stage.ts';
import { planTest, type Rule, ruleOption } from './rules.ts';

interface Marked extends Rule {
  name: string;
  isBroken: Expression;
  columns: number[];
}

/** The input's rows in their order, with a column for each rule: 1 where the row breaks it. */
function markBreaches(io: Io, from: string, given: Record<string, Rule>): { rows: Link; rules: Marked[] } {
  const input = io.input(from);
  let rows = input;
  const tested = io.each(Object.entries(given), ([name, rule]) => {
    const { rows: wider, ...test } = planTest(io, { rows, input, from }, name, rule);
    rows = wider;
    return { ...rule, ...test, name };
  });
  const marks = tested.map(({ name, isBroken }) => ({
    name: `breaks ${name}`,
    expression: callerFor(io)('If', isBroken, ONE, ZERO),
  }));
  const marked = derive(io, rows, [...passedThrough(input.schema), ...marks]);
  const values = valuesOf(marked).slice(input.schema.length);
  return {
    rows: io.add({ kind: 'project', orderOf: edgeOf(input) }, [marked], derivedShape(marked)),
    rules: tested.map((rule, index) => ({ ...rule, isBroken: values[index] })),
  };
}

/** Counts a rule's breaches, and gives the work of judging them. */
function watch(io: Io, rule: Marked, all: Link, broken: Link): { count(): void; judge(): void } {
  const { name, severity, columns, atMost = severity === 'reject' ? Infinity : 0 } = rule;
  const firstOf = planFirstRow(io.inner(name), broken, columns);
  return {
    count: () => io.count(BREACHES + name, io.rowsOf(broken)),
    judge() {
      const [rows, whole] = [io.rowsOf(broken), io.rowsOf(all)];
      if (!exceeds(rows, whole, atMost)) return;
      const { cells, origin } = firstOf()!;
      const values = cells.map(
        (cell, at) => `${all.schema[columns[at]].name} ${cell === null ? 'null' : showValue(cell)}`,
      );
      const limit = atMost ? `, and at most ${atMost} may` : '';
      const example = values.length > 0 ? `; the first has ${values.join(', ')}` : '';
      const message = `${showCount(rows)} of ${showCount(whole, 'row')} broke the rule ${name}${limit}${example}`;
      if (severity === 'warn') return io.warn(message, io.position(['rules', name]));
      throw runError(message, { origins: [origin], stage: { name: io.name } });
    },
  };
}

export const validate = defineStage({
  type: 'validate',
  summary:
    'Holds rows to named rules, and passes on those that it does not reject. Its `failed` link has a row for each breach.',
  options: z.strictObject({
    from: link(),
    rules: z
      .record(z.string(), ruleOption)
      .describe('`NAME: RULE` for each [rule](reference/stages/validate.md#rules).'),
  }),
  example: '{type: validate, from: IN, rules: {SMALL: {expect: AMT < 20, severity: reject}}}',
  inputs: ({ from, rules }) => [from, ...Object.values(rules).map(({ references }) => references)],
  mainInputs: ({ from }) => [from],
  moreOutputs: () => ['failed'],
  expressions: ['expect'],
  ignoresPartitioning: true,
  standsAlone: true,
  alwaysRejects: true,
  plan(options, _, io): Outputs {
    if (Object.keys(options.rules).length === 0) throw jobError('give at least one rule');
    const [call, input] = [callerFor(io), io.input(options.from)];
    const { rows, rules } = markBreaches(io, options.from, options.rules);
    const own = passedThrough(input.schema);
    const rejecting = rules.filter(({ severity }) => severity === 'reject');
    const isRejected = rejecting.reduce((any, { isBroken }) => call('Or', any, isBroken), ZERO);
    const ofFirstBreach = (textOf: (rule: Marked) => string): Expression =>
      rejecting.reduceRight(
        (rest, rule) => call('If', rule.isBroken, constant(textOf(rule)), rest),
        constant(''),
      );
    const policy = { ...rejectPolicy(io, input.schema), isWired: rejecting.length > 0 };
    const reasons = [
      ofFirstBreach(({ columns }) => columns.map((index) => own[index].name).join(', ')),
      ofFirstBreach(({ name }) => `it breaks the rule ${name}`),
    ];
    const isFailedRead = io.readersOf('failed') > 0;
    const outputs: OutputProgram[] = [
      { columns: own, where: call('Not', isRejected) },
      {
        columns: [
          ...policy.columns.map((index) => own[index]),
          ...REJECT_COLUMNS.map((name, at) => ({ name, expression: reasons[at] })),
        ],
        where: isRejected,
      },
      ...rules.map(({ name, severity, isBroken }) => ({
        columns: [
          ...own,
          ...Object.entries(isFailedRead ? { rule: name, severity } : {}).map(([column, text]) => ({
            name: column,
            expression: constant(text),
          })),
        ],
        where: isBroken,
      })),
    ];
    const program = { schema: rows.schema, plain: [], state: [], outputs, policy: NO_REJECTS, isInner: true };
    const [passed, ...others] = planProgram(io, rows, program).outputs;
    const [rejected, ...breaches] = others.map((other) => ({ ...other, losses: [] }));
    requireDistinctNames(breaches[0].schema, 'Rename it before this stage.');

    const watches = rules.map((rule, index) => watch(io, rule, rows, breaches[index]));
    for (const counted of [rows, rejected]) io.drain(counted);
    io.beforePublishing(() => {
      if (policy.isWired) io.count('rejected', io.rowsOf(rejected));
      for (const { count } of watches) count();
      io.each(watches, ({ judge }) => judge());
    });
    return {
      '': withLoss(passed, rejected, policy, allColumns(input.schema)),
      reject: policy.isWired ? rejected : emptyLink(rejectShape(input, policy).schema),
      ...(isFailedRead && { failed: unionAll(io, breaches) }),
    };
  },
});
