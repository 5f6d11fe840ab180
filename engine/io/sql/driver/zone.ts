// The time zones of a session.
import { type Clock, momentAt } from '../../../../config/clock.ts';
import { literal } from './database.ts';

export const UTC = '+00:00';

/** A zone's name, or an offset as +08:00. In a URL, a plus sign that is not escaped arrives as a space. */
function plainZone(zone: string): string {
  if (/^(Etc\/)?(UTC|GMT)$/i.test(zone)) return UTC;
  return zone.replace(
    /^(?:GMT|UTC)?([-+ ])(\d\d?)(?::(\d\d))?$/i,
    (_, sign: string, hours: string, minutes = '00') =>
      `${sign.trim() || '+'}${hours.padStart(2, '0')}:${minutes}`,
  );
}

export interface Zones {
  /** The session's, in which the times in users' SQL are meant. */
  session: string;
  /** That in which the instants in rows are read and written. */
  values: string;
}

function hostZone(): string {
  const name = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  // A TZ such as CST-8 has no name.
  return name && name !== 'Etc/Unknown' ? name : momentAt(Date.now()).toFormat('ZZ');
}

/** `given` is the zone in a URL. One that only says whose zone to use gives way, in SQL, to a zone that the job names. */
export function zonesFor(given: string | undefined, clock?: Clock): Zones {
  const values = plainZone(given === 'local' ? hostZone() : (given ?? UTC));
  const session = given
    ? (/^(local|server)$/.test(given) && clock?.zone) || values
    : (clock?.zone ?? hostZone());
  return { session: plainZone(session), values };
}

/** PostgreSQL takes an offset in plain text to be west of Greenwich. */
export const postgresZone = (zone: string): string =>
  zone === UTC ? "'UTC'" : `${/^[-+]/.test(zone) ? 'INTERVAL ' : ''}${literal({}, zone)}`;

export async function inValueZone(
  zones: Zones,
  setZone: (zone: string) => Promise<unknown>,
  work: () => Promise<void>,
): Promise<void> {
  await setZone(zones.values);
  await work();
  await setZone(zones.session);
}
