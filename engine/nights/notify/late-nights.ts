// A scheduled time is late if its night has not been loaded once the schedule's `lateAfter` has passed.
import { showMoment } from '../../../config/clock.ts';
import { showCount } from '../../../config/diagnostics.ts';
import { timetableOf } from '../../jobs/cron.ts';
import type { Definition } from '../../jobs/definition.ts';
import { hasSucceeded, type RunRecord } from '../history/records.ts';
import { clockDate, runsOften } from '../ledger/dates.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { canResume, hasEnded, type NightRecord } from '../ledger/records.ts';
import type { RunOptions } from '../run-options.ts';
import { type Notice, originOf } from './notice.ts';
import type { Outbox } from './outbox.ts';
import { commandWith, momentOf, plainValues, type Resumption } from './resume-command.ts';

const LATE_AFTER_MS = 2 * 3_600_000;
/** A job that runs every minute must not send as many messages. The times in between are told together. */
const PAUSE_MS = 3_600_000;
const TIMES_MAX = 100;

interface Looked {
  /** The scheduled times up to this one were on time, or have been told. */
  atMs: number;
  toldMs?: number;
}

interface LateTime {
  atMs: number;
  /** The latest that was run for it. */
  night?: NightRecord;
}

const isLoaded = ({ state, status }: NightRecord): boolean =>
  hasEnded(state) || (state === 'stale' && hasSucceeded(status));

/** Those of the scheduler; and those of cron and of operators, who may give no time. The latest first. */
function nightsFor(ledger: Ledger, definition: Definition, atMs: number): NightRecord[] {
  const { name, clock } = definition;
  const [date, nextMs = Infinity] = [clockDate({ ...clock, atMs }), timetableOf(definition)!.after(atMs)];
  const isWithin = (night: NightRecord): boolean => night.atMs >= atMs && night.atMs < nextMs;
  const isOnly = !runsOften(definition, date);
  const nights = ledger.nightsOf(name, date).filter((night) => isOnly || isWithin(night));
  for (const night of ledger.nightsBackward(name, '')) {
    if (night.atMs < atMs) break;
    if (isWithin(night)) nights.push(night);
  }
  const [slot, id] = ledger.scheduled(name, atMs) ?? [];
  const scheduled = id && ledger.night(name, slot, id);
  return [...nights.filter(({ isEarly }) => !isEarly), ...(scheduled ? [scheduled] : [])].sort(
    (a, b) => b.batch - a.batch,
  );
}

/** Undefined where it is loaded, or the scheduler has passed over it as it was told to. */
async function asLate(ledger: Ledger, definition: Definition, atMs: number): Promise<LateTime | undefined> {
  const nights = nightsFor(ledger, definition, atMs);
  const isPassed = atMs <= (ledger.cursor(definition.name) ?? 0);
  const isGivenUp = isPassed && (nights.length === 0 || !definition.settings.schedule!.independent);
  if (isGivenUp || nights.some(isLoaded)) return undefined;
  return { atMs, night: nights[0] && (await ledger.current(nights[0])) };
}

/** Since when the job has been in use here. Undefined if it never was. */
function inUseSince(ledger: Ledger, name: string): number | undefined {
  const { store } = ledger.history;
  const [first] = store.list(['of', name]);
  const [night] = ledger.nightsBackward(name);
  const firstRunMs = night && first && store.get<RunRecord>(['run', first[0][2]])?.startMs;
  const times = [ledger.cursor(name), firstRunMs].filter((ms) => ms !== undefined);
  return times.length > 0 ? Math.min(...times) : undefined;
}

function stateOf({ night }: LateTime): string {
  if (!night) return 'has not started';
  if (night.status === 'running') return `is still running, as batch ${night.batch}`;
  return `is not loaded: batch ${night.batch} has left it ${night.state}`;
}

