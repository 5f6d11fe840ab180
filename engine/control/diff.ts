// The compare with no job file.
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { amended, asRestageError } from '../../config/diagnostics.ts';
import { formatOf } from '../formats/format.ts';
import { loadDefinition } from '../plan/definition.ts';
import type { Job, Stage } from './run.ts';
import { Session, type SessionOptions } from './session.ts';

const READ_SETTINGS = [
  'header',
  'delimiter',
  'finalDelimiter',
  'quote',
  'encoding',
  'nulls',
  'skipHead',
  'skipFoot',
  'dateFormat',
  'timeFormat',
  'timestampFormat',
  'decimalSeparator',
] as const;
const COMPARE_SETTINGS = ['key', 'ignore', 'keep', 'maxDeletes', 'duplicates', 'drift'] as const;

/** The settings of `read` and `compare` that a diff takes. */
export const DIFF_SETTINGS: readonly string[] = [...READ_SETTINGS, ...COMPARE_SETTINGS];

export type DiffOptions = SessionOptions &
  Pick<Stage & { type: 'read' }, (typeof READ_SETTINGS)[number] | 'schema'> &
  Pick<Stage & { type: 'compare' }, (typeof COMPARE_SETTINGS)[number]> & {
    /** The text to write for a cell that did not change. */
    unchanged?: string;
    /** Where the changes go, as comma-separated text with a header: a path or a stream. Unset, they are only counted. */
    out?: string | NodeJS.WritableStream;
  };

export interface DiffResult {
  inserts: number;
  updates: number;
  deletes: number;
  unchanged: number;
  seconds: number;
  bytesRead: number;
}

function diffJob(before: string, after: string, options: DiffOptions): Job {
  const pick = (names: readonly (keyof DiffOptions)[]): object =>
    Object.fromEntries(names.map((name) => [name, options[name]]));
  const reading = (path: string): Stage => ({
    type: 'read',
    path,
    schema: options.schema,
    ...(formatOf(path) === 'text' && pick(READ_SETTINGS)),
  });
  const { out = '/dev/null', unchanged, nulls, key } = options;
  const path = typeof out === 'string' ? out : '/dev/stdout';
  return {
    stages: {
      OLD: reading(before),
      NEW: reading(after),
      COMPARE: { type: 'compare', before: 'OLD', after: 'NEW', key, ...pick(COMPARE_SETTINGS) },
      OUT: {
        type: 'write',
        from: 'COMPARE',
        path,
        ...(formatOf(path) === 'text' && { header: true, unchanged, nulls }),
      },
    },
  };
}

/** Compares two files or datasets by key. It rejects with a RestageError. */
export async function diff(before: string, after: string, options: DiffOptions): Promise<DiffResult> {
  try {
    const definition = { ...loadDefinition(diffJob(before, after, options)), name: 'diff', isLiteral: true };
    const settings = { ...options, stdout: typeof options.out === 'object' ? options.out : options.stdout };
    // Outside a project, a diff leaves nothing in the current folder.
    const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'restage');
    const session = definition.project.file
      ? Session.inProject(definition, settings)
      : new Session(settings, [cache, tmpdir()]);
    const { links, stages, seconds, bytesRead } = await session.serve(() =>
      session.run(definition, new Map()),
    );
    const { inserts, updates, deletes } = stages.COMPARE;
    return { inserts, updates, deletes, unchanged: links.NEW - inserts - updates, seconds, bytesRead };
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
