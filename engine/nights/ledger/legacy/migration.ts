// Makes nights of the runs in format 1 of the history.
import { DAY_MS } from '../../../../config/clock.ts';
import { hasSucceeded, type RunRecord, sumOfChanges } from '../../history/records.ts';
import { asDate, clockDate, slotOf } from '../dates.ts';
import { hashOf, type Ledger } from '../ledger.ts';
import type { NightRecord } from '../records.ts';
import { legacyId } from './nights.ts';

/** The date that a run was for: that of its scheduled time, or the latest among its parameters that had begun. */
function dateOfRun(run: RunRecord, root: RunRecord, zone?: string): string | undefined {
  const own = Object.values(run.params)
    .flatMap((value) => asDate(value) ?? [])
    .filter((date) => date <= clockDate({ atMs: run.startMs + DAY_MS, zone: run.zone ?? zone }))
    .sort();
  const date = (root.isScheduled || own.length > 0) && clockDate({ atMs: run.atMs, zone: run.zone ?? zone });
  return date && (root.isScheduled || own.includes(date)) ? date : own.at(-1);
}

/** Must be called in a transaction. */
export function migrate(ledger: Ledger): void {
  const { store, project } = ledger.history;
  ledger.note('upgraded', '', true, true);
  const roots = new Map<number, RunRecord>();
  const nights = new Map<string, NightRecord>();
  const nightOf = new Map<number, NightRecord>();
  for (const [, run] of [...store.list<RunRecord>(['run'])]) {
    const { batch, job: name, invocation, status, atMs, params, given, startMs } = run;
    const root = roots.get(run.parent!) ?? run;
    const host = nightOf.get(root.batch);
    const date = dateOfRun(run, root, project.zone) ?? host?.slot;
    if (run.kind === 'sequence') roots.set(batch, root);
    if (invocation?.startsWith('@') || ['reset', 'valid', 'invalid'].includes(status)) continue;
    if (run.kind === 'job' && date && hasSucceeded(status))
      store.put(['legacy', 'done', name, date, batch], { params, atMs, startMs });
    if (run.kind === 'job' && !hasSucceeded(status)) store.put(['legacy', 'unfinished', name], true);
    if (host && !host.jobs.includes(name)) host.jobs.push(name);
    if (host) host.changes = sumOfChanges([host.changes, ...Object.values(run.stages ?? {})]);
    if (run.parent) continue;
    const key = hashOf(name, invocation, params, date && root.isScheduled ? atMs : date);
    const earlier = nights.get(key);
    const id =
      date || hasSucceeded(status)
        ? `${startMs.toString(36).padStart(9, '0')}-${batch}`
        : legacyId({ name, invocation, given });
    const night: NightRecord = {
      id,
      key,
      name,
      job: run.file ?? '',
      invocation,
      series: '',
      slot: date && slotOf(date),
      atMs,
      isScheduled: run.isScheduled,
      zone: run.zone,
      params,
      given,
      allowed: [],
      batch,
      status,
      runs: (earlier?.runs ?? 0) + 1,
      freshTick: 0,
      jobs: [],
      changes: sumOfChanges(Object.values(run.stages ?? {})),
      isLegacy: true,
      state: hasSucceeded(status) ? 'loaded' : (status as NightRecord['state']),
    };
    nights.set(key, night);
    nightOf.set(batch, night);
    if (!date && hasSucceeded(status)) nights.set(id, night).delete(key);
  }
  for (const night of nights.values()) ledger.putNight(night);
  for (const [key, batch] of [...store.list<number>(['slot'])]) {
    const night = nightOf.get(batch);
    if (night?.slot) ledger.setScheduled(nights.get(night.key)!, key[2] as number);
    store.remove(key);
  }
}
