// Finds the rows that break each rule.
import * as z from 'zod';
import { jobError } from '../../../config/diagnostics.ts';
import { namePairs, someNames, text } from '../../../config/options.ts';
import { requireColumn } from '../../../config/schema.ts';
import { callerFor, Checker } from '../../expression/checker.ts';
import { BOOLEAN, columnsOf, constant, type Expression } from '../../expression/expression.ts';
import { passedThrough, scopeOf } from '../../logical/derivations.ts';
import { hasNoNull, valuesOf } from '../../logical/derive.ts';
import { markMatches } from '../../logical/join.ts';
import { groupingKey } from '../../logical/key-terms.ts';
import type { Link } from '../../logical/link.ts';
import { numberRows } from '../../logical/order.ts';
import type { Planner } from '../../logical/planner.ts';
import { ONE, Side, ZERO } from '../../logical/sides.ts';
import { toleranceOption } from '../../logical/tolerance.ts';

export const ruleOption = z
  .strictObject({
    expect: text().optional(),
    unique: someNames().optional(),
    references: text().optional(),
    on: namePairs().optional(),
    severity: z.enum(['warn', 'reject', 'fail']).default('fail'),
    atMost: toleranceOption().optional(),
  })
  .refine(({ expect, unique, references }) => [expect, unique, references].filter(Boolean).length === 1, {
    error: 'expected one of expect, unique and references',
  });

export type Rule = z.output<typeof ruleOption>;

export interface Tested {
  /** The rows, with any columns that the test needs after their own. */
  rows: Link;
  isBroken: Expression;
  /** The columns whose values explain a breach. */
  columns: number[];
}

/** The rows so far, and the link whose columns they begin with. */
interface Subject {
  rows: Link;
  input: Link;
  from: string;
}

/** A row for which the condition is null, or cannot be worked out, breaks it. */
function testCondition(planner: Planner, { rows, input, from }: Subject, name: string, rule: Rule): Tested {
  const [call, scope] = [callerFor(planner), scopeOf(passedThrough(input.schema), from)];
  const condition = new Checker(planner).checkCondition(rule.expect!, ['rules', name, 'expect'], scope);
  const oneIfTrue = call('If', condition, ONE, constant(null, ONE.type));
  const holds: Expression = { kind: 'isValid', args: [oneIfTrue], type: BOOLEAN, nullable: false };
  return { rows, isBroken: call('Not', holds), columns: [...new Set(columnsOf(condition))] };
}

const isWhole = (planner: Planner, rows: Link, key: number[]): Expression =>
  hasNoNull(
    key.map((index) => valuesOf(rows)[index]),
    callerFor(planner),
  );

/** A key's first row stands, and the later ones break it. */
function testUnique(planner: Planner, subject: Subject, name: string, rule: Rule): Tested {
  const call = callerFor(planner);
  const key = groupingKey(
    planner,
    ['rules', name, 'unique'],
    rule.unique!,
    subject.input.schema,
    subject.from,
  );
  const rows = numberRows(planner, subject.rows, key);
  const isRepeat = call('>', valuesOf(rows).at(-1)!, ZERO);
  return { rows, isBroken: call('And', isRepeat, isWhole(planner, rows, key.columns)), columns: key.columns };
}

function testReference(planner: Planner, subject: Subject, name: string, { references, on }: Rule): Tested {
  const [call, reference] = [callerFor(planner), planner.input(references!)];
  return planner.at(['rules', name, 'on'], () => {
    if (!on?.length) throw jobError('references goes with on: the columns that must be equal');
    const { schema } = subject.input;
    const own = on.map(([column]) => requireColumn(schema, column, subject.from));
    const theirs = on.map(([, column]) => requireColumn(reference.schema, column, references));
    const [left, right] = [new Side(subject.rows), new Side(reference)];
    const key = own.map((index, at) => left.meeting(index, reference.schema[theirs[at]].type));
    const theirKey = theirs.map((index, at) => right.meeting(index, schema[own[at]].type));
    const rows = markMatches(
      planner,
      { link: left.plan(planner).rows, key },
      { link: right.plan(planner).rows, key: theirKey, name: references! },
    );
    const isUnknown = call('IsNull', valuesOf(rows).at(-1)!);
    return { rows, isBroken: call('And', isUnknown, isWhole(planner, rows, own)), columns: own };
  });
}

/** As in SQL, a key with a null in it breaks neither `unique` nor `references`. */
export function planTest(planner: Planner, subject: Subject, name: string, rule: Rule): Tested {
  const test = rule.expect ? testCondition : rule.unique ? testUnique : testReference;
  return test(planner, subject, name, rule);
}
