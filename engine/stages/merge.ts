import * as z from 'zod';
import { someNames, text } from '../../config/options.ts';
import { indexOfColumn } from '../../config/schema.ts';
import { callerFor } from '../expression/checker.ts';
import { columnsNamed } from '../logical/columns.ts';
import { passedThrough } from '../logical/derivations.ts';
import { derive, valuesOf } from '../logical/derive.ts';
import { type Keyed, leftJoin } from '../logical/join.ts';
import { carriedLosses, type Link, type Outputs } from '../logical/link.ts';
import { requireUniqueKeys } from '../logical/order.ts';
import type { Planner } from '../logical/planner.ts';
import { defineStage } from './stage.ts';

function withoutMaster(planner: Planner, update: Keyed, master: Keyed): Link {
  const both = leftJoin(planner, update, master);
  const masterKey = valuesOf(both)[update.link.schema.length + master.key[0]];
  return derive(planner, both, passedThrough(update.link.schema), callerFor(planner)('IsNull', masterKey));
}

export const merge = defineStage({
  type: 'merge',
  summary:
    "Adds the columns of update rows to their master rows. Where names clash, the master's or the earlier link's column stays. Update rows with no master go to the link `unused.UPDATE`, if it is read.",
  options: z.strictObject({
    master: text().describe('A link that has each key once.'),
    updates: someNames().describe(
      'The links of update rows. With just one link, a key may repeat, and each repeat gives a row.',
    ),
    key: someNames().describe('Columns that all have.'),
    unmatched: z
      .enum(['keep', 'drop'])
      .default('keep')
      .describe('What to do with a master row that no link updates.'),
  }),
  example: '{type: merge, master: NAMES, updates: [IN], key: [ID], unmatched: drop}',
  inputs: ({ master, updates }) => [master, ...updates],
  moreOutputs: ({ updates }) => updates.map((name) => `unused.${name}`),
  ignoresPartitioning: true,
  plan(options, planner) {
    const call = callerFor(planner);
    const [master, ...updates] = planner.each([options.master, ...options.updates], (name): Keyed => {
      const link = planner.input(name);
      return { link, name, key: columnsNamed(planner, ['key'], options.key, link.schema, name) };
    });
    for (const keyed of updates.length > 1 ? [master, ...updates] : [master])
      requireUniqueKeys(planner, keyed);

    const isIncrement = ({ link }: Keyed): boolean => link.provenance?.isIncrement ?? false;
    planner.provenance.isIncrement =
      isIncrement(master) || (options.unmatched === 'drop' && updates.some(isIncrement));

    const outputs: Outputs = {};
    const matchedKeys: number[] = [];
    let rows = master.link;
    for (const update of updates) {
      matchedKeys.push(rows.schema.length + update.key[0]);
      rows = planner.at(['key'], () =>
        leftJoin(planner, { link: rows, key: master.key }, update, updates.length === 1),
      );
      const unused = `unused.${update.name}`;
      if (planner.readersOf(unused) > 0) outputs[unused] = withoutMaster(planner, update, master);
    }
    const columns = passedThrough(rows.schema);
    const isMatched = matchedKeys
      .map((index) => call('IsNotNull', columns[index].expression))
      .reduce((a, b) => call('Or', a, b));
    const firstOfEachName = columns.filter(({ name }, index) => indexOfColumn(rows.schema, name) === index);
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
