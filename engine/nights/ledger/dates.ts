// Which business date a run is for. A date is spelt 20260301. A slot is a date, and where a date has several nights, a
// dash and the time in seconds.
import { businessDate, type Clock, momentAt, parseMoment } from '../../../config/clock.ts';
import { placing } from '../../../config/diagnostics.ts';
import { tellsTime, withScheduleValues } from '../../../config/schedule-parameters.ts';
import { applyParameters, type Bound } from '../../jobs/bound.ts';
import { slotsOf } from '../../jobs/cron.ts';
import type { Definition } from '../../jobs/definition.ts';
import { expressionsOf, followsClock, usedDeclarations } from './declarations.ts';

const DATE_FORMAT = 'yyyyMMdd';
const DATE = /^((?:19|20)\d\d)-?(0[1-9]|1[0-2])-?([0-3]\d)$/;
/** Also a month, and a time. */
const DATES_IN_TEXT =
  /(?<!\d)((?:19|20)\d\d)[-/_]?(0[1-9]|1[0-2])([-/_]?\d\d(?:[ T_]?\d\d(?::?\d\d){0,2})?)?(?!\d)/g;
const BUSINESS_DATE = /^(\$bizdate|\$\{yyyy-?mm-?dd\})$/;
/** Digits that are further from a night's date are a code, such as the branch 200101. */
const [DATE_MONTHS_MAX, MONTH_MONTHS_MAX] = [13, 2];

/** Around the date in a parameter's value. A month's value may be that of the month after it. */
const [SEARCHED_DAYS_BEFORE, SEARCHED_DAYS_AFTER] = [2, 62];

export const clockDate = (clock: Clock): string => businessDate(clock).toFormat(DATE_FORMAT);

export const todayIn = (zone?: string): string => momentAt(Date.now(), zone).toFormat(DATE_FORMAT);

export const asDate = (value: unknown): string | undefined => DATE.exec(String(value))?.slice(1).join('');

export const dateOfSlot = (slot: string): string => slot.slice(0, DATE_FORMAT.length);

export const timeOfSlot = (slot: string): number | undefined =>
  slot.includes('-') ? 1000 * Number(slot.split('-')[1]) : undefined;

export const slotOf = (date: string, atMs?: number): string =>
  atMs === undefined ? date : `${date}-${String(Math.floor(atMs / 1000)).padStart(10, '0')}`;

export function showSlot(slot: string, zone?: string): string {
  const atMs = timeOfSlot(slot);
  return dateOfSlot(slot) + (atMs === undefined ? '' : momentAt(atMs, zone).toFormat(" 'at' HH:mm:ss"));
}

/** Takes out what changes from night to night: the dates and months near a slot's, or for an undated night any date. */
export function withoutDates(value: unknown, slot: string | undefined): string {
  return String(value).replace(DATES_IN_TEXT, (digits, year: string, month: string, day?: string) => {
    if (!slot) return day ? '' : digits;
    const months = 12 * (Number(year) - Number(slot.slice(0, 4))) + Number(month) - Number(slot.slice(4, 6));
    return Math.abs(months) <= (day ? DATE_MONTHS_MAX : MONTH_MONTHS_MAX) ? '' : digits;
  });
}

export const hasDate = (value: unknown, slot: string | undefined): boolean =>
  withoutDates(value, slot) !== String(value);

/** The date that its parameters give it, if any does. */
export function ownDate(bound: Bound): string | undefined {
  const { definition, parameters } = bound;
  const { settings, document, clock } = definition;
  if (settings.businessDate !== undefined) {
    const at = () => document.position(['businessDate']);
    const text = String(applyParameters(bound, ['businessDate'], settings.businessDate));
    return placing(at, () => parseMoment(text, clock.zone).toFormat(DATE_FORMAT));
  }
  const dates = usedDeclarations(definition).flatMap(({ name, value }) =>
    BUSINESS_DATE.test(String(value)) ? (asDate(parameters.get(name)) ?? []) : [],
  );
  return dates.sort().at(-1);
}

/** Where values were given for all of its schedule parameters: the first time at which they would have those values. */
export function clockImpliedBy(bound: Bound): Clock | undefined {
  const { definition, parameters } = bound;
  const { clock } = definition;
  const timed = usedDeclarations(definition).filter(followsClock);
  const holdAt = (atMs: number): boolean[] =>
    timed.map(
      ({ name, value }) =>
        withScheduleValues(String(value), { ...clock, atMs }) === String(parameters.get(name)),
    );
  const [[, year, month, day = '01'] = []] = timed.flatMap(({ name }) => [
    ...String(parameters.get(name)).matchAll(DATES_IN_TEXT),
  ]);
  if (!year || ownDate(bound) !== undefined || !holdAt(clock.atMs).includes(false)) return undefined;
  const near = parseMoment(`${year}-${month}-01`, clock.zone).plus({
    days: Number(/\d\d/.exec(day)![0]) - 1,
  });
  const isHourly = usesTime(definition) && !definition.settings.schedule;
  for (let days = -SEARCHED_DAYS_BEFORE; days <= SEARCHED_DAYS_AFTER; days++) {
    const date = near.plus({ days });
    const times = isHourly
      ? Array.from({ length: 24 }, (_, hours) => date.plus({ hours }).toMillis())
      : slotsOf(definition, date.toISODate()!);
    const atMs = times.find((own) => own <= Date.now() && !holdAt(own).includes(false));
    if (atMs !== undefined) return { ...clock, atMs };
  }
  return undefined;
}

export const usesTime = (definition: Definition): boolean => expressionsOf(definition).some(tellsTime);

/** Whether its schedule has several times for the date. */
export function runsOften(definition: Definition, date: string): boolean {
  return definition.settings.schedule !== undefined && slotsOf(definition, date, 2).length > 1;
}

/** The time, rounded down to the finest unit that the expressions show: the hour, the minute or the second. */
export function roundedTime({ atMs, zone }: Clock, expressions: string[]): number {
  const text = expressions.filter(tellsTime).join();
  return momentAt(atMs, zone)
    .startOf(/cyctime|ss/.test(text) ? 'second' : /mi/.test(text) ? 'minute' : 'hour')
    .toMillis();
}
