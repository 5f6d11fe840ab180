// What a session with MySQL or MariaDB does, whichever driver carries it.
import type mysql from 'mysql2';
import { momentAt } from '../../../../config/clock.ts';
import { checksumOf } from '../../../../partitions/kernels/checksum.ts';
import {
  type Abilities,
  type Database,
  type Dialect,
  literal,
  LOCK_WAIT_SECONDS,
  SAVEPOINT,
  SqlError,
  type SqlFault,
  type Stage,
  stagedColumns,
  type Table,
} from './database.ts';
import { typeName } from './mysql-types.ts';
import { withTimesAtOffset } from './mysql-zone.ts';
import { outlineOf } from './sql-text.ts';
import { inValueZone, type Zones } from './zone.ts';

/**
 * Their SQLSTATE does not tell: a cut value, no value for a column, a broken check, a value for no partition or outside
 * a view, and text that the column's character set lacks.
 */
export const ROW_ERRORS = [1265, 1364, 3819, 1526, 1369, 1366, 1267, 3854, 3988];
/** They would change what a constant means, or pad a CHAR. */
const UNWANTED_MODES = ['', 'NO_BACKSLASH_ESCAPES', 'EMPTY_STRING_IS_NULL', 'PAD_CHAR_TO_FULL_LENGTH'];
const [DUPLICATE, UNKNOWN_ZONE, TABLE_DENIED] = [1062, 1298, 1142];

export const dialect: Dialect = {
  quote: (name) => `\`${name.replaceAll('`', '``')}\``,
  hasBackslashes: true,
  hasTransactionalDdl: false,
  hasPlaceholders: true,
  typed: (placeholder, type) =>
    type.kind === 'integer' || type.kind === 'decimal'
      ? `CAST(${placeholder} AS DECIMAL(65,${type.kind === 'decimal' ? type.scale : 0}))`
      : placeholder,
  takesZeros: true,
  savepoint: SAVEPOINT,
  insertedRowsMax: 1000,
  random: 'RAND()',
  folded: (name) => name,
  typeName,
  asText: (value) => `CAST(${value} AS CHAR)`,
  // A derived table without a limit loses its order.
  nestable: (query) =>
    / order by (?!.* (limit|fetch) )/.test(outlineOf(query, dialect))
      ? `${query} LIMIT ${2n ** 64n - 1n}`
      : query,
};

const text = (value: string): string => literal(dialect, value);

/** For the errors whose SQLSTATE does not tell. */
export function faultOfCode(code: number): SqlFault | undefined {
  return code === DUPLICATE ? 'duplicate' : ROW_ERRORS.includes(code) ? 'row' : undefined;
}

/** A name in backticks, as its database and its table. */
export function partsOf(table: string): string {
  const [own, database] = [...table.matchAll(/`((?:[^`]|``)*)`/g)]
    .map(([, part]) => text(part.replaceAll('``', '`')))
    .reverse();
  return `(${database ?? 'DATABASE()'}, ${own})`;
}

/** Creates an empty temporary table: some columns, and then c0 onwards, of a table's own types and collations. */
export function stageStatement(name: string, first: string, table: Table): string {
  // The outer join lets every column be null.
  return `CREATE TEMPORARY TABLE ${name} (${first}) ENGINE InnoDB
    SELECT ${stagedColumns(dialect, table)} FROM (SELECT 1) one LEFT JOIN ${table.name} t ON FALSE LIMIT 0`;
}

/** The statements that change a table's rows `t` by those of a stage `s`. */
export const changesFrom = (stage: string, { name }: Table): Pick<Stage, 'update' | 'remove'> => ({
  update: (join, set, where) =>
    `UPDATE ${stage} s JOIN ${name} t ON ${join} SET ${set.map((pair) => `t.${pair.join(' = ')}`)} WHERE ${where}`,
  remove: (join, where) => `DELETE t FROM ${stage} s JOIN ${name} t ON ${join} WHERE ${where}`,
});

type Server = { isMariaDb: boolean; mayLoad: boolean; abilities: Abilities };

