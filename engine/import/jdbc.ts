// The settings of a JDBC URL of PostgreSQL or MySQL, as those of restage's drivers.
import { REFERENCE } from '../../config/parameters.ts';

/** It holds SQL for each new session, which may change what a query gives. */
export const SESSION_SETTING = /(?<=^|[?&])sessionVariables(?==)/i;

/** Only those for TLS, a schema and the server's options mean anything to restage. Parameters stay as they are. */
export function driverSettings(
  isPostgres: boolean,
  query: string,
  more: Record<string, string> = {},
): string {
  const given = new Map([...new URLSearchParams(query)].map(([name, value]) => [name.toLowerCase(), value]));
  const own = new URLSearchParams();
  if (isPostgres) {
    const needsTls = ['true', ''].includes(given.get('ssl')!);
    const mode = given.get('sslmode') ?? (needsTls ? 'verify-full' : given.has('sslrootcert') && 'prefer');
    // Unlike libpq, pgjdbc checks no certificate for require.
    if (mode) own.set('sslmode', mode === 'require' ? 'no-verify' : mode);
    for (const name of ['sslrootcert', 'sslcert', 'sslkey'])
      if (given.has(name)) own.set(name, given.get(name)!);
    const schemas = given.get('currentschema')?.replace(/,\s+/g, ',');
    const options = [given.get('options'), schemas && `-c search_path=${schemas}`].filter(Boolean);
    if (options.length > 0) own.set('options', options.join(' '));
  } else if (given.get('usessl') === 'true' || /^(required|verify)/i.test(given.get('sslmode') ?? '')) {
    const verifies =
      given.get('verifyservercertificate') === 'true' || /^verify/i.test(given.get('sslmode') ?? '');
    own.set('ssl', JSON.stringify({ rejectUnauthorized: verifies }));
  }
  let text = String(new URLSearchParams([...own, ...Object.entries(more)]));
  for (const [reference] of [...own.values(), ...Object.values(more)].join(' ').matchAll(REFERENCE))
    text = text.replace(encodeURIComponent(reference), () => reference);
  return text && `?${text}`;
}
