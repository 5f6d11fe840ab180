// Where most rows have changed, digests drop too few to pay for themselves. A sample tells, and the rows then bypass the filter.
//
// The filter also drops an unchanged record that has a bad value, unseen. Such a record is on both sides, so the bypass
// gives the same rows if either side has none. The first side to be read is on trial: at a bad value the filter runs after all.
import type { StageRun, Step } from '../step.ts';

/** Of the keys that both sides have. */
const CHANGED_SHARE = 0.6;
const PAIRS_MIN = 16;
/** Samples of n of N rows each have about n² / N keys in common, if the files are in no order. */
export const PAIRS_WANTED = 48;

/** Some rows' digests, by their keys' hashes. */
export type DigestSample = Map<number, number>;

export interface Bypass {
  /** Unset until the samples have been taken. */
  isTaken?: boolean;
  /** Set once one side has been read whole, with no bad value. */
  isProven?: boolean;
}

export const bypassOf = (run: StageRun, diff: number): Bypass => run.shared(`bypass of ${diff}`, () => ({}));

/** The members with which a scan is on trial until one side is proven. A task's result is how many splits it read whole. */
export const trialOf = (
  state: Bypass,
  scan: Pick<Step, 'config'> & { splits(): unknown[] },
  onTrial: (config: unknown) => unknown,
): Pick<Step, 'config' | 'refilter' | 'finish'> => ({
  config: (input) => (state.isTaken && !state.isProven ? onTrial(scan.config(input)) : scan.config(input)),
  refilter: () => void (state.isTaken = false),
  finish(results) {
    const read = (results as number[]).reduce((sum, splits) => sum + splits, 0);
    state.isProven ||= state.isTaken && read === scan.splits().length;
  },
});

export function mostlyDiffer([before, after]: DigestSample[]): boolean {
  let [pairs, changed] = [0, 0];
  after.forEach((digest, key) => {
    if (!before.has(key)) return;
    pairs++;
    if (before.get(key) !== digest) changed++;
  });
  return pairs >= PAIRS_MIN && changed > CHANGED_SHARE * pairs;
}
