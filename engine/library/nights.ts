// The ledger as an operator sees it.
import { jobError } from '../../config/diagnostics.ts';
import type { ParameterValue } from '../../config/parameters.ts';
import { findProject, type ProjectChoice } from '../../config/project.ts';
import { timetableOf } from '../jobs/cron.ts';
import { loadDefinition } from '../jobs/definition.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import type { ChangeCounts, RunRecord } from '../nights/history/records.ts';
import { clockDate, dateOfSlot } from '../nights/ledger/dates.ts';
import type { Ledger } from '../nights/ledger/ledger.ts';
import { withLedger } from '../nights/ledger/open-ledger.ts';
import type { NightRecord, NightState } from '../nights/ledger/records.ts';

export interface NightSummary {
  job: string;
  invocation?: string;
  /** The business date, as 20260301. An undated night has none. */
  date?: string;
  /** The scheduled time. */
  atMs: number;
  zone?: string;
  /** Whether its date has other nights, for other times. */
  isTimed: boolean;
  /** `missing`: its scheduled time has passed with no run. */
  state: NightState | 'missing';
  /** Why it is held or incomplete. */
  reason?: string;
  params: Record<string, ParameterValue>;
  changes?: ChangeCounts;
  allowed: NightRecord['allowed'];
  runs: number;
  /** Its latest run. */
  batch?: number;
}

function summaryOf(night: NightRecord): NightSummary {
  const { name: job, invocation, slot, atMs, zone, state, reason } = night;
  const { params, changes, allowed, runs, batch } = night;
  const date = slot && dateOfSlot(slot);
  const when = { date, atMs, zone, isTimed: slot !== date };
  return { job, invocation, ...when, state, reason, params, changes, allowed, runs, batch };
}

/** The latest of its scheduled times, since its first night, that have no night. */
function missingNights(ledger: Ledger, job: string, nights: NightSummary[], most: number): NightSummary[] {
  const { store, project } = ledger.history;
  const dated = nights.filter(({ date, invocation }) => date && invocation === undefined);
  const { file } = store.get<RunRecord>(['last', job]) ?? {};
  if (!file || dated.length === 0) return [];
  // The file may be gone, or have a mistake that its runs report.
  const definition = orUndefined(() => loadDefinition(file, project.folder, { env: project.env }));
  const timetable = definition && orUndefined(() => timetableOf(definition));
  if (!timetable) return [];
  const { zone } = definition.clock;
  const had = new Set(dated.map(({ date, atMs, isTimed }) => (isTimed ? atMs : date)));
  const firstMs = dated.reduce((first, { atMs }) => Math.min(first, atMs), Infinity);
  const missing: NightSummary[] = [];
  for (
    let atMs = timetable.before(Date.now());
    atMs > firstMs && missing.length < most;
    atMs = timetable.before(atMs)
  ) {
    const date = clockDate({ atMs, zone });
    if (!had.has(atMs) && !had.has(date))
      missing.push({
        job,
        date,
        atMs,
        zone,
        isTimed: dated[0].isTimed,
        state: 'missing',
        params: {},
        allowed: [],
        runs: 0,
      });
  }
  return missing;
}

async function nightsOf(ledger: Ledger, job: string, limit: number): Promise<NightSummary[]> {
  const records = ledger.recentNights(job, limit);
  const nights = (await Promise.all(records.map((night) => ledger.current(night)))).map(summaryOf);
  const keyOf = ({ date, atMs, zone }: NightSummary): string =>
    `${date ?? clockDate({ atMs, zone })} ${atMs}`;
  return [...nights, ...missingNights(ledger, job, nights, limit)]
    .sort((a, b) => keyOf(a).localeCompare(keyOf(b)))
    .slice(-limit);
}

/** Each job's or sequence's latest nights, the earliest first: 35, unless `limit` says otherwise. */
export function listNights(
  options: ProjectChoice & { job?: string; limit?: number } = {},
): Promise<NightSummary[]> {
  const { folder = '.', env, job, limit = 35 } = options;
  return withLedger(findProject(folder, env), 'read', async (ledger) => {
    const names = [...ledger.names()];
    const isAround = (name: string): boolean =>
      [...ledger.nightsBackward(name)].some(({ jobs }) => jobs.includes(job!));
    const chosen = job === undefined ? names : names.includes(job) ? [job] : names.filter(isAround);
    if (job !== undefined && chosen.length === 0) throw jobError(`the ledger has no night of ${job}`);
    return limit === 0 ? [] : (await Promise.all(chosen.map((name) => nightsOf(ledger, name, limit)))).flat();
  });
}
