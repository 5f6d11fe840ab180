// Plans the match with one reference.
import * as z from 'zod';
import { jobError } from '../../../config/diagnostics.ts';
import type { Path } from '../../../config/document.ts';
import { flag, namePairs, text } from '../../../config/options.ts';
import {
  allColumns,
  derivedMask,
  type Field,
  plainField,
  requireColumn,
  type Schema,
} from '../../../config/schema.ts';
import type { Key } from '../../../partitions/batch/key-encoder.ts';
import type { Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { callerFor } from '../../expression/checker.ts';
import { matchingKeys, typeInCommon } from '../../flow/columns.ts';
import { planMatch } from '../../flow/match/match.ts';
import type { ColumnSource } from '../../flow/match/matcher.ts';
import type { RangeRule } from '../../flow/match/range-index.ts';
import type { RejectPolicy } from '../../flow/rejects.ts';
import { derive, unmasked } from '../transform/composing.ts';
import { passedThrough } from '../transform/derivations.ts';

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
  in: text().describe('The reference link. Of the rows that match, the first counts.'),
  on: namePairs().default([]).describe("COLUMN: the reference's column that it must equal."),
  range: rangeOption
    .optional()
    .describe(
      "{value, from, to}: the input's column `value` must lie between two of the reference's. With `below` in place of `to`, the upper bound is outside. A null bound is open. With `bounds: input`, the bounds are the input's and the value is the reference's.",
    ),
  add: namePairs()
    .optional()
    .describe("NEW_COLUMN: the reference's column. Unset: all that the match does not use."),
  multiple: flag().default(false).describe('Whether a row goes out once for each row that matches it.'),
  missing: z
    .enum(['fail', 'continue', 'drop', 'reject'])
    .default('fail')
    .describe('What to do with a row that has no match. `continue` adds nulls.'),
});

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

/** A looked-up cell takes its mark from the input's key, so a reference's cell that has only a mark must stop the run. */
function withValues(planner: Planner, reference: Link, added: number[]): Link {
  const hollow = added.filter((index) => reference.schema[index].mask === 'hollow');
  if (hollow.length === 0) return reference;
  const columns = passedThrough(reference.schema).map(({ name, expression }, index) => ({
    name,
    expression: hollow.includes(index) ? unmasked(expression, callerFor(planner)) : expression,
  }));
  return derive(planner, reference, columns);
}

/** The rows have all the input's columns and then the added ones. `findOwn` gives the input's column of a name. */
export function planReference(
  planner: Planner,
  input: Link,
  options: z.output<typeof referenceOptions>,
  path: Path,
  findOwn: (name: string) => number,
  policy: RejectPolicy,
): { rows: Link; reject: Link } {
  const reference = planner.input(options.in);
  const own: Find = (name, setting) => planner.at([...path, ...setting], () => findOwn(name));
  const theirs: Find = (name, setting) =>
    planner.at([...path, ...setting], () => requireColumn(reference.schema, name, options.in));
  if (options.on.length === 0 && !options.range)
    throw jobError('give on, or range, or both', { at: planner.position(path) });
  const [key, referenceKey] = planner.at([...path, 'on'], () =>
    matchingKeys(
      input.schema,
      planner.each(options.on, ([name]) => own(name, ['on', name])),
      reference.schema,
      planner.each(options.on, ([name, other]) => theirs(other, ['on', name])),
    ),
  );
  const range =
    options.range &&
    planner.at([...path, 'range'], () =>
      rangeRule(options.range!, [input.schema, reference.schema], [own, theirs]),
    );

  const used = (keys: Key[]): number[] => keys.flatMap(({ columns }) => columns);
  const rest = allColumns(reference.schema).filter(
    (index) => !used([referenceKey, ...(range?.right ?? [])]).includes(index),
  );
  const mask = derivedMask(used([key, ...(range?.left ?? [])]).map((index) => input.schema[index].mask));
  const added = planner.each(
    options.add ?? rest.map((index) => [reference.schema[index].name, reference.schema[index].name]),
    ([name, other]): Field & ColumnSource => {
      const right = theirs(other, ['add', name]);
      const { type, nullable } = reference.schema[right];
      return { name, type, nullable: nullable || options.missing === 'continue', mask, right };
    },
  );
  const columns = [
    ...input.schema.map((field, left): Field & ColumnSource => ({ ...field, left })),
    ...added,
  ];
  return planMatch(
    planner,
    { link: input, key: { ...key, mayBeMissing: true } },
    {
      link: withValues(
        planner,
        reference,
        added.map(({ right }) => right!),
      ),
      key: referenceKey,
    },
    columns.map(plainField),
    {
      isMultiple: options.multiple,
      unmatchedLeft: options.missing === 'continue' ? 'keep' : options.missing,
      keepsUnmatchedRight: false,
      derivesMasks: true,
      columns,
      range,
      rightName: options.in,
      policy,
    },
  );
}
