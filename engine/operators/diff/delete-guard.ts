import { runError, showCount } from '../../../config/diagnostics.ts';
import { type Night, refusal } from '../../contract/night.ts';
import { type DiffRules, KEYLESS } from '../../logical/rules.ts';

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
  return runError(KEYLESS.message, { origins: [origin], hint: KEYLESS.hint });
}

/** Fails the run where so many keys are gone that the extract is more likely broken. `whole` counts each side's rows before any filter. */
export function guardDeletes(
  night: Night | undefined,
  { deletes, maxDeletes, file }: DiffRules,
  tallies: Tally[],
  whole?: number[],
): void {
  const sum = (name: Exclude<keyof Tally, 'unexplained'>): number =>
    tallies.reduce((total, tally) => total + tally[name], 0);
  const gone = sum('gone');
  if (gone === 0) return;
  const unexplained = tallies.find((tally) => tally.unexplained !== undefined)?.unexplained;
  if (deletes && unexplained !== undefined) throw keylessError(unexplained);

  const keys = sum('beforeKeys') + (whole ? whole[0] - sum('beforeRows') : 0);
  const isEmpty = (whole?.[1] ?? sum('afterRows')) === 0;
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
