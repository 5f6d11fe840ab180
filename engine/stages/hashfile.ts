import { existsSync } from 'node:fs';
import * as z from 'zod';
import { runError } from '../../config/diagnostics.ts';
import { someNames, text } from '../../config/options.ts';
import { settle } from '../../partitions/disk/commit.ts';
import { identityOf } from '../../partitions/disk/files.ts';
import { callerFor } from '../expression/checker.ts';
import { assign } from '../expression/coercion.ts';
import { planHashedRead } from '../io/hashfile/read.ts';
import { planHashedWrite } from '../io/hashfile/write.ts';
import { columnsNamed } from '../logical/columns.ts';
import { passedThrough } from '../logical/derivations.ts';
import { deriveOrReject, unmasked } from '../logical/derive.ts';
import { distinct } from '../logical/order.ts';
import { unionAll } from '../logical/project.ts';
import { rejectPolicy } from '../logical/rejects.ts';
import { defineStage, link, maxRejects } from './stage.ts';

const options = z.strictObject({
  from: link(),
  path: text().describe('The file. A later job reads it with `format: hashfile`.'),
  key: someNames().describe('Columns that identify a row. A row with a null in one is bad.'),
  mode: z
    .enum(['replace', 'append', 'create'])
    .default('replace')
    .describe('`append` keeps the rows of the file whose keys do not come again.'),
  maxRejects: maxRejects(),
});

export const hashfile = defineStage({
  type: 'hashfile',
  summary:
    'Writes a hashed file, in which the last row of each key wins. Its link has the rows of the file, for a `lookup`.',
  options,
  example: '{type: hashfile, from: IN, path: accounts.hf, key: [ID]}',
  inputs: ({ from }) => [from],
  ignoresPartitioning: true,
  standsAlone: true,
  async plan(settings, planner, io) {
    const input = planner.input(settings.from);
    const key = columnsNamed(planner, ['key'], settings.key, input.schema, settings.from);
    const columns = passedThrough(input.schema).map(({ name, expression }, index) => {
      const value = unmasked(expression, callerFor(planner));
      return { name, expression: key.includes(index) ? assign(value, value.type, false) : value };
    });
    const fresh = deriveOrReject(planner, input, rejectPolicy(planner, input.schema), columns);

    const path = io.path(settings.path);
    if (settings.mode === 'append') await settle(path);
    const identity = identityOf(path);
    const old = settings.mode === 'append' && existsSync(path) ? planHashedRead(io, path) : undefined;
    if (old && String(old.key).toLowerCase() !== String(settings.key).toLowerCase())
      throw runError(`its key is ${old.key.join(', ')}, not ${settings.key.join(', ')}`, {
        at: { file: path },
      });
    const all = old ? unionAll(planner, [old, fresh.rows], [settings.path, settings.from]) : fresh.rows;
    const ownKey = columnsNamed(planner, ['key'], settings.key, all.schema);
    const { winners } = distinct(planner, all, { key: { columns: ownKey }, keep: 'last' });
    const isCurrent = (): boolean => settings.mode !== 'append' || identityOf(path) === identity;
    planHashedWrite(io, winners, ownKey, settings, isCurrent);
    return { '': winners, reject: fresh.reject };
  },
});
