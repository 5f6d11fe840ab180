import * as z from 'zod';
import { someNames, text } from '../../config/options.ts';
import { allColumns, eitherMask, indexOfColumn } from '../../config/schema.ts';
import { matchingKeys, requireDistinctNames } from '../logical/columns.ts';
import { addJoin } from '../logical/join.ts';
import { groupingKey } from '../logical/key-terms.ts';
import { rejectPolicy } from '../logical/rejects.ts';
import type { JoinColumn } from '../logical/rules.ts';
import { defineStage } from './stage.ts';

export const join = defineStage({
  type: 'join',
  summary:
    "Joins two links by key. The output has left's columns, then right's other columns. Null keys match nothing.",
  options: z.strictObject({
    left: text().describe('The first link.'),
    right: text().describe('The second link.'),
    key: someNames().describe('Columns that both have. `ci` after one ignores its letter case.'),
    kind: z
      .enum(['inner', 'left', 'right', 'full'])
      .default('inner')
      .describe("Which side's unmatched rows go out too, with nulls for the other."),
    clash: z
      .enum(['fail', 'left'])
      .default('fail')
      .describe(
        "What to do if both have a column of the same name outside the key. `left` keeps only left's.",
      ),
  }),
  example: '{type: join, left: IN, right: NAMES, key: [ID], kind: full}',
  inputs: ({ left, right }) => [left, right],
  ignoresPartitioning: true,
  plan(options, planner) {
    const [left, right] = [planner.input(options.left), planner.input(options.right)];
    const [{ columns: leftColumns, caseless }, { columns: rightColumns }] = planner.each(
      [options.left, options.right],
      (name) => groupingKey(planner, ['key'], options.key, planner.input(name).schema, name),
    );
    const [leftKey, rightKey] = planner.at(['key'], () =>
      matchingKeys(left.schema, leftColumns, right.schema, rightColumns),
    );
    const keepsLeft = options.kind === 'left' || options.kind === 'full';
    const keepsRight = options.kind === 'right' || options.kind === 'full';
    // Only the keys of an increment go out, unless the other side's unmatched rows do too.
    planner.provenance.isIncrement ||=
      (left.provenance?.isIncrement && !keepsRight) || (right.provenance?.isIncrement && !keepsLeft);

    const fromLeft = left.schema.map((field, index): JoinColumn => {
      const part = leftColumns.indexOf(index);
      if (part < 0 || !keepsRight) return { ...field, nullable: field.nullable || keepsRight, left: index };
      const other = right.schema[rightColumns[part]];
      const nullable = field.nullable || other.nullable;
      return {
        name: field.name,
        type: leftKey.types![part],
        nullable,
        mask: eitherMask(field, other),
        left: index,
        right: rightColumns[part],
      };
    });
    const fromRight = allColumns(right.schema)
      .filter((index) => !rightColumns.includes(index))
      .filter((index) => options.clash === 'fail' || indexOfColumn(left.schema, right.schema[index].name) < 0)
      .map((index): JoinColumn => ({
        ...right.schema[index],
        nullable: right.schema[index].nullable || keepsLeft,
        right: index,
      }));
    const columns = [...fromLeft, ...fromRight];
    requireDistinctNames(
      columns,
      'Add it to the key, set clash: left, or rename or drop it on one side with a transform.',
    );

    const { rows } = addJoin(
      planner,
      [left, right],
      [
        { ...leftKey, caseless },
        { ...rightKey, caseless },
      ],
      {
        isMultiple: true,
        unmatchedLeft: keepsLeft ? 'keep' : 'drop',
        keepsUnmatchedRight: keepsRight,
        derivesMasks: false,
        columns,
        rightName: options.right,
        policy: rejectPolicy(planner, left.schema),
      },
    );
    return { '': rows };
  },
});
