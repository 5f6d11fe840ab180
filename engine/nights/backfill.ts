// Loads the nights of some business dates in order, and then those that this has made stale.
import { parseMoment, showMoment } from '../../config/clock.ts';
import { asRestageError, jobError, withNote } from '../../config/diagnostics.ts';
import { Secrets } from '../../config/secrets.ts';
import type { RunReport } from '../contract/events.ts';
import { clockFor, slotsOf } from '../jobs/cron.ts';
import type { Definition } from '../jobs/definition.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import { definitionToRun, launch } from './launch.ts';
import { clockDate, dateOfSlot, hasDate, runsOften, slotOf, todayIn } from './ledger/dates.ts';
import type { Ledger, Series } from './ledger/ledger.ts';
import { locate } from './ledger/locate.ts';
import { withLedger } from './ledger/open-ledger.ts';
import { withMetrics } from './metrics/publishing.ts';
import { definitionAt, prepare } from './prepare.ts';
import { asStarted } from './recovery.ts';
import type { RunOptions } from './run-options.ts';

export interface BackfillOptions extends Omit<RunOptions, 'at' | 'bizdate' | 'restart'> {
  /** The first and the last business date, as 20260301. */
  from: string;
  to: string;
}

function timesBetween(definition: Definition, from: string, to: string): number[] {
  const { zone } = definition.clock;
  const [first, last] = [from, to].map((date) => parseMoment(date, zone).startOf('day'));
  if (first > last) throw jobError('the first business date is after the last');
  if (last.toFormat('yyyyMMdd') > todayIn(zone)) throw jobError(`the business date ${to} has not begun`);
  const times: number[][] = [];
  for (let day = first; day <= last; day = day.plus({ days: 1 }).startOf('day'))
    times.push(slotsOf(definition, day.toISODate()!));
  return times.flat();
}

function seriesOf(file: string, options: RunOptions): Series {
  const secrets = new Secrets();
  return locate(prepare(definitionAt(file, options), options, secrets), options, secrets).commands[0];
}

/** The options of each run. Which nights are stale is asked anew after each. */
function* runsOf(ledger: Ledger, file: string, times: number[], options: RunOptions): Generator<RunOptions> {
  if (times.length === 0) return;
  const definition = definitionAt(file, options);
  const dateOf = (atMs: number): string => clockDate({ ...definition.clock, atMs });
  // A job with a mistake has no series, and its run reports the mistake.
  const series = orUndefined(() => seriesOf(file, { ...options, at: new Date(times[0]) }));
  /** A stale night is loaded again as it was started, where the ledger knows that. */
  const replayOf = ([slot, atMs]: [string, number]): RunOptions => {
    const undated = Object.entries(options.params ?? {}).filter(([, value]) => !hasDate(value, slot));
    const own = { ...options, params: Object.fromEntries(undated) };
    const night = ledger.latestIn(series!, slot);
    if (night) return asStarted(night, own);
    return { ...own, at: new Date(atMs || clockFor(definition, { bizdate: dateOfSlot(slot) }).atMs) };
  };
  const replayed = new Set<string>();
  const nextStale = () =>
    series && ledger.staleSlots(series).find(([slot]) => slot >= dateOf(times[0]) && !replayed.has(slot));
  for (let index = 0; ;) {
    const [stale, atMs] = [nextStale(), times.at(index)];
    const own = atMs === undefined ? [] : [dateOf(atMs), slotOf(dateOf(atMs), atMs)];
    if (stale && (atMs === undefined || stale[0] <= own[1])) {
      replayed.add(stale[0]);
      if (own.includes(stale[0])) index++;
      yield replayOf(stale);
    } else if (atMs === undefined) return;
    else {
      index++;
      for (const slot of own) replayed.add(slot);
      yield { ...options, at: new Date(atMs) };
    }
  }
}

/** It stops at a failure. The same call again passes over the nights that are loaded, and gives no reports for them. */
export async function backfill(file: string, { from, to, ...given }: BackfillOptions): Promise<RunReport[]> {
  const options = { ...given, isBackfill: true };
  const definition = await definitionToRun(file, options);
  const { name: job, project, clock } = definition;
  const all = timesBetween(definition, from, to);
  // Of several times in a day, each stands for the hours before it.
  const times = all.filter(
    (atMs) => atMs <= Date.now() || !runsOften(definition, clockDate({ ...clock, atMs })),
  );
  if (times.length < all.length) {
    const message = `nothing is run for ${showMoment(all[times.length], clock.zone)} or later, which is still to come`;
    options.onEvent?.({ type: 'warning', job, message });
  }
  const reports: RunReport[] = [];
  let { firstLoad } = options;
  await withMetrics([definition], options, (watch) =>
    withLedger(project, 'write', async (ledger) => {
      for (const run of runsOf(ledger, file, times, options)) {
        const precedesOthers = (run.at as Date).getTime() < times.at(-1)!;
        const backfillTo = clockDate({ ...clock, atMs: times.at(-1)! });
        const own = { ...run, firstLoad, precedesOthers, backfillTo };
        firstLoad = false;
        const when = showMoment((run.at as Date).getTime(), clock.zone);
        options.onEvent?.({ type: 'note', job, message: `running for ${when}` });
        const note = `That was the run for ${when}. The same backfill again goes on from there.`;
        const report = await launch(definitionAt(file, own), watch(definition, own)).catch(
          (error: unknown) => {
            throw withNote(asRestageError(error), note);
          },
        );
        if (!report.alreadyLoaded) reports.push(report);
      }
    }),
  );
  return reports;
}
