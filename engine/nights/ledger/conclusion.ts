// What a run's success does to its night: which baselines advance, and whether the night is over.
import { basename } from 'node:path';
import { showPath } from '../../../config/diagnostics.ts';
import { WATERMARKS } from '../../contract/night.ts';
import { sumOfChanges } from '../history/records.ts';
import { skippedConsumers } from './consumers.ts';
import { dateOfSlot } from './dates.ts';
import { LEGACY_TICK, legacyRecordsOf } from './legacy/nights.ts';
import type { Conclusion, NightRun } from './night-run.ts';
import { commandFor } from './order.ts';
import type { NightRecord, WorkRecord } from './records.ts';

/** For each change log that is not to advance, why not; and the steps to do again in another run of this night. */
function obstacles(night: NightRun, works: WorkRecord[]): { reasons: Map<string, string>; gates: string[] } {
  const { options, ledger, sequenceOf, forgiven } = night;
  const { member } = night.start;
  const isOpen = ({ name, isOrdered }: WorkRecord['logs'][number], tick: number): boolean =>
    isOrdered && ledger.recall('loaded', name) !== tick;
  const logs = works.flatMap((work) =>
    work.logs.filter((log) => isOpen(log, work.tick)).map(({ name }) => name),
  );
  const carried = new Set(works.flatMap(({ carriers }) => carriers.map(([, log]) => log)));
  const held = skippedConsumers(night, works);
  const reasonFor = (log: string): string | undefined => {
    const sequence = sequenceOf.get(log);
    const omission = held.get(log);
    const broken = works.find(
      ({ state, logs: own }) => state === 'committing' && own.some(({ name }) => name === log),
    );
    if (forgiven ?? broken) return `${forgiven ?? broken!.report.job} failed`;
    if (options.startAt ?? options.endAt) return 'only some of the steps ran';
    if (options.call?.skipsWrite && carried.has(log)) return 'the call took the place of a write';
    if (sequence && (sequence.isSure || carried.has(log)))
      return `this job is a step of ${showPath(sequence.file)}`;
    if (member && !options.byScheduler) return `this job is a step of ${member.name}`;
    return (
      omission &&
      `${omission.step.name} ${omission.hasFailed ? 'failed' : 'did not run'}, and may be the step that loads its changes`
    );
  };
  return {
    reasons: new Map(
      logs.flatMap((log): [string, string][] => (reasonFor(log) ? [[log, reasonFor(log)!]] : [])),
    ),
    gates: [...held.values()].flatMap(({ gates }) => gates),
  };
}

/** The records that this night replaces: tries that never started, stale ones of its series, and its jobs' runs by hand. */
function superseded({ ledger, record }: NightRun): NightRecord[] {
  const { name, slot, id, series, jobs } = record;
  const nightsOf = (own: string): NightRecord[] => (slot ? [...ledger.nightsBackward(own, slot)] : []);
  return [
    ...legacyRecordsOf(ledger, record),
    ...nightsOf(name).filter(
      (other) => other.id !== id && (!other.given || (other.series === series && other.state === 'stale')),
    ),
    ...jobs
      .filter((job) => job !== name)
      .flatMap(nightsOf)
      .filter(({ isStep }) => isStep),
  ];
}

export function conclusionOf(night: NightRun): Conclusion {
  const { ledger, record, options, order, isLoaded, forgiven } = night;
  const { isManualStep, legacy, member, commands } = night.start;
  const current = night.currentWorks();
  const works = current.map(([, work]) => work);
  const { reasons, gates } = obstacles(night, isLoaded ? [] : works);
  const date = record.slot ? ['--bizdate', dateOfSlot(record.slot)] : [];
  const finish = member
    ? ` To finish the night, run: ${commandFor(commands[0], 'run', ...(isManualStep && !record.slot ? ['--restart'] : date))}`
    : '';
  const warnings = [...reasons].map(([log, reason]) => {
    const what = log.startsWith('baselines/')
      ? `the baseline ${basename(log)} stays as it was`
      : log.startsWith(WATERMARKS)
        ? 'the watermark stays as it was'
        : 'the changes do not count as loaded';
    const remedy = reason.endsWith('its changes') ? ' If it is not, give it consumer: false.' : '';
    return `${what}, because ${reason}; the next run sends these changes again.${remedy}${finish}`;
  });
  const [next] = order?.stale().find(([slot]) => slot > record.slot!) ?? [];
  if (next && !options.isBackfill && !isLoaded)
    warnings.push(`the later nights must now be loaded again: ${order!.replayCommand(next)}`);
  const isOver = !isManualStep && options.endAt === undefined && !forgiven;

  const write = (): void => {
    if (isLoaded || isManualStep) return;
    for (const { logs, tick } of works)
      for (const { name } of logs.filter((log) => !reasons.has(log.name))) {
        // The rerun of an earlier night must neither take back what later nights have loaded, nor vouch for them.
        if (name.startsWith(WATERMARKS) && ledger.recall('watermark', name)?.tick !== tick) continue;
        ledger.note(
          'loaded',
          name,
          Math.max(ledger.recall('loaded', name) ?? 0, tick === LEGACY_TICK ? 0 : tick),
        );
      }
    const reason = forgiven
      ? `${forgiven} failed`
      : options.endAt
        ? `it ended at ${options.endAt}`
        : [...reasons.values()][0];
    record.state = options.endAt !== undefined ? 'incomplete' : reason ? 'held' : 'loaded';
    record.reason = reason;
    record.isForgiven = forgiven !== undefined || undefined;
    record.changes = sumOfChanges(works.flatMap(({ report }) => Object.values(report.stages)));
    for (const { name } of works.flatMap(({ logs }) => logs)) {
      const rejected = record.state === 'loaded' && ledger.recall('rejected', name);
      if (rejected) ledger.note('rejected', name, { ...rejected, earlier: [] });
      if (!reasons.has(name) && ledger.recall('appended', name)) ledger.note('appended', name, null);
    }
    for (const place of gates)
      if (!('work' in (ledger.step(record.id, place) ?? {}))) ledger.setStep(record.id, place, undefined);
    if (options.endAt === undefined && !member) order?.clearStale((slot) => slot === record.slot);
    if (!isOver) return;
    if (record.staleIn)
      ledger.setStale({ name: record.name, series: record.staleIn }, record.slot!, undefined);
    legacy?.forget();
    for (const other of superseded(night)) ledger.removeNight(other);
    if (record.slot !== undefined) return;
    ledger.setOpenNight(record.key, undefined);
    for (const [place] of ledger.stepsOf(record.id)) ledger.setStep(record.id, place, undefined);
    for (const [work, { slot }] of current) if (slot === undefined) ledger.setWork(work, undefined);
  };
  return { warnings: [...new Set(warnings)], isOver, write };
}
