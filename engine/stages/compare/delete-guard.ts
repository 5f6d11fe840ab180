import { runError, showCount } from '../../../config/diagnostics.ts';
import { type Night, refusal } from '../../contract/night.ts';
import type { CompareOptions } from './index.ts';

/** Of the keys: for a job, and for a diff, which loads nothing. */
const [JOB_SHARE, DIFF_SHARE] = [0.1, 0.5];
const USUAL_COUNT = 100;

/** What one task of the exact compare saw. */
export interface Tally {
  beforeRows: number;
  beforeKeys: number;
  afterRows: number;
  gone: number;
  /** The origin of a broken record whose key, as far as it could be read, is no missing row's. */
  unexplained?: number;
}

export function keylessError(origin: number): Error {
  return runError(
    'this row was rejected and its key is not known, so a row that is still there could be taken for deleted',
    {
      origins: [origin],
      hint: 'Fix the row, or set deletes: false',
    },
  );
}

/** Fails the run where so many keys are gone that the extract is more likely broken. `whole` counts the rows before any filter. */
export function guardDeletes(
  night: Night | undefined,
  options: CompareOptions,
  file: string | undefined,
  tallies: Tally[],
  whole?: { before: number; after: number },
): void {
  const sum = (name: Exclude<keyof Tally, 'unexplained'>): number =>
    tallies.reduce((total, tally) => total + tally[name], 0);
  const gone = sum('gone');
  if (gone === 0) return;
  const unexplained = tallies.find((tally) => tally.unexplained !== undefined)?.unexplained;
  if (options.deletes && unexplained !== undefined) throw keylessError(unexplained);

  const keys = sum('beforeKeys') + (whole ? whole.before - sum('beforeRows') : 0);
  const isEmpty = (whole?.after ?? sum('afterRows')) === 0;
  const { maxDeletes } = options;
  const usual = isEmpty ? 0 : Math.max(USUAL_COUNT, (night ? JOB_SHARE : DIFF_SHARE) * keys);
  const most =
    maxDeletes === undefined
      ? usual
      : maxDeletes.endsWith('%')
        ? (parseFloat(maxDeletes) * keys) / 100
        : Number(maxDeletes);
  if (gone <= most || night?.allows('deletes') || (isEmpty && night?.allows('empty'))) return;
  const loss = isEmpty
    ? `it has no rows, so all ${showCount(keys, 'key')} would be deleted`
    : `${showCount(gone)} of ${showCount(keys, 'key')} are gone`;
  throw refusal(
    `${loss}${maxDeletes === undefined ? ', which is nearly always a broken extract' : `, and at most ${maxDeletes} may be`}`,
    {
      at: file ? { file } : undefined,
      hint: `If they really are gone, ${night ? 'run with --allow deletes. If that is usual, ' : ''}set maxDeletes: 100% or a count.`,
    },
  );
}
