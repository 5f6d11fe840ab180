import * as z from 'zod';
import { INT32, parseColumnType, STRING } from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import { flag, text } from '../../config/options.ts';
import { allColumns, repeatedName } from '../../config/schema.ts';
import { readOptions } from '../io/files/options.ts';
import { loadSchema, plainSchema } from '../io/files/text-format.ts';
import { columnsNamed } from '../logical/columns.ts';
import { widenedShape } from '../logical/link.ts';
import { project } from '../logical/project.ts';
import { addSifting, rejectPolicy } from '../logical/rejects.ts';
import { defineStage, link, maxRejects } from './stage.ts';

export const explode = defineStage({
  type: 'explode',
  summary: "Gives a row for each member of a JSON array, with the member's columns in place of the array's.",
  options: z.strictObject({
    from: link(),
    column: text().describe('The column whose text is an array. Null and empty text count as an empty one.'),
    schema: readOptions.schema.describe(
      'For an array of objects: `NAME: TYPE` for each column, as for a read of JSON. Default: one column, with the member itself.',
    ),
    as: text().optional().describe('For an array of plain values: their type. Default: nullable string.'),
    position: text().optional().describe("A column to add, with the member's place from 1."),
    keepEmpty: flag().default(false).describe('Whether a row with no members gives one with nulls.'),
    maxRejects: maxRejects(),
  }),
  example: '{type: explode, from: LISTS, column: TAGS, position: N}',
  inputs: ({ from }) => [from],
  plan(options, planner, io) {
    const [input, { position, keepEmpty }] = [planner.input(options.from), options];
    const [column] = columnsNamed(planner, ['column'], [options.column], input.schema);
    const { name, type } = input.schema[column];
    if (type.kind !== 'text')
      throw jobError(`${name} is no text, so it holds no JSON`, { at: planner.position(['column']) });
    if (options.schema && options.as)
      throw jobError('give schema for objects, or as for plain values', { at: planner.position(['as']) });
    const declared = loadSchema(io, options.schema);
    const whole =
      options.as === undefined
        ? { type: STRING, nullable: true }
        : planner.at(['as'], () => parseColumnType(options.as!));
    const own = declared ? plainSchema(declared) : [{ name, nullable: false, ...whole }];
    const fields = own.map((field) => ({ ...field, nullable: Boolean(field.nullable) || keepEmpty }));

    const policy = rejectPolicy(planner, input.schema);
    const shape = widenedShape(input, [
      ...fields,
      { name: position ?? '@position', type: INT32, nullable: keepEmpty },
    ]);
    const details = {
      kind: 'explode',
      column,
      fields,
      isWhole: !declared,
      keepsEmpty: keepEmpty,
      policy,
    } as const;
    const { rows, reject } = addSifting(planner, details, [input], shape, policy);
    const added = allColumns(rows.schema).slice(input.schema.length, position === undefined ? -1 : undefined);
    const sources = allColumns(input.schema).toSpliced(column, 1, ...added);
    const twice = repeatedName(sources.map((index) => rows.schema[index].name));
    if (twice)
      throw jobError(`two columns would be named ${twice}`, {
        hint: "Rename the input's first, in a transform.",
      });
    return {
      '': project(
        planner,
        rows,
        sources.map((index) => rows.schema[index]),
        sources,
      ),
      reject,
    };
  },
});