export async function setUpSession(database: Database, zones: Zones, atMs: number): Promise<Server> {
  const [[version, mayLoad, given, collation]] =
    await database.query(`SELECT VERSION(), @@local_infile + 0, @@sql_mode,
    (SELECT MIN(collation_name) FROM information_schema.collations
      WHERE collation_name IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin'))`);
  const modes = given!.split(',').filter((mode) => !UNWANTED_MODES.includes(mode));
  await database.run(`SET sql_notes = 0, net_write_timeout = 3600,
    wait_timeout = 86400, innodb_lock_wait_timeout = ${LOCK_WAIT_SECONDS},
    sql_mode = '${['STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO', ...modes]}'`);
  const isMariaDb = version!.includes('MariaDB');
  // The usual collations take a and A, or a and a space after it, for the same key.
  database.dialect.tableOptions = `ENGINE InnoDB CHARACTER SET utf8mb4 COLLATE ${collation ?? 'utf8mb4_bin'}`;
  const setZone = (zone: string) =>
    database.run(`SET time_zone = ${zone === 'server' ? 'DEFAULT' : text(zone)}`);
  const abilities: Abilities = {
    uniqueKeysOf: (table) => uniqueKeysOf(database, table),
    inValueZone: (work) => inValueZone(zones, setZone, work),
    advanceSequences: isMariaDb ? (table) => advanceSequences(database, table) : undefined,
  };
  const { session, values } = zones;
  await setZone(session).catch((error: mysql.QueryError) => {
    if (error.errno !== UNKNOWN_ZONE || session === values) throw error;
    const moment = momentAt(atMs, session);
    abilities.withJobTimes = (sql, columns = []) =>
      withTimesAtOffset(database, sql, columns, session, moment.offset);
    return setZone((zones.session = moment.toFormat('ZZ')));
  });
  return { isMariaDb, mayLoad: mayLoad === '1', abilities };
}

export async function lockTables(database: Database, tables: string[]): Promise<void> {
  for (const table of tables) {
    const [[engine] = []] =
      await database.query(`SELECT engine FROM information_schema.tables JOIN information_schema.engines
      USING (engine) WHERE (table_schema, table_name) = ${partsOf(table)} AND transactions <> 'YES'`);
    if (engine)
      throw new SqlError('other', `${table} is a table of ${engine}, which cannot undo a load that fails`);
    const [[name]] = await database.query(`SELECT CONCAT_WS('.', ${partsOf(table).slice(1)}`);
    const [[isLocked]] = await database.query(
      `SELECT GET_LOCK('restage ${checksumOf(name!)}', ${LOCK_WAIT_SECONDS})`,
    );
    if (isLocked !== '1') throw new SqlError('other', `another run is still loading ${table}`);
  }
}

async function uniqueKeysOf(database: Database, table: string): Promise<string[][]> {
  const rows = await database.query(`SELECT index_name, column_name FROM information_schema.statistics
    WHERE (table_schema, table_name) = ${partsOf(table)} AND non_unique = 0 AND index_name <> 'PRIMARY' ORDER BY seq_in_index`);
  const keys = [...new Set(rows.map(([key]) => key))].map((key) =>
    rows.filter(([own]) => own === key).map(([, name]) => name),
  );
  return keys.filter((names): names is string[] => !names.includes(null));
}

/** AUTO_INCREMENT moves by itself. MariaDB's sequences do not, and SETVAL never moves one back. */
async function advanceSequences(database: Database, { name, columns }: Table): Promise<string[]> {
  const stuck: string[] = [];
  for (const [column, , , , usual] of await database.query(`SHOW COLUMNS FROM ${name}`)) {
    const [, sequence] = /^nextval\((`.*`)\)$/.exec(usual ?? '') ?? [];
    if (!sequence || !columns.some((own) => own.name === column && own.type.kind === 'integer')) continue;
    const key = dialect.quote(column!);
    try {
      const [[last]] = await database.query(`SELECT IF(MIN(s.increment) < 0, MIN(t.${key}), MAX(t.${key}))
        FROM ${name} t JOIN ${sequence} s ON t.${key} BETWEEN s.minimum_value AND s.maximum_value`);
      if (last !== null) await database.query(`SELECT SETVAL(${sequence}, ${last})`);
    } catch (error) {
      if ((error as mysql.QueryError).errno !== TABLE_DENIED) throw error;
      stuck.push(sequence);
    }
  }
  return stuck;
}
