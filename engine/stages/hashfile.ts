import { existsSync } from 'node:fs';
import * as z from 'zod';
import { runError } from '../../config/diagnostics.ts';
import { someNames, text } from '../../config/options.ts';
import { allColumns, plainField } from '../../config/schema.ts';
import { settle } from '../../partitions/disk/commit.ts';
import { identityOf } from '../../partitions/disk/files.ts';
import { mergeRuns } from '../../partitions/exchange/merge.ts';
import { bytesOf, type Chunk } from '../../partitions/exchange/run-file.ts';
import { fillHashedFile, type HashedContents, labelHashedFile } from '../../partitions/stores/hashed-file.ts';
import type { Link } from '../logical/link.ts';
import { definePart } from '../contract/operator.ts';
import type { Planner } from '../contract/job.ts';
import { defineStage, link, maxRejects } from './stage.ts';
import { callerFor } from '../expression/checker.ts';
import { assign } from '../expression/coercion.ts';
import { columnsNamed } from '../logical/columns.ts';
import { funnelled } from '../logical/project.ts';
import { sortIntoRuns } from '../operators/sort.ts';
import { rejectPolicy } from '../operators/rejects.ts';
import { winnersByKey } from '../operators/distinct.ts';
import { planHashedRead } from './read/hashed.ts';
import { deriveOrReject, unmasked } from '../logical/derive.ts';
import { passedThrough } from '../logical/derivations.ts';
import { existingFile } from './write/existing.ts';
import { modeFor } from './write/once.ts';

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

const fillSource = definePart<{ path: string }, Chunk[], HashedContents>(
  'fill hashed file',
  ({ path }, task) => {
    let contents: HashedContents;
    return {
      async read(runs) {
        contents = await fillHashedFile(task, path, (take) => mergeRuns(task, runs, take));
      },
      end: () => contents,
    };
  },
);

/** `isAsPlanned` says whether the file is still the one that the plan was made for. */
function planFile(
  planner: Planner,
  rows: Link,
  key: number[],
  settings: z.output<typeof options>,
  isAsPlanned: () => boolean,
): void {
  const path = planner.path(settings.path);
  const schema = rows.schema.map(plainField);
  let staged = '';
  const runs = sortIntoRuns(planner, rows, { columns: key }, () => ({ schema, columns: allColumns(schema) }));
  const filling = planner.source({
    part: fillSource,
    isLocal: true,
    label: 'write the hashed file',
    after: [runs],
    outputs: [],
    config: () => ({ path: staged }),
    splits() {
      const data = runs.receipts.flat().map(({ path: file, start, end }) => ({ path: file, start, end }));
      return [{ data, bytes: bytesOf(data) }];
    },
  });
  planner.target({
    path,
    planned: { schema, hasHeader: true },
    effect: settings.mode === 'append' ? 'merge' : 'replace',
    async open(commit) {
      ({ staged } = await commit.claim(path));
    },
    async begin() {
      existingFile(path, modeFor(planner, settings.mode));
      if (!isAsPlanned())
        throw runError('another run wrote the file as this one was starting', { at: { file: path } });
    },
    growingFiles: () => [staged],
    async prepare() {
      labelHashedFile(staged, {
        ...filling.receipts[0],
        schema,
        key: key.map((index) => schema[index].name),
      });
    },
  });
}

export const hashfile = defineStage({
  type: 'hashfile',
  summary:
    'Writes a hashed file, in which the last row of each key wins. Its link has the rows of the file, for a `lookup`.',
  options,
  example: '{type: hashfile, from: IN, path: accounts.hf, key: [ID]}',
  inputs: ({ from }) => [from],
  partitionsItself: true,
  standsAlone: true,
  async plan(settings, planner) {
    const input = planner.input(settings.from);
    const key = columnsNamed(planner, ['key'], settings.key, input.schema, settings.from);
    const columns = passedThrough(input.schema).map(({ name, expression }, index) => {
      const value = unmasked(expression, callerFor(planner));
      return { name, expression: key.includes(index) ? assign(value, value.type, false) : value };
    });
    const fresh = deriveOrReject(
      planner,
      input,
      rejectPolicy(planner, settings.maxRejects, input.schema),
      columns,
    );

    const path = planner.path(settings.path);
    if (settings.mode === 'append') await settle(path);
    const identity = identityOf(path);
    const old = settings.mode === 'append' && existsSync(path) ? planHashedRead(planner, path) : undefined;
    if (old && String(old.key).toLowerCase() !== String(settings.key).toLowerCase())
      throw runError(`its key is ${old.key.join(', ')}, not ${settings.key.join(', ')}`, {
        at: { file: path },
      });
    const all = old ? funnelled(planner, [old, fresh.rows], [settings.path, settings.from]) : fresh.rows;
    const ownKey = columnsNamed(planner, ['key'], settings.key, all.schema);
    const { winners } = winnersByKey(planner, all, { columns: ownKey }, 'last');
    planFile(
      planner,
      winners,
      ownKey,
      settings,
      () => settings.mode !== 'append' || identityOf(path) === identity,
    );
    return { '': winners, reject: fresh.reject };
  },
});
