import * as z from 'zod';
import { INT64 } from '../../config/data-type.ts';
import { someNames, text } from '../../config/options.ts';
import { indexOfColumn } from '../../config/schema.ts';
import { callerFor } from '../expression/checker.ts';
import { constant } from '../expression/expression.ts';
import { columnsNamed } from '../logical/columns.ts';
import { passedThrough } from '../logical/derivations.ts';
import { derive } from '../logical/derive.ts';
import { type Keyed, leftJoin, withoutMatches } from '../logical/join.ts';
import { carriedLosses, type Outputs } from '../logical/link.ts';
import { NUMBER_COLUMN, numberRows, requireUniqueKeys } from '../logical/order.ts';
import type { Planner } from '../logical/planner.ts';
import { defineStage } from './stage.ts';

/** Adds a last column to the key, by which only the first master row of each key matches an update row. */
function numbered(planner: Planner, { link, key, name }: Keyed, isMaster: boolean): Keyed {
  const rows = isMaster
    ? numberRows(planner, link, { columns: key })
    : derive(planner, link, [
        ...passedThrough(link.schema),
        { name: NUMBER_COLUMN, expression: constant('0', INT64) },
      ]);
  return { link: rows, name, key: [...key, link.schema.length] };
}

export const merge = defineStage({
  type: 'merge',
  summary:
    "Adds the columns of update rows to their master rows. Where names clash, the master's or the earlier link's column stays. Update rows with no master go to the link `unused.UPDATE`, if it is read.",
  options: z.strictObject({
    master: text().describe('The link of master rows.'),
    updates: someNames().describe(
      'The links of update rows. With just one link, a key may repeat, and each repeat gives a row.',
    ),
    key: someNames().describe('Columns that all have.'),
    unmatched: z
      .enum(['keep', 'drop'])
      .default('keep')
      .describe('What to do with a master row that no link updates.'),
    duplicates: z
      .enum(['fail', 'unmatched'])
      .default('fail')
      .describe(
        'What to do with a master row whose key came before. With `unmatched`, the first has used the updates up.',
      ),
  }),
  example: '{type: merge, master: NAMES, updates: [IN], key: [ID], unmatched: drop}',
  inputs: ({ master, updates }) => [master, ...updates],
  moreOutputs: ({ updates }) => updates.map((name) => `unused.${name}`),
  ignoresPartitioning: true,
  plan(options, planner) {
    const call = callerFor(planner);
    const inputs = planner.each([options.master, ...options.updates], (name): Keyed => {
      const link = planner.input(name);
      return { link, name, key: columnsNamed(planner, ['key'], options.key, link.schema, name) };
    });
    const [master, ...updates] = inputs;
    const mayRepeat = options.duplicates === 'unmatched';
    for (const keyed of [...(mayRepeat ? [] : [master]), ...(updates.length > 1 ? updates : [])])
      requireUniqueKeys(planner, keyed);
    const [left, ...rights] = inputs.map((own) => (mayRepeat ? numbered(planner, own, own === master) : own));

    const isIncrement = ({ link }: Keyed): boolean => link.provenance?.isIncrement ?? false;
    planner.provenance.isIncrement =
      isIncrement(master) || (options.unmatched === 'drop' && updates.some(isIncrement));

    const outputs: Outputs = {};
    const matchedKeys: number[] = [];
    let rows = left.link;
    for (const [at, update] of updates.entries()) {
      matchedKeys.push(rows.schema.length + update.key[0]);
      rows = planner.at(['key'], () =>
        leftJoin(planner, { link: rows, key: left.key }, rights[at], updates.length === 1),
      );
      const unused = `unused.${update.name}`;
      if (planner.readersOf(unused) > 0) outputs[unused] = withoutMatches(planner, update, master);
    }
    const columns = passedThrough(rows.schema);
    const isMatched = matchedKeys
      .map((index) => call('IsNotNull', columns[index].expression))
      .reduce((a, b) => call('Or', a, b));
    const firstOfEachName = columns.filter(
      ({ name }, index) => name !== NUMBER_COLUMN && indexOfColumn(rows.schema, name) === index,
    );
    if (options.unmatched === 'keep') return { '': derive(planner, rows, firstOfEachName), ...outputs };
    // A master row whose update was rejected is dropped, and must not be taken for deleted.
    const losses = updates.flatMap(({ link, key }) => {
      const sources = rows.schema.map((_, index) => key[master.key.indexOf(index)]);
      return carriedLosses(link, sources);
    });
    const guarded = { ...rows, losses: [...rows.losses, ...losses] };
    return { '': derive(planner, guarded, firstOfEachName, isMatched), ...outputs };
  },
});
