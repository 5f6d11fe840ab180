// Plans the match with one reference.
import * as z from 'zod';
import { jobError } from '../../../config/diagnostics.ts';
import type { Path } from '../../../config/document.ts';
import { flag, namePairs, names, text } from '../../../config/options.ts';
import {
  allColumns,
  derivedMask,
  requireColumn,
  type Schema,
  VALUE_MISSING,
} from '../../../config/schema.ts';
import type { Key } from '../../../partitions/batch/key-encoder.ts';
import { callerFor, Checker } from '../../expression/checker.ts';
import { columnOf, type Expression } from '../../expression/expression.ts';
import { matchingKeys, typeInCommon } from '../../logical/columns.ts';
import { scopeOf } from '../../logical/derivations.ts';
import { unmasked } from '../../logical/derive.ts';
import { addJoin } from '../../logical/join.ts';
import type { Link } from '../../logical/link.ts';
import type { Planner } from '../../logical/planner.ts';
import type { Fate, JoinColumn, RangeRule, RejectPolicy } from '../../logical/rules.ts';
import { ONE, Side, ZERO } from '../../logical/sides.ts';

const rangeOption = z
  .strictObject({
    value: text(),
    from: text(),
    to: text().optional(),
    below: text().optional(),
    bounds: z.enum(['reference', 'input']).default('reference'),
  })
  .refine(({ to, below }) => (to === undefined) !== (below === undefined), {
    error: 'expected either to or below',
  });

export const referenceOptions = z.strictObject({
  in: text().describe(
    'The reference link. If several rows match, the first counts. Required, unless there are `references`.',
  ),
  on: namePairs()
    .default([])
    .describe(
      '`COLUMN: REFERENCE_COLUMN` for each pair that must be equal, or a list of names that both have.',
    ),
  range: rangeOption
    .optional()
    .describe('`{value, from, to}`: matches by a [range](reference/stages/lookup.md#ranges).'),
  add: namePairs(names())
    .optional()
    .describe(
      '`NEW_COLUMN: REFERENCE_COLUMN` for each column to add. Default: all that the match does not use.',
    ),
  found: text().optional().describe('A new int8 column: 1 if the row matched, and 0 if not.'),
  when: text().optional().describe('An expression. A row for which it is not true is not looked up.'),
  skipped: z
    .enum(['continue', 'drop', 'reject', 'fail'])
    .default('continue')
    .describe('What to do with a row that is not looked up. `continue` adds nulls.'),
  multiple: flag().default(false).describe('Whether a row goes out once for each row that matches it.'),
  missing: z
    .enum(['fail', 'continue', 'drop', 'reject'])
    .default('fail')
    .describe('What to do with a row that has no match. `continue` adds nulls.'),
});

const fateOf = (setting: 'continue' | Exclude<Fate, 'keep'>): Fate =>
  setting === 'continue' ? 'keep' : setting;

type Find = (name: string, setting: Path) => number;

function rangeRule(
  option: z.output<typeof rangeOption>,
  sides: [Schema, Schema],
  finders: [Find, Find],
): RangeRule {
  const valueSide = option.bounds === 'reference' ? 0 : 1;
  const find = (side: number, setting: 'value' | 'from' | 'to' | 'below'): number =>
    finders[side](option[setting]!, ['range', setting]);
  const value = find(valueSide, 'value');
  const bounds = [find(1 - valueSide, 'from'), find(1 - valueSide, option.to ? 'to' : 'below')];
  const field = sides[valueSide][value];
  const type = bounds.reduce(
    (common, bound) => typeInCommon({ ...field, type: common }, sides[1 - valueSide][bound]),
    field.type,
  );
  const keys = (columns: number[]) =>
    columns.map((column) => ({ columns: [column], types: [type] })) as [Key, Key];
  const [left, right] = valueSide === 0 ? [[value, value], bounds] : [bounds, [value, value]];
  return { left: keys(left), right: keys(right), isHalfOpen: option.below !== undefined };
}

/** The rows so far: which of their columns have names that settings can use, and the link that they came by. */
interface Looking {
  rows: Link;
  shown: number[];
  from: string;
}

/** 1 for a row that is to be looked up. */
function gateOf(planner: Planner, { rows, shown, from }: Looking, when: string, path: Path): Expression {
  const values = shown.map((index) => ({
    name: rows.schema[index].name,
    expression: columnOf(rows.schema[index], index),
  }));
  const checker = new Checker(planner);
  const condition = checker.checkCondition(when, [...path, 'when'], scopeOf(values, from));
  return checker.call('If', condition, ONE, ZERO);
}

