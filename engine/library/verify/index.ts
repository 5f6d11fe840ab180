// Runs jobs in a sandbox, and holds each file that they write to the one that the old system wrote.
import { copyFileSync, existsSync, mkdirSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { asRestageError, jobError, showCount, suggest } from '../../../config/diagnostics.ts';
import { settingsIn } from '../../../config/document.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { ownEntry } from '../../../config/own-entry.ts';
import type { RunEvent } from '../../contract/events.ts';
import type { Io } from '../../io/io.ts';
import { formatOf } from '../../io/kinds.ts';
import { isObjectPath } from '../../io/s3/object-path.ts';
import type { TextWriteOptions } from '../../io/text/options.ts';
import { clockFor } from '../../jobs/cron.ts';
import { type Definition, jobNameOf } from '../../jobs/definition.ts';
import type { Stage } from '../../jobs/stage-list.ts';
import { placeOf } from '../../lineage/places.ts';
import type { Link } from '../../logical/link.ts';
import { definitionAt } from '../../nights/prepare.ts';
import type { RunOptions } from '../../nights/run-options.ts';
import { Sandbox } from '../testing/sandbox.ts';
import { lineTable } from './line-table.ts';
import { compareLines } from './lines.ts';
import { refuseOwnFile } from './own-files.ts';
import { type RecordForm, recordFormOf } from './record-form.ts';

export interface VerifyOptions extends Pick<
  RunOptions,
  'params' | 'paramFile' | 'bizdate' | 'at' | 'env' | 'folder' | 'signal'
> {
  /** The folder that has the expected files, under their own names. Unset: they are where the job would write. */
  against?: string;
  /** The expected files of single stages, by their names. */
  expect?: Record<string, string>;
  /** Whether the lines' order counts. */
  ordered?: boolean;
  /** A folder for copies of the files that differ, as JOB/STAGE. */
  keep?: string;
  onResult?(result: Verified): void;
}

export interface VerifiedOutput {
  stage: string;
  /** The expected file; or the table, the dataset or whatever else is not compared. */
  target: string;
  status: 'equal' | 'differs' | 'absent' | 'not compared';
  /** With a table of the lines that differ. */
  message: string;
}

export interface Verified {
  job: string;
  /** `equal` says that some output was compared, and that none differs. `incomplete` says that an expected file is absent. */
  status: 'equal' | 'differs' | 'incomplete' | 'failed' | 'not compared';
  outputs: VerifiedOutput[];
  warnings: string[];
  /** Why it failed. */
  message?: string;
}

interface Written {
  stage: Stage;
  path: string;
  /** Set for a text file. */
  form?: RecordForm;
}

function isTextFile({ options }: Stage): boolean {
  const { path, format, tablePartition } = options as Partial<TextWriteOptions> & { format?: string };
  return path !== undefined && !tablePartition && formatOf(path, format).name === 'text';
}

function expectedFile(
  stage: Stage,
  { expect = {}, against, folder = '.' }: VerifyOptions,
): string | undefined {
  const [own, { name }] = [ownEntry(expect, stage.name), placeOf(stage)];
  if (own !== undefined) return resolve(folder, own);
  if (name.startsWith('/dev/')) return undefined;
  if (against !== undefined) return resolve(folder, against, basename(name));
  return isObjectPath(name) ? undefined : name;
}

async function verifyOutput(
  { stage, path, form }: Written,
  options: VerifyOptions,
  hide: (text: string) => string,
): Promise<Omit<VerifiedOutput, 'stage'>> {
  const [expected, place] = [form && expectedFile(stage, options), placeOf(stage)];
  if (!form || expected === undefined) {
    if (ownEntry(options.expect ?? {}, stage.name) !== undefined)
      throw jobError(`a file is expected of ${stage.name}, which writes no single text file`);
    const target = place.kind === 'file' ? place.name : place.written;
    return { target, status: 'not compared', message: 'only text files on this machine are compared' };
  }
  const told = (status: VerifiedOutput['status'], message: string) => ({ target: expected, status, message });
  if (!statSync(expected, { throwIfNoEntry: false })?.isFile())
    return told('absent', 'there is no such file');
  await refuseOwnFile(stage.level.definition.project, expected);
  const { lines, parting, unmatched } = await compareLines([expected, path], form, options.signal);
  const [missing, surplus] = unmatched.map(({ count }) => count);
  if (parting === undefined) return told('equal', showCount(lines[0], 'line'));
  if (missing + surplus === 0 && parting === 1 && stage.options.header)
    return told('differs', 'it does not start with the header');
  if (missing + surplus === 0)
    return told(
      options.ordered ? 'differs' : 'equal',
      `${showCount(lines[0], 'line')}, in another order from line ${parting} on`,
    );
  const report = [
    `${showCount(missing)} of ${showCount(lines[0], 'expected line')} did not come, and ${showCount(surplus)} of ${showCount(lines[1])} that came were not expected`,
    lineTable(unmatched, form, hide),
    ...(stage.options.mode === 'append'
      ? ['The job appends, so the expected file must have the lines of one run only.']
      : []),
  ];
  return told('differs', report.join('\n'));
}

/** The old system had no files like those of the setting `rejects`, whose writes are not among a job's stages. */
function isOwnRejects({ stage }: Written, options: VerifyOptions): boolean {
  const { name, level, options: own } = stage;
  const { stages } = settingsIn(level.definition.document.value);
  const isOfSetting =
    level.path.length === 0 && !ownEntry(settingsIn(stages), name.slice(level.prefix.length));
  return isOfSetting && String(own.from).endsWith('.reject') && !ownEntry(options.expect ?? {}, name);
}

/** What a run would do, and might change the outputs by. */
function leftOut({ before, after, sql }: Definition['settings']): string[] {
  const parts = {
    'before command': before,
    'SQL before': sql?.before,
    'SQL after': sql?.after,
    'after command': after,
  };
  return Object.entries(parts).flatMap(([name, own]) => (own ? `its ${name} was not run` : []));
}

/** A misspelt name would leave a default in force, and so another day's files to be compared. */
function refuseStrayParameters(files: string[], names: string[], run: RunOptions): void {
  const definitions = files.map((file) => orUndefined(() => definitionAt(file, run)));
  if (definitions.includes(undefined)) return;
  const known = definitions.flatMap((own) => own!.parameters.map(({ name }) => name));
  const stray = names.find((name) => !known.includes(name) && !known.includes(`$${name}`));
  if (stray !== undefined)
    throw jobError(`none of the jobs has a parameter ${stray}`, { hint: suggest(stray, known) });
}

async function verifyJob(
  file: string,
  sandbox: Sandbox,
  options: VerifyOptions,
  run: RunOptions,
  result: Verified,
): Promise<void> {
  const loaded = definitionAt(file, run);
  const definition = { ...loaded, clock: clockFor(loaded, run) };
  const written = new Map<string, Written>();
  const hide = (text: string): string => sandbox.secrets.hide(text);
  const onWrite = (io: Io, stage: Stage, rows: Link, path: string): void => {
    const form = isTextFile(stage) ? recordFormOf(io, stage.options as TextWriteOptions, rows) : undefined;
    written.set(stage.name, { stage, path, form });
  };
  const onEvent = (event: RunEvent): void => {
    if (event.type === 'end') result.warnings.push(...event.report.warnings);
  };
  const trial = { definition, options: { ...run, onEvent }, given: {}, links: [], position: () => undefined };
  await sandbox.prepare({ ...trial, isReal: true, onWrite }, availableParallelism())();
  result.warnings.push(...leftOut(loaded.settings));
  for (const own of written.values()) {
    const stage = own.stage.name;
    const output = isOwnRejects(own, options) ? undefined : await verifyOutput(own, options, hide);
    if (output) result.outputs.push({ ...output, stage, target: hide(output.target) });
    if (options.keep === undefined || !own.form || output?.status === 'equal' || !existsSync(own.path))
      continue;
    const copy = join(resolve(options.folder ?? '.', options.keep), result.job, stage);
    mkdirSync(dirname(copy), { recursive: true });
    copyFileSync(own.path, copy);
  }
  const has = (status: VerifiedOutput['status']): boolean =>
    result.outputs.some((own) => own.status === status);
  result.status = has('differs')
    ? 'differs'
    : has('absent')
      ? 'incomplete'
      : has('equal')
        ? 'equal'
        : 'not compared';
}

/** The jobs run in turn, and each reads the files that the earlier ones wrote. One that fails is a result, and no error. */
export async function verify(files: string[], options: VerifyOptions = {}): Promise<Verified[]> {
  const { params = {}, paramFile, bizdate, at, env, folder, signal } = options;
  // Of several jobs, each takes the parameters that it has.
  const offered = Object.entries(params).map(([name, value]): [string, string] => [name, String(value)]);
  const run = {
    ...(files.length > 1 ? { offered } : { params }),
    paramFile,
    bizdate,
    at,
    env,
    folder,
    signal,
    firstLoad: true,
  };
  if (files.length > 1) refuseStrayParameters(files, Object.keys(params), run);
  const [sandbox, results] = [
    new Sandbox(() => Promise.reject(jobError('no rows are given'))),
    [] as Verified[],
  ];
  try {
    for (const file of files) {
      const result: Verified = { job: jobNameOf(file), status: 'failed', outputs: [], warnings: [] };
      await verifyJob(file, sandbox, options, run, result).catch((thrown: unknown) => {
        const { kind, message } = asRestageError(thrown);
        if (kind === 'stopped') throw thrown;
        result.message = message;
      });
      results.push(result);
      options.onResult?.(result);
    }
  } finally {
    sandbox.remove();
  }
  const stages = results.flatMap(({ outputs }) => outputs).map(({ stage }) => stage);
  const stray = Object.keys(options.expect ?? {}).find((name) => !stages.includes(name));
  if (stray !== undefined && results.every(({ status }) => status !== 'failed'))
    throw jobError(`a file is expected of ${stray}, and no write has that name`);
  return results;
}
