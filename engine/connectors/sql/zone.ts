// The time zone of a session.
import { literal } from './database.ts';

/** A zone's name, or an offset as +08:00. In a URL, a plus sign that is not escaped arrives as a space. */
export function plainZone(zone: string): string {
  return zone.replace(
    /^(?:GMT|UTC)?([-+ ])(\d\d?)(?::(\d\d))?$/i,
    (_, sign: string, hours: string, minutes = '00') =>
      `${sign.trim() || '+'}${hours.padStart(2, '0')}:${minutes}`,
  );
}

/** `local` stands for this machine's. */
export function namedZone(given: string): string {
  return given === 'local' ? new Intl.DateTimeFormat().resolvedOptions().timeZone : plainZone(given);
}

/** PostgreSQL takes an offset in plain text to be west of Greenwich. */
export function postgresZoneSetting(given = 'UTC'): string {
  const zone = namedZone(given);
  return `SET TIME ZONE ${/^[-+]/.test(zone) ? 'INTERVAL ' : ''}${literal({}, zone)}`;
}
