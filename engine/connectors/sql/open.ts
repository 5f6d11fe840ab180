import { addressesFor, type Connection, Unreachable } from '../../../config/connections.ts';
import { jobError, RestageError, runError, stoppedError } from '../../../config/diagnostics.ts';
import { reasonOf } from '../reach.ts';
import { type Connect, type Database, type Dialect, SqlError, type Table } from './database.ts';

/** Each driver is loaded by the first job that needs it. */
const DRIVERS: Record<string, () => Promise<{ connect: Connect }>> = {
  postgresql: () => import('./postgres.ts'),
  postgres: () => import('./postgres.ts'),
  mysql: () => import('./mysql.ts'),
  mariadb: () => import('./mysql.ts'),
  sqlite: () => import('./sqlite.ts'),
  odbc: () => import('./odbc/index.ts'),
};

export async function openDatabase(connection: Connection, signal: AbortSignal): Promise<Database> {
  const reasons: string[] = [];
  for (const address of addressesFor(connection, Object.keys(DRIVERS), 'a database')) {
    try {
      return await (await DRIVERS[address.scheme]()).connect(address, signal, connection.clock);
    } catch (error) {
      if (error instanceof RestageError) throw error;
      if (signal.aborted) throw stoppedError();
      reasons.push(reasonOf(error));
    }
  }
  throw new Unreachable(connection.name, reasons.join('; '));
}

/** Runs work that a stop ends by closing its connections, and puts the database's errors in the users' terms. */
export async function blamingDatabase<Result>(
  place: string,
  signal: AbortSignal,
  databases: Database[],
  work: () => Promise<Result>,
): Promise<Result> {
  const stop = (): void => databases.forEach((database) => void database.close());
  signal.addEventListener('abort', stop);
  try {
    signal.throwIfAborted();
    return await work();
  } catch (error) {
    if (signal.aborted) throw stoppedError();
    throw error instanceof SqlError ? runError(error.message, { at: { file: place } }) : error;
  } finally {
    signal.removeEventListener('abort', stop);
  }
}

/** `more` takes any further connections that the work opens. */
export async function withDatabase<Result>(
  connection: Connection,
  place: string,
  signal: AbortSignal,
  work: (database: Database, more: Database[]) => Promise<Result>,
): Promise<Result> {
  const databases = [await openDatabase(connection, signal)];
  try {
    return await blamingDatabase(place, signal, databases, () => work(databases[0], databases));
  } finally {
    await Promise.all(databases.map((database) => database.close()));
  }
}

/** A table's name as SQL. A dot parts it from its schema's, and a part in double quotes is spelt just so. */
export function tableName({ quote }: Dialect, name: string, spell: (part: string) => string): string {
  if (!/^(("([^"]|"")+"|[^."\0][^.\0]*)(\.(?!$)|$)){1,3}$/.test(name))
    throw jobError(`${name} is not the name of a table`);
  return name
    .match(/"(?:[^"]|"")+"(?=\.|$)|[^.]+/g)!
    .map((part) => quote(part.startsWith('"') ? part.slice(1, -1).replaceAll('""', '"') : spell(part)))
    .join('.');
}

/** A plain word is spelt as the database would spell it without quotes, so that users' SQL needs none. */
export function newName(dialect: Dialect, name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) ? dialect.folded(name) : name;
}

/** Letter case counts only where tables differ by it. Call it outside a transaction. */
export async function findTable(database: Database, given: string): Promise<Table | undefined> {
  const { dialect } = database;
  const spellings = [String, (part: string) => part.toLowerCase(), (part: string) => part.toUpperCase()];
  for (const name of new Set(spellings.map((spell) => tableName(dialect, given, spell)))) {
    try {
      return { name, columns: await database.describe(name, true) };
    } catch (error) {
      if (!(error instanceof SqlError && error.fault === 'no table')) throw error;
    }
  }
  return undefined;
}
