// The nights that were made from format 1 of the history, which has runs and checkpoints and no ledger.
import type { Definition } from '../../../jobs/definition.ts';
import type { RunRecord } from '../../history/records.ts';
import { dateOfSlot } from '../dates.ts';
import { hashOf, type Ledger } from '../ledger.ts';
import type { NightRecord, Outcome } from '../records.ts';

/** Below every tick of the ledger's own. */
export const LEGACY_TICK = 1;

/** The id of an undated night that format 1 left unfinished. It sorts before all others. */
export const legacyId = (night: Pick<NightRecord, 'name' | 'invocation' | 'given'>): string =>
  `0-${hashOf(night.name, night.invocation, Object.entries(night.given ?? {}).sort())}`;

/** The records that format 1 has of a night. */
export function legacyRecordsOf(ledger: Ledger, night: NightRecord): NightRecord[] {
  const { name, slot, atMs, invocation, params } = night;
  const isSameNight = (other: NightRecord): boolean =>
    other.isLegacy === true &&
    other.invocation === invocation &&
    (other.slot === slot || other.atMs === atMs) &&
    Object.entries(other.params).every(([own, value]) => String(params[own] ?? value) === String(value));
  const undated = ledger.night(name, undefined, legacyId(night));
  return [
    ...(undated ? [undated] : []),
    ...(slot ? ledger.nightsOf(name, dateOfSlot(slot)).filter(isSameNight) : []),
  ];
}

/** A night's first record. It is loaded already if its latest run in format 1 loaded it. */
export function takenOver(ledger: Ledger, night: NightRecord): NightRecord {
  const records = night.slot && night.given ? legacyRecordsOf(ledger, night) : [];
  const [legacy] = records.sort((a, b) => b.batch - a.batch);
  if (legacy?.state !== 'loaded') return night;
  const { state, jobs, changes, runs, batch } = legacy;
  return { ...night, state, jobs, changes, runs, legacyBatch: batch };
}

/** Of a step in such a night. What a command printed was not kept, so nothing is taken up where that may be read. */
export function legacyOutcome(
  ledger: Ledger,
  record: NightRecord,
  sequence: Definition,
  place: string[],
): Outcome | undefined {
  const { steps } =
    (record.legacyBatch && ledger.history.store.get<RunRecord>(['run', record.legacyBatch])) || {};
  const status = steps?.[place.join('.')] ?? steps?.[place[0]];
  if (
    !['ok', 'warning', 'skipped'].includes(status!) ||
    JSON.stringify(sequence.members).includes('$CommandOutput')
  )
    return undefined;
  return { report: { status: 'ok' }, results: { $ReturnValue: '0' } };
}
