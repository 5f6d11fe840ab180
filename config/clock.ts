import { createRequire } from 'node:module';
import type * as Luxon from 'luxon';
import { jobError, type Position, showValue } from './diagnostics.ts';

/** When a run is for. It is fixed as the run starts, however late that is. */
export interface Clock {
  /** The scheduled time, in milliseconds since 1970. */
  atMs: number;
  /** Unset: the host's. */
  zone?: string;
  /** The scheduled time before this one, where there is a schedule. */
  previousMs?(): number;
  warn?(message: string, at?: Position): void;
}

const MOMENT_FORMAT = 'yyyy-MM-dd HH:mm:ss';

/** Most runs never ask for the date, so the library is loaded when one does. */
function luxon(): typeof Luxon {
  return createRequire(import.meta.url)('#bundles/luxon') as typeof Luxon;
}

const inZone = (zone?: string): Luxon.DateTimeOptions => ({ zone, locale: 'en-US', numberingSystem: 'latn' });

export function checkZone(zone: string): void {
  if (!luxon().Info.isValidIANAZone(zone))
    throw jobError(`there is no time zone ${zone}`, { hint: 'Name one as in Asia/Shanghai or UTC.' });
}

export function momentAt(ms: number, zone?: string): Luxon.DateTime {
  return luxon().DateTime.fromMillis(ms, inZone(zone));
}

export const showLocalTime = (ms: number): string => momentAt(ms).toFormat(MOMENT_FORMAT);

/** With its offset, so that it reads back the same in an hour that the clocks repeat. */
export function showMoment(ms: number, zone?: string): string {
  return momentAt(ms, zone).toFormat(`${MOMENT_FORMAT}ZZ`);
}

export function parseMoment(text: string, zone?: string): Luxon.DateTime {
  const moment = luxon().DateTime.fromISO(text.trim().replace(' ', 'T'), inZone(zone));
  if (moment.isValid && /^\s*\d{4}-?\d\d-?\d\d/.test(text)) return moment;
  throw jobError(`${showValue(text)} is not a date or a time`, {
    hint: "Write 20260301, or '2026-03-01 08:00:00'.",
  });
}

/** The day before that of the scheduled time. */
export function businessDate({ atMs, zone }: Clock): Luxon.DateTime {
  return momentAt(atMs, zone).minus({ days: 1 }).startOf('day');
}

export const DAY_MS = 86_400_000;
