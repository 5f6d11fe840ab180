// Finds a read's files, and decides what stands in for those that are not there.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { STRING } from '../../../config/data-type.ts';
import { jobError, runError, showPath } from '../../../config/diagnostics.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { settle } from '../../../partitions/disk/commit.ts';
import { sideFolderOf } from '../../../partitions/disk/journal.ts';
import { emptyLink, type Outputs } from '../../logical/link.ts';
import type { Io } from '../io.ts';
import type { FileFormat, Found } from '../kind.ts';
import { isObjectPath } from '../s3/object-path.ts';
import { absenceHint, requireFirstLoad } from '../state/delivery.ts';
import { BAD_RECORD_SCHEMA } from './bad-records.ts';
import type { FileReadOptions, PartitionChoice } from './options.ts';
import { isChosen, isDataFile, type Partition, partitionOf } from './partition-folders.ts';
import { plainSchema } from './text-format.ts';

export const GLOB = /[*?[{]/;

/** Slashes before a group such as {,/a}, as where a parameter ends in one. The library drops only those that are doubled outright. */
const SPARE_SLASHES = /(?<=[^/])\/+(?=\{,\/)/g;

/** The files, or else the folders, that a pattern matches from a folder: sorted, and by their whole paths. */
export async function matching(pattern: string, cwd?: string, onlyDirectories = false): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  const plain = pattern.replace(SPARE_SLASHES, '');
  return (await glob(plain, { cwd, onlyDirectories, absolute: true, expandDirectories: false })).sort();
}

/** Those of a table's files that are in the chosen partitions. `pathOf` gives each one's from the table's folder. */
export function inPartitions<File>(
  io: Io,
  files: File[],
  pathOf: (file: File) => string,
  choice: PartitionChoice = {},
): (File & { partition: Partition })[] {
  return io.at(['tablePartition'], () =>
    files
      .filter((file) => isDataFile(pathOf(file)))
      .map((file) => ({ ...file, partition: partitionOf(pathOf(file)) }))
      .filter(({ partition }) => isChosen(partition, choice)),
  );
}

async function settledMatches(pattern: string, cwd: string): Promise<string[]> {
  for (const folder of await matching(sideFolderOf(pattern), cwd, true)) {
    await settle(join(dirname(folder), basename(folder).slice(1, -'.restage'.length)));
  }
  return matching(pattern, cwd);
}

export async function findFiles(io: Io, setting: string, choice?: PartitionChoice): Promise<Found[]> {
  const path = io.path(setting);
  const named = (paths: string[]): Found[] => paths.map((own) => ({ path: own, name: own }));
  await settle(path);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) {
    const files = inPartitions(
      io,
      named(await settledMatches('**/*', path)),
      ({ name }) => relative(path, name),
      choice,
    );
    // The folder's own identity says nothing of the files deep in it.
    for (const file of files) io.path(file.path);
    return files;
  }
  if (choice && (stats || GLOB.test(setting))) throw notATable(io);
  if (stats || !GLOB.test(setting)) return named(stats ? [path] : []);
  return named(await settledMatches(setting, io.path('.')));
}

export function notATable(io: Io): Error {
  return jobError("with tablePartition, the path must be the table's folder", {
    at: io.position(['path']),
  });
}

export function withoutRows(link = emptyLink([], {})): Outputs {
  return { '': link, reject: emptyLink(BAD_RECORD_SCHEMA) };
}

/** For a job that is only being checked, and a source whose columns cannot be asked for. */
export function declaredOnly(schema?: SchemaFile): Outputs {
  return withoutRows(schema ? emptyLink(plainSchema(schema)) : emptyLink([], { isUnchecked: true }));
}

/** For an empty file with no schema. A stage that needs its columns fails with this message. */
export function withoutColumns(file: string, message: string): Outputs {
  const refusal = runError(message, { at: { file }, hint: 'If that is in order, give a schema.' });
  return withoutRows({ ...emptyLink([], { refusal }), file });
}

/** The stage's links, where it is to go on without reading its files. */
export function standIn(
  io: Io,
  options: FileReadOptions & { filter?: unknown },
  format: FileFormat,
  schema: SchemaFile | undefined,
  files: Found[],
): Outputs | undefined {
  const { isDryRun, isEarlyCheck, firstLoad, plannedFiles } = io.job;
  const path = isObjectPath(options.path) ? options.path : io.path(options.path);
  const isTable = options.tablePartition !== undefined || files[0]?.partition !== undefined;
  const planned = isDryRun ? plannedFiles.get(path) : undefined;
  const isComing =
    isDryRun &&
    files.length === 0 &&
    [...plannedFiles.keys()].some((file) => file.startsWith(path.split(GLOB)[0]) && file.includes('='));
  const isSpecial = files.length === 1 && !statSync(files[0].path).isFile();
  const isPipe = isSpecial || (files.length > 0 && options.filter !== undefined);
  if (files.length > 0 && !planned && !(isDryRun && isPipe)) return undefined;

  const absence = runError(
    isTable || existsSync(path)
      ? `there is no file in ${options.tablePartition ? 'the chosen partitions' : 'this folder'}`
      : GLOB.test(options.path)
        ? 'no file matches this pattern'
        : 'there is no such file',
    {
      at: { file: path },
      hint: absenceHint(io, path),
    },
  );
  const isExcused = options.optional || (firstLoad && io.mayBeAbsent());
  if (!isExcused && (!isDryRun || (io.job.isTrial && files.length === 0))) throw absence;
  if (!options.optional) requireFirstLoad(io, 'file', path);
  if (isComing) return declaredOnly();
  if (schema) {
    format.check?.(io, schema, options);
    return declaredOnly(schema);
  }
  if (planned && !format.isUntyped) return withoutRows(emptyLink(planned.schema));
  if (planned?.hasHeader)
    return withoutRows(emptyLink(planned.schema.map(({ name }) => ({ name, type: STRING, nullable: true }))));
  if (isEarlyCheck) return declaredOnly();
  if (isExcused) return withoutRows();
  if (planned || isPipe) return declaredOnly();
  io.warn(
    `${showPath(path)}: ${absence.diagnostics[0].message}, and no schema, so the stages that read it are not checked`,
    io.position(['path']),
  );
  return declaredOnly();
}