function commandToLoad(
  definition: Definition,
  options: RunOptions,
  { atMs, night }: LateTime,
  lastMs: number,
): Resumption {
  const { clock } = definition;
  const command = (verb: string, ...more: string[]): Resumption =>
    commandWith(definition, options, night?.given ?? plainValues(definition, options), verb, ...more);
  if (night?.status === 'running') return {};
  if (night && canResume(night)) {
    const invocation = night.invocation === undefined ? [] : ['--invocation', night.invocation];
    return command('run', '--restart', ...momentOf(night), ...invocation);
  }
  if (night || atMs === lastMs) return command('run', '--at', showMoment(atMs, clock.zone));
  return command(
    'backfill',
    '--from',
    clockDate({ ...clock, atMs }),
    '--to',
    clockDate({ ...clock, atMs: lastMs }),
  );
}

/** `times` are the earliest first. */
async function noticeOf(
  ledger: Ledger,
  definition: Definition,
  options: RunOptions,
  times: LateTime[],
): Promise<Notice> {
  const [{ name: job, clock, project }, [first], last] = [definition, times, times.at(-1)!];
  const show = ({ atMs }: LateTime): string => showMoment(atMs, clock.zone);
  const doneMs = ledger.cursor(job);
  const nextMs = (doneMs !== undefined && timetableOf(definition)!.after(doneMs)) || Infinity;
  const earlier = nextMs < first.atMs ? await asLate(ledger, definition, nextMs) : undefined;
  const blocking = earlier?.night && earlier;
  const count = `${times.length === TIMES_MAX ? 'at least ' : ''}${showCount(times.length - 1, 'later time')}`;
  const notes = [
    `Its run for ${show(first)} ${stateOf(first)}.`,
    blocking && `It waits for the run for ${show(blocking)}, which ${stateOf(blocking)}.`,
    last !== first && `It is also late for ${count}, up to ${show(last)}.`,
  ];
  return {
    ...{ event: 'late', summary: 'is late', ...originOf(project), job, batch: first.night?.batch },
    businessDate: clockDate({ ...clock, atMs: first.atMs }),
    scheduledAt: show(first),
    note: notes.filter(Boolean).join('\n'),
    ...commandToLoad(definition, options, blocking ?? first, last.atMs),
  };
}

/** The first look at a job takes only its latest time. `isExpected`: it is to run here, though it never has. */
export async function noticeLateNights(
  outbox: Outbox,
  ledger: Ledger,
  definition: Definition,
  options: RunOptions,
  isExpected = false,
): Promise<void> {
  const [{ name, settings }, { store }] = [definition, ledger.history];
  if (!settings.schedule || outbox.sender.rulesFor({ event: 'late', job: name }).length === 0) return;
  const [timetable, key] = [timetableOf(definition)!, ['late', name]];
  const dueMs = Date.now() - (settings.schedule.lateAfter ?? LATE_AFTER_MS);
  const looked = store.get<Looked>(key);
  if (looked && (timetable.after(looked.atMs) ?? Infinity) >= dueMs) return;
  if (Math.abs(Date.now() - (looked?.toldMs ?? 0)) < PAUSE_MS) return;
  const latestMs = timetable.before(dueMs);
  const fromMs =
    looked?.atMs ?? Math.max(latestMs - 1, inUseSince(ledger, name) ?? (isExpected ? 0 : Infinity));
  if (fromMs === Infinity) return;
  const times: LateTime[] = [];
  for (
    let [atMs, count] = [latestMs, 0];
    atMs > fromMs && count < TIMES_MAX;
    atMs = timetable.before(atMs), count++
  ) {
    const late = await asLate(ledger, definition, atMs);
    if (late) times.unshift(late);
  }
  const notice = times.length > 0 ? await noticeOf(ledger, definition, options, times) : undefined;
  store.transact(() => {
    if (store.get<Looked>(key)?.atMs !== looked?.atMs) return;
    store.put(key, { atMs: Math.max(latestMs, fromMs), toldMs: notice && Date.now() } satisfies Looked);
    if (notice) outbox.add(notice);
  });
}
