import * as z from 'zod';
import { someNames, text } from '../../config/options.ts';
import {
  allColumns,
  derivedMask,
  type Field,
  plainField,
  requireColumn,
  sameName,
} from '../../config/schema.ts';
import { defineStage, link, maxRejects } from '../contract/stage.ts';
import { matchingKeys, requireDistinctNames } from '../flow/columns.ts';
import { planMatch } from '../flow/match/match.ts';
import type { ColumnSource } from '../flow/match/matcher.ts';
import { inOrder } from '../flow/order.ts';
import { rejectPolicy } from '../flow/rejects.ts';

/** `{A: B}`, or a list of names that are the same on both sides. */
const pairs = () =>
  z
    .union([z.record(z.string(), text()), someNames()], { error: 'expected a list of names, or NAME: NAME' })
    .transform((given) => (Array.isArray(given) ? given.map((name) => [name, name]) : Object.entries(given)));

export const lookup = defineStage({
  type: 'lookup',
  summary: 'Adds columns from the matching row of a reference. Rows keep their order.',
  options: z.strictObject({
    from: link(),
    in: text().describe('The reference link. Of rows with one key, the first counts.'),
    on: pairs().describe("COLUMN: the reference's column that it must equal."),
    add: pairs().optional().describe("NEW_COLUMN: the reference's column. Unset: all that are not in on."),
    missing: z
      .enum(['fail', 'continue', 'drop', 'reject'])
      .default('fail')
      .describe('What to do with a row that has no match. continue adds nulls.'),
    maxRejects: maxRejects(),
  }),
  inputs: (options) => [options.from, options.in],
  partitionsItself: true,
  plan(options, planner) {
    const [input, reference] = [planner.input(options.from), planner.input(options.in)];
    const inReference = (setting: string, [name, other]: string[]): number =>
      planner.at([setting, name], () => requireColumn(reference.schema, other, options.in));
    const own = planner.each(options.on, ([name]) =>
      planner.at(['on', name], () => requireColumn(input.schema, name, options.from)),
    );
    const theirs = planner.each(options.on, (pair) => inReference('on', pair));
    const [key, referenceKey] = planner.at(['on'], () =>
      matchingKeys(input.schema, own, reference.schema, theirs),
    );

    const rest = allColumns(reference.schema).filter((index) => !theirs.includes(index));
    const mask = derivedMask(own.map((index) => input.schema[index].mask));
    const added = planner.each(
      options.add ?? rest.map((index) => [reference.schema[index].name, reference.schema[index].name]),
      (pair): Field & ColumnSource => {
        const right = inReference('add', pair);
        const { type, nullable } = reference.schema[right];
        return { name: pair[0], type, nullable: nullable || options.missing === 'continue', mask, right };
      },
    );
    const replacing = (field: Field) => options.add && added.find(({ name }) => sameName(name, field.name));
    const kept = input.schema.map(
      (field, left): Field & ColumnSource => replacing(field) ?? { ...field, left },
    );
    const columns = [...kept, ...added.filter((column) => !kept.includes(column))];
    const schema = columns.map(plainField);
    requireDistinctNames(schema, 'Say which columns to add, and under what names, with add.');

    const policy = rejectPolicy(planner, options.maxRejects, input.schema);
    const { rows, reject } = planMatch(
      planner,
      { link: input, key: { ...key, mayBeMissing: true } },
      { link: reference, key: referenceKey },
      schema,
      {
        isMultiple: false,
        unmatchedLeft: options.missing === 'continue' ? 'keep' : options.missing,
        keepsUnmatchedRight: false,
        derivesMasks: true,
        columns,
        rightName: options.in,
        policy,
      },
    );
    return { '': input.ordered ? inOrder(planner, rows) : rows, reject };
  },
});
