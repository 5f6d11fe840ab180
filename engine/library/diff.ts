// The compare with no job file.
import { statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { amended, asRestageError, jobError } from '../../config/diagnostics.ts';
import { realPathOf } from '../../partitions/disk/commit.ts';
import { identityOf, isStandardStream } from '../../partitions/disk/files.ts';
import { formatOf } from '../io/kinds.ts';
import { Session, type SessionOptions } from '../nights/session.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import type { StageDefinition } from '../stages/stage.ts';
import { builtInJob } from './built-in-job.ts';
import { COMPARE_SETTINGS, FILE_SETTINGS, READ_SETTINGS } from './diff-settings.ts';
import type { Job, Stage } from './run.ts';
import { type ReviewPage, reviewStage } from './stages/review.ts';

export type DiffOptions = SessionOptions &
  Pick<Stage & { type: 'read' }, (typeof FILE_SETTINGS | typeof READ_SETTINGS)[number] | 'schema'> &
  Pick<Stage & { type: 'compare' }, (typeof COMPARE_SETTINGS)[number]> & {
    /** The text to write for a cell that did not change. */
    unchanged?: string;
    /** Where the changes go, as comma-separated text with a header: a path or a stream. Unset, they are only counted. */
    out?: string | NodeJS.WritableStream;
    /** @internal */
    page?: ReviewPage;
  };

export interface DiffResult {
  inserts: number;
  updates: number;
  deletes: number;
  unchanged: number;
  seconds: number;
  bytesRead: number;
}

function diffStages(before: string, after: string, options: DiffOptions): Job['stages'] {
  const pick = (names: readonly (keyof DiffOptions)[]): object =>
    Object.fromEntries(names.map((name) => [name, options[name]]));
  const reading = (path: string): Stage => ({
    type: 'read',
    path,
    schema: options.schema,
    ...pick(FILE_SETTINGS),
    ...(formatOf(path, options.format).name === 'text' && pick(READ_SETTINGS)),
  });
  const { out = '/dev/null', unchanged, nulls, key } = options;
  const path = typeof out === 'string' ? out : '/dev/stdout';
  const type = (options.page ? 'review' : 'compare') as 'compare';
  return {
    OLD: reading(before),
    NEW: reading(after),
    COMPARE: { type, before: 'OLD', after: 'NEW', key, ...pick(COMPARE_SETTINGS) },
    OUT: {
      type: 'write',
      from: 'COMPARE',
      path,
      ...(formatOf(path).name === 'text' && { header: true, unchanged, nulls }),
    },
  };
}

/** A mistyped command must not overwrite one of its own inputs. */
function refuseOverwriting({ files, targets }: JobPlan, { schema }: DiffOptions): void {
  const inputs = files.filter(({ role }) => role === 'input').map(({ path }) => path);
  if (typeof schema === 'string') inputs.push(resolve(schema));
  const read = new Set(
    inputs.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile()).map(identityOf),
  );
  const target = targets.find(({ path }) => read.has(identityOf(path)));
  if (target)
    throw jobError('the diff reads this file, so it cannot write it', { at: { file: target.path } });
}

function pageStages({ page, out }: DiffOptions): StageDefinition[] {
  if (!page) return [];
  const path = resolve(page.path);
  if (statSync(path, { throwIfNoEntry: false })?.isFile() === false || isStandardStream(path))
    throw jobError('the page must go to an ordinary file', { at: { file: path } });
  if (typeof out === 'string' && realPathOf(resolve(out)) === realPathOf(path))
    throw jobError('the page and the changes cannot go to one file', { at: { file: path } });
  return [reviewStage({ ...page, path })];
}

/** Compares two files or datasets by key. It rejects with a RestageError. */
export async function diff(before: string, after: string, options: DiffOptions): Promise<DiffResult> {
  try {
    const definition = builtInJob('diff', diffStages(before, after, options));
    const settings = { ...options, stdout: typeof options.out === 'object' ? options.out : options.stdout };
    // Outside a project, a diff leaves nothing in the current folder.
    const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'restage');
    const session = definition.project.file
      ? Session.inProject(definition, { ...settings, stageTypes: pageStages(options) })
      : new Session({ ...settings, stageTypes: pageStages(options) }, [cache, tmpdir()]);
    const { links, stages, seconds, bytesRead } = await session.runOnly(definition, {
      planned: (plan) => refuseOverwriting(plan, options),
    });
    const { inserts, updates, deletes, duplicates = 0 } = stages.COMPARE;
    const unchanged = links.NEW - duplicates - inserts - updates;
    return { inserts, updates, deletes, unchanged, seconds, bytesRead };
  } catch (error) {
    const isAboutJobs = (line: string): boolean => /\.reject\b|Nothing was written|deletes: false/.test(line);
    throw amended(asRestageError(error), ({ hint }) => ({
      stage: undefined,
      hint: hint
        ?.split('\n  ')
        .filter((line) => !isAboutJobs(line))
        .join('\n  '),
    }));
  }
}
