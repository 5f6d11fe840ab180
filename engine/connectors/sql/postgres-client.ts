// Connects to PostgreSQL, and tries TLS as libpq does.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import type { Address } from '../../../config/connections.ts';
import { jobError, showValue } from '../../../config/diagnostics.ts';
import { CONNECT_TIMEOUT_MS, reasonOf } from '../reach.ts';

type Settings = Address['settings'];

/** For each sslmode, whether each attempt uses TLS. `no-verify` is pg's own. */
const ATTEMPTS: Record<string, boolean[]> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
  'no-verify': [true],
};
const MODES_OF_SSL: Record<string, string> = { false: 'disable', 0: 'disable', 'no-verify': 'no-verify' };
/** The driver would let these overrule the options that it is given. */
const TLS_SETTINGS = /(?<=[?&])ssl(mode|rootcert|cert|key|password)?=[^&]*&?/g;
const NO_TLS = 'The server does not support SSL connections';

const settingOf = (settings: Settings, name: string): string | undefined =>
  settings[name] || process.env[`PG${name.toUpperCase()}`] || undefined;

function modeOf(settings: Settings): string {
  const { ssl, sslmode } = settings;
  // Whoever names a root certificate in the URL wants the server checked against it.
  const usual = settings.sslrootcert
    ? 'verify-full'
    : settings.sslcert || settingOf(settings, 'sslnegotiation') === 'direct'
      ? 'require'
      : 'prefer';
  const mode = sslmode || (ssl && (MODES_OF_SSL[ssl] ?? 'verify-full')) || process.env.PGSSLMODE || usual;
  if (Object.hasOwn(ATTEMPTS, mode)) return mode;
  throw jobError(`there is no sslmode ${showValue(mode)}`, {
    hint: `Use one of ${Object.keys(ATTEMPTS).join(', ')}.`,
  });
}

function tlsOptions(settings: Settings, mode: string): ConnectionOptions {
  const fileOf = (setting: string, usualName: string): Buffer | undefined => {
    const [given, usual] = [settingOf(settings, setting), join(homedir(), '.postgresql', usualName)];
    return given || existsSync(usual) ? readFileSync(given ?? usual) : undefined;
  };
  const mayVerify = mode === 'require' || mode.startsWith('verify');
  const isSystem = settingOf(settings, 'sslrootcert') === 'system';
  const ca = mayVerify && !isSystem ? fileOf('sslrootcert', 'root.crt') : undefined;
  const cert = fileOf('sslcert', 'postgresql.crt');
  return {
    ca,
    cert,
    key: cert && fileOf('sslkey', 'postgresql.key'),
    passphrase: settings.sslpassword,
    rejectUnauthorized: mode.startsWith('verify') || (mayVerify && (isSystem || ca !== undefined)),
    // A public authority vouches for anyone, so without one's own the host's name is always checked.
    ...(ca && mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
}

/** Whether the other way may succeed: the server has answered, and it is not the login that it minds. */
function isAboutTls(error: unknown): boolean {
  // PgBouncer refuses with the code for a breach of protocol.
  if (error instanceof pg.DatabaseError)
    return error.code === '28000' || (error.code === '08P01' && /SSL|TLS/.test(error.message));
  return /SSL|TLS/.test(`${(error as NodeJS.ErrnoException).code} ${reasonOf(error)}`);
}

/** `setUp` is the first work on the connection. The signal ends any wait, for which a pooler may have no limit. */
export async function openClient(
  { url, settings }: Address,
  signal: AbortSignal,
  setUp: (client: pg.Client) => Promise<void>,
): Promise<pg.Client> {
  const config = {
    connectionString: url.replace(TLS_SETTINGS, ''),
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    fallback_application_name: 'restage',
  };
  const mode = modeOf(settings);
  const isSocket = new pg.Client({ ...config, ssl: true }).host.startsWith('/');
  const reasons = new Set<string>();
  for (const usesTls of isSocket ? [false] : ATTEMPTS[mode]) {
    signal.throwIfAborted();
    const client = new pg.Client({ ...config, ssl: usesTls && tlsOptions(settings, mode) });
    // The query in hand, or the next, hears of it too.
    client.on('error', () => undefined);
    const cut = (): void => void client.connection.stream.destroy();
    signal.addEventListener('abort', cut);
    try {
      await client.connect();
      await setUp(client);
      return client;
    } catch (error) {
      cut();
      reasons.add(reasonOf(error));
      if (!isAboutTls(error)) break;
    } finally {
      signal.removeEventListener('abort', cut);
    }
  }
  if (reasons.size > 1) reasons.delete(NO_TLS);
  throw new Error([...reasons].join('; '));
}