/** The rows have all the input's columns and then the added ones. */
export function planReference(
  planner: Planner,
  looking: Looking,
  options: z.output<typeof referenceOptions>,
  path: Path,
  policy: RejectPolicy,
): { rows: Link; rejects: Link[] } {
  const { rows: input, shown, from } = looking;
  const visible = shown.map((index) => input.schema[index]);
  const findOwn = (name: string): number => shown[requireColumn(visible, name, from)];
  const reference = planner.input(options.in);
  const own: Find = (name, setting) => planner.at([...path, ...setting], () => findOwn(name));
  const theirs: Find = (name, setting) =>
    planner.at([...path, ...setting], () => requireColumn(reference.schema, name, options.in));
  if (options.on.length === 0 && !options.range)
    throw jobError('give on, or range, or both', { at: planner.position(path) });
  const ownColumns = planner.each(options.on, ([name]) => own(name, ['on', name]));
  const theirColumns = planner.each(options.on, ([name, other]) => theirs(other, ['on', name]));
  const range =
    options.range &&
    planner.at([...path, 'range'], () =>
      rangeRule(options.range!, [input.schema, reference.schema], [own, theirs]),
    );

  const [left, right] = [new Side(input), new Side(reference)];
  const leftKey = ownColumns.map((index, at) => left.meeting(index, reference.schema[theirColumns[at]].type));
  const rightKey = theirColumns.map((index, at) => right.meeting(index, input.schema[ownColumns[at]].type));
  // The gate is a part of the key that every row of the reference has as 1.
  const gate =
    options.when === undefined ? undefined : left.add('when', gateOf(planner, looking, options.when, path));
  if (gate !== undefined) {
    leftKey.push(gate);
    rightKey.push(right.add('when', ONE));
  }

  const boundsOf = (side: 'left' | 'right'): number[] =>
    range?.[side].flatMap(({ columns }) => columns) ?? [];
  const rest = allColumns(reference.schema).filter(
    (index) => ![...theirColumns, ...boundsOf('right')].includes(index),
  );
  const sources = planner.each(
    options.add ?? rest.map((index) => [reference.schema[index].name, reference.schema[index].name]),
    ([name, other]) => ({ name, index: theirs(other, ['add', name]) }),
  );
  if (options.found !== undefined)
    sources.push({ name: options.found, index: right.add(options.found, ONE) });
  const mask = derivedMask([...leftKey, ...boundsOf('left')].map((index) => left.field(index).mask));
  const addsNulls = options.missing === 'continue' || (gate !== undefined && options.skipped === 'continue');
  const added = sources.map(({ name, index }): JoinColumn => {
    const { type, nullable, mask: own } = right.field(index);
    // A looked-up cell takes its mark from the input's key, so a reference's cell that has only a mark must stop the run.
    if (own === VALUE_MISSING) right.change(index, (value) => unmasked(value, callerFor(planner)));
    return { name, type, nullable: nullable || addsNulls, mask, right: index };
  });
  const columns = [...input.schema.map((field, index): JoinColumn => ({ ...field, left: index })), ...added];

  const [asking, answering] = [
    left.plan(planner, gate === undefined ? undefined : policy),
    right.plan(planner).rows,
  ];
  const [key, referenceKey] = planner.at([...path, 'on'], () =>
    matchingKeys(asking.rows.schema, leftKey, answering.schema, rightKey),
  );
  const matched = addJoin(planner, [asking.rows, answering], [{ ...key, mayBeMissing: true }, referenceKey], {
    isMultiple: options.multiple,
    unmatchedLeft: fateOf(options.missing),
    gate: gate === undefined ? undefined : { column: gate, skipped: fateOf(options.skipped) },
    named: [...new Set([...ownColumns, ...boundsOf('left')])],
    keepsUnmatchedRight: false,
    derivesMasks: true,
    columns,
    range,
    rightName: options.in,
    policy,
  });
  const result = new Side(matched.rows);
  if (options.found !== undefined)
    result.change(columns.length - 1, (value) => ({
      kind: 'coalesce',
      args: [value, ZERO],
      type: ZERO.type,
      nullable: false,
    }));
  const rejects = gate === undefined ? [matched.reject] : [asking.reject!, matched.reject];
  return { rows: result.plan(planner).rows, rejects };
}
