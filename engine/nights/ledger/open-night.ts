// Opens the night that a run is for: takes its lock, and reads how earlier runs have left it.
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import type { Prepared } from '../prepare.ts';
import type { RunOptions } from '../run-options.ts';
import { dateOfSlot, todayIn } from './dates.ts';
import type { Ledger } from './ledger.ts';
import { LegacyCheckpoints } from './legacy/checkpoints.ts';
import { takenOver } from './legacy/nights.ts';
import { locate, type Located, nightAround } from './locate.ts';
import { mayOverlap, NightLocks } from './locks.ts';
import type { Member } from './membership.ts';
import { NightRun, type NightStart } from './night-run.ts';
import { Order } from './order.ts';
import { hasEnded, type NightRecord } from './records.ts';

/** After so long, the next night is nearly due. */
const OVERDUE_MS = 20 * 3_600_000;

/** Sorts by the time. */
const undatedId = (): string => `${Date.now().toString(36).padStart(9, '0')}${uniqueId().slice(0, 7)}`;

const isOverdue = ({ slot, atMs }: NightRecord, { restart }: RunOptions): boolean =>
  slot === undefined && !restart && Date.now() - atMs > OVERDUE_MS;

function storedNight(ledger: Ledger, night: Located['night'], options: RunOptions): NightRecord | undefined {
  const { name, slot, id, key } = night;
  const storedId = id ?? (options.fresh || options.call ? undefined : ledger.openNight(key));
  const stored = storedId === undefined ? undefined : ledger.night(name, slot, storedId);
  // A failure that was forgiven does not keep the nights after it from being loaded.
  return stored?.isForgiven && isOverdue(stored, options) ? undefined : stored;
}

function startOf(
  ledger: Ledger,
  root: Prepared,
  options: RunOptions,
  located: Located,
  parent: NightRecord | undefined,
): NightStart {
  const { night, commands, runsOften } = located;
  const stored = parent ?? storedNight(ledger, night, options);
  const record = stored ?? takenOver(ledger, { ...night, id: night.id ?? undatedId() });
  const { name, slot, zone, state, reason, freshTick, isEarly: wasEarly } = record;
  const order = slot === undefined ? undefined : new Order(ledger, commands, slot, record, options.fresh);
  const isEarly =
    slot !== undefined && (dateOfSlot(slot) >= todayIn(zone) || (runsOften && night.atMs > Date.now()));
  // What ran before its date had ended is done again at its time, unless it is just being finished.
  const isDue = wasEarly && !isEarly && (hasEnded(state) || options.byScheduler);
  const startsOver = options.fresh || state === 'stale' || isDue || (order?.isStale && hasEnded(state));
  if (startsOver) record.freshTick = ledger.nextTick();
  if (!parent) {
    record.given = night.given ?? record.given;
    record.isEarly = isEarly || (wasEarly && !startsOver) || undefined;
    record.firstLoad ||= options.firstLoad;
  }
  const isOnlyTry = (): boolean =>
    slot !== undefined && (options.byScheduler || ledger.nightsOf(name, dateOfSlot(slot)).length === 0);
  return {
    record,
    commands,
    order,
    runsOften,
    isManualStep: parent !== undefined,
    isStored: !parent && !options.call && (root.given !== undefined || isOnlyTry()),
    isLoaded: state === 'loaded' && !startsOver && options.startAt === undefined,
    isResuming: !options.fresh && stored !== undefined && !hasEnded(state),
    wasCutShort: stored?.status === 'running',
    isOverdue: stored !== undefined && isOverdue(stored, options),
    standing: hasEnded(state) && !parent ? { state, reason, freshTick, isEarly: wasEarly } : undefined,
  };
}

/** It is refused, and leaves no trace, if the night is running already. */
export async function openNight(
  ledger: Ledger,
  root: Prepared,
  options: RunOptions,
  member?: Member,
): Promise<NightRun> {
  const located = locate(root, options, ledger.secrets, member);
  const { night } = located;
  const isByHand = member && !options.call && !options.byScheduler && !options.rowsMax && !options.resumes;
  const around = isByHand ? nightAround(ledger, member, root, night) : undefined;
  const { name, slot, key } = around ?? night;
  const locks = new NightLocks(ledger.history);
  const running = `${name} is running now ${slot ? `for ${dateOfSlot(slot)}` : 'with the same parameters'}`;
  const busy = options.call ? undefined : await locks.tryToTake(key, running);
  if (busy && (slot !== undefined || member || !mayOverlap(root.definition))) throw busy;
  if (busy) await locks.take((night.key = undatedId()), running);
  try {
    const start = startOf(ledger, root, options, located, around && ledger.night(name, slot, around.id));
    const legacy = around || options.fresh ? undefined : LegacyCheckpoints.find(ledger, root, options);
    if (!around) start.record.isStep = member && true;
    const isResuming = start.isResuming || legacy !== undefined;
    return new NightRun(ledger, root, options, locks, { ...start, member, legacy, isResuming });
  } catch (error) {
    await locks.releaseAll();
    throw error;
  }
}
