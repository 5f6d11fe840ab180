// What a session with PostgreSQL does, whichever driver carries it.
import { momentAt } from '../../../../config/clock.ts';
import {
  type Abilities,
  type Database,
  type Dialect,
  doubleQuoted,
  LOCK_WAIT_SECONDS,
  SAVEPOINT,
} from './database.ts';
import { advanceSequences } from './postgres-sequences.ts';
import { text } from './postgres-types.ts';
import { typeNameOf } from './types.ts';
import { inValueZone, postgresZone, type Zones } from './zone.ts';

export const dialect: Dialect = {
  quote: doubleQuoted,
  hasTransactionalDdl: true,
  hasPlaceholders: false,
  // Text stays open, so that it can go into a column of any type.
  typed: (placeholder, type) =>
    type.kind === 'text' ? placeholder : `CAST(${placeholder} AS ${dialect.typeName(type, false)})`,
  savepoint: SAVEPOINT,
  insertedRowsMax: 1000,
  random: 'random()',
  overriding: 'OVERRIDING SYSTEM VALUE',
  rawPrefix: '\\x',
  folded: (name) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
  typeName: (type) => typeNameOf(type, { raw: 'BYTEA' }, 10_485_760),
  asText: (value) => `${value}::text`,
};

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

export function abilitiesOf(database: Database, zones: Zones): Abilities {
  return {
    uniqueKeysOf: (table) => uniqueKeysOf(database, table),
    advanceSequences: (table) => advanceSequences(database, table),
    inValueZone: (work) =>
      inValueZone(zones, (zone) => database.run(`SET TIME ZONE ${postgresZone(zone)}`), work),
    checkDeferred: () => database.run('SET CONSTRAINTS ALL IMMEDIATE'),
  };
}

type Relation = { isView: boolean; isSecured: boolean };

/** Asks once for each table whether it is a view, and whether row security applies to this user there. */
export function relationsOf(database: Database): (table: string) => Promise<Relation> {
  const known = new Map<string, Relation>();
  return async (table) => {
    if (!known.has(table)) {
      const [[isView, isSecured]] = await database.query(
        `SELECT relkind = 'v', row_security_active(oid) FROM pg_class WHERE oid = ${text(table)}::regclass`,
      );
      known.set(table, { isView: isView === 't', isSecured: isSecured === 't' });
    }
    return known.get(table)!;
  };
}

export async function lockTables(database: Database, tables: string[]): Promise<void> {
  await database.run(`SET LOCAL lock_timeout = '${LOCK_WAIT_SECONDS}s'`);
  for (const table of tables)
    await database.run(
      `SELECT pg_advisory_xact_lock(hashtext('restage'), hashtext(coalesce(to_regclass(${text(table)})::text, ${text(table)})))`,
    );
}

async function uniqueKeysOf(database: Database, table: string): Promise<string[][]> {
  const rows = await database.query(`SELECT json_agg(attname ORDER BY attnum)
    FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])
    WHERE indrelid = ${text(table)}::regclass AND indisunique AND NOT indisprimary AND indpred IS NULL AND indexprs IS NULL
    GROUP BY indexrelid`);
  return rows.map(([names]) => JSON.parse(names!) as string[]);
}
