// What a session with PostgreSQL does, whichever driver carries it.
import { momentAt } from '../../../config/clock.ts';
import { type Database, literal, LOCK_WAIT_SECONDS } from './database.ts';
import { postgresZone, type Zones } from './zone.ts';

const text = (value: string): string => literal({}, value);

/** Where the server lacks the name of the job's zone, an offset does for one whose clocks never change. */
export async function setUpSession(
  run: (sql: string) => Promise<unknown>,
  zones: Zones,
  atMs: number,
): Promise<void> {
  await run("SET datestyle = 'ISO, YMD'; SET extra_float_digits = 3; SET standard_conforming_strings = on");
  try {
    await run(`SET TIME ZONE ${postgresZone(zones.session)}`);
  } catch (error) {
    const moment = momentAt(atMs, zones.session);
    const isSteady = [-3, -6, -9].every((months) => moment.plus({ months }).offset === moment.offset);
    if (zones.session === zones.values || !isSteady) throw error;
    await run(`SET TIME ZONE ${postgresZone((zones.session = moment.toFormat('ZZ')))}`);
  }
}

export async function inValueZone(
  database: Database,
  zones: Zones,
  work: () => Promise<void>,
): Promise<void> {
  await database.run(`SET TIME ZONE ${postgresZone(zones.values)}`);
  await work();
  await database.run(`SET TIME ZONE ${postgresZone(zones.session)}`);
}

export async function lockTables(database: Database, tables: string[]): Promise<void> {
  await database.run(`SET LOCAL lock_timeout = '${LOCK_WAIT_SECONDS}s'`);
  for (const table of tables)
    await database.run(
      `SELECT pg_advisory_xact_lock(hashtext('restage'), hashtext(coalesce(to_regclass(${text(table)})::text, ${text(table)})))`,
    );
}

export async function uniqueKeysOf(database: Database, table: string): Promise<string[][]> {
  const rows = await database.query(`SELECT json_agg(attname ORDER BY attnum)
    FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])
    WHERE indrelid = ${text(table)}::regclass AND indisunique AND NOT indisprimary AND indpred IS NULL AND indexprs IS NULL
    GROUP BY indexrelid`);
  return rows.map(([names]) => JSON.parse(names!) as string[]);
}
