// Finds a read's files, and decides what stands in for those that are not there.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { STRING } from '../../../config/data-type.ts';
import { runError } from '../../../config/diagnostics.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { settle } from '../../../partitions/disk/commit.ts';
import { sideFolderOf } from '../../../partitions/disk/journal.ts';
import { emptyLink } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import type { Outputs } from '../../contract/stage.ts';
import type { Format } from '../../formats/format.ts';
import { plainSchema, textFormat } from '../../formats/text-format.ts';
import { BAD_RECORD_SCHEMA } from './bad-records.ts';
import type { ReadOptions } from './index.ts';

export const GLOB = /[*?[{]/;

/** The files, or else the folders, that a pattern matches from a folder: sorted, and by their whole paths. */
export async function matching(pattern: string, cwd?: string, onlyDirectories = false): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  return (await glob(pattern, { cwd, onlyDirectories, absolute: true, expandDirectories: false })).sort();
}

export async function findFiles(planner: Planner, setting: string): Promise<string[]> {
  const path = planner.path(setting);
  await settle(path);
  if (existsSync(path) || !GLOB.test(setting)) return existsSync(path) ? [path] : [];
  for (const folder of await matching(sideFolderOf(setting), planner.path('.'), true)) {
    await settle(join(dirname(folder), basename(folder).slice(1, -'.restage'.length)));
  }
  return matching(setting, planner.path('.'));
}

export function withoutRows(link = emptyLink([], {})): Outputs {
  return { '': link, reject: emptyLink(BAD_RECORD_SCHEMA) };
}

/** The stage's links, where it is to go on without reading its files. */
export function standIn(
  planner: Planner,
  options: ReadOptions,
  format: Format,
  schema: SchemaFile | undefined,
  files: string[],
): Outputs | undefined {
  const { isDryRun, firstLoad, plannedFiles } = planner.job;
  const path = planner.path(options.path);
  const planned = isDryRun ? plannedFiles.get(path) : undefined;
  const isSpecial = files.length === 1 && !statSync(files[0]).isFile() && !statSync(files[0]).isDirectory();
  const isPipe = isSpecial || (files.length > 0 && options.filter !== undefined);
  if (files.length > 0 && !planned && !(isDryRun && isPipe)) return undefined;

  const absence = runError(
    GLOB.test(options.path) ? 'no file matches this pattern' : 'there is no such file',
    {
      at: { file: path },
      hint: planner.mayBeAbsent()
        ? 'If this is the first load, so that there is none yet, run with --first-load.'
        : undefined,
    },
  );
  const isExcused = firstLoad && planner.mayBeAbsent();
  if (!isExcused && !isDryRun) throw absence;
  if (schema) {
    if (format === 'text') schema.fields.forEach(textFormat(planner, options, schema, true).of);
    return withoutRows(emptyLink(plainSchema(schema)));
  }
  if (planned && format !== 'text') return withoutRows(emptyLink(planned.schema));
  if (planned?.hasHeader)
    return withoutRows(emptyLink(planned.schema.map(({ name }) => ({ name, type: STRING, nullable: true }))));
  if (isExcused || planned || isPipe) return withoutRows();
  throw absence;
}
