// The times at which a job is to run.
import { createRequire } from 'node:module';
import type * as Croner from 'croner';
import { checkZone, type Clock, parseMoment } from '../../config/clock.ts';
import { jobError, placing } from '../../config/diagnostics.ts';
import type { Definition } from './definition.ts';

interface Timetable {
  /** The first scheduled time after this one, if there is another. */
  after(ms: number): number | undefined;
  before(ms: number): number;
}

const EVERY_HOUR = /^0?0-23(\/1)?$/;

function parseCron(cron: string, zone: string | undefined): Timetable {
  const fields = cron.trim().split(/\s+/);
  if (fields.length !== 6)
    throw jobError('expected six fields: second, minute, hour, day of the month, month, day of the week');
  if (/(?<![#\d])\d/.test(fields[5]))
    throw jobError('schedulers number the days of the week differently, so name them, as in MON-FRI');
  // A job for every hour runs in both of an hour that the clocks repeat. One for certain hours runs once, also where they skip it.
  if (EVERY_HOUR.test(fields[2])) fields[2] = '*';
  const { Cron } = createRequire(import.meta.url)('#bundles/croner') as typeof Croner;
  let times: Croner.Cron;
  try {
    times = new Cron(fields.join(' '), { timezone: zone, fixedTimeRule: 'no-wildcard', sloppyRanges: true });
  } catch (error) {
    throw jobError((error as Error).message.replace(/^\w+: /, ''));
  }
  const after = (ms: number): number | undefined => times.nextRun(new Date(ms))?.getTime();
  if (after(Date.now()) === undefined) throw jobError('no day has this date');
  return {
    after,
    before(ms) {
      let reach = 1000;
      while (after(ms - reach)! >= ms) reach *= 2;
      let last = after(ms - reach)!;
      while (after(last)! < ms) last = after(last)!;
      return last;
    },
  };
}

export function timetableOf({ settings, document, clock: { zone } }: Definition): Timetable | undefined {
  const { schedule } = settings;
  const positionOf = (setting: string) => () => document.position(['schedule', setting]);
  if (zone !== undefined) placing(positionOf('zone'), () => checkZone(zone));
  return schedule && placing(positionOf('cron'), () => parseCron(schedule.cron, zone));
}

const dayAfter = (date: string, zone?: string) => parseMoment(date, zone).plus({ days: 1 }).startOf('day');

/** The scheduled times of a business date, which are on the day after it. Without a schedule, that day's start. */
export function slotsOf(definition: Definition, date: string, most = Infinity): number[] {
  const timetable = timetableOf(definition);
  const day = dayAfter(date, definition.clock.zone);
  if (!timetable) return [day.toMillis()];
  const slots: number[] = [];
  for (
    let at = timetable.after(day.toMillis() - 1000);
    at !== undefined && slots.length < most && at <= day.endOf('day').toMillis();
    at = timetable.after(at)
  )
    slots.push(at);
  return slots;
}

export interface Moment {
  /** The business date, as 20260301. The run is then for the first scheduled time of the next day, or its start. */
  bizdate?: string;
  /** The scheduled time, as `2026-03-02 00:05:00` in the job's zone. Unset: now. */
  at?: string | Date;
}

export function clockFor(definition: Definition, { bizdate, at }: Moment): Clock {
  const { zone } = definition.clock;
  const timetable = timetableOf(definition);
  if (bizdate !== undefined && at !== undefined)
    throw jobError('give the business date or the scheduled time, not both');
  let { atMs } = definition.clock;
  if (at !== undefined) atMs = typeof at === 'string' ? parseMoment(at, zone).toMillis() : at.getTime();
  if (bizdate !== undefined) atMs = slotsOf(definition, bizdate, 1)[0] ?? dayAfter(bizdate, zone).toMillis();
  return { atMs, zone, previousMs: timetable && (() => timetable.before(atMs)) };
}
