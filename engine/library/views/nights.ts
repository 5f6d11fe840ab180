// What the console needs of the ledger.
import { DAY_MS, parseMoment } from '../../../config/clock.ts';
import type { History } from '../../nights/history/history.ts';
import { isUnfinished, type RunRecord, type RunStatus } from '../../nights/history/records.ts';
import { dateOfSlot } from '../../nights/ledger/dates.ts';
import type { Ledger } from '../../nights/ledger/ledger.ts';
import { openLedger } from '../../nights/ledger/open-ledger.ts';
import { canResume, type NightRecord } from '../../nights/ledger/records.ts';

function statusOf({ state, status }: NightRecord): RunStatus {
  if (state === 'loaded') return status === 'warning' || status === 'running' ? status : 'ok';
  return state === 'held' || state === 'incomplete' || state === 'stale' ? 'warning' : state;
}

function* recordsSince(ledger: Ledger, name: string, date: string): Generator<NightRecord> {
  yield* ledger.nightsFrom(name, date.replaceAll('-', ''));
  for (const night of ledger.nightsBackward(name, '')) {
    if (night.atMs < Date.parse(date) - DAY_MS) return;
    yield night;
  }
}

/** Each job's nights from a date on, and then its undated ones, the latest first. Dates are spelt 2026-03-01. */
export async function* nightsSince(history: History, date: string) {
  const ledger = await openLedger(history);
  for (const name of ledger.names())
    for (const night of recordsSince(ledger, name, date))
      yield {
        ...night,
        date: night.slot && parseMoment(dateOfSlot(night.slot)).toISODate()!,
        status: statusOf(await ledger.current(night)),
      };
}

/** The job or sequence whose night a run was for, and whether that night can be resumed. */
export async function nightOfRun(
  history: History,
  run: RunRecord,
): Promise<{ name: string; canResume: boolean } | undefined> {
  const ledger = await openLedger(history);
  const stored = run.night
    ? ledger.night(...run.night)
    : isUnfinished(run.status)
      ? [...ledger.nightsBackward(run.job)].find(({ batch }) => batch === run.batch)
      : undefined;
  return stored && { name: stored.name, canResume: canResume(await ledger.current(stored)) };
}
