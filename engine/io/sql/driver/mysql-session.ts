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
  type SqlColumn,
  SqlError,
  type SqlFault,
  type Table,
} from './database.ts';
import { typeName } from './mysql-types.ts';
import { withTimesAtOffset } from './mysql-zone.ts';
import { outlineOf } from './sql-text.ts';
import type { Zones } from './zone.ts';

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

/** SQL for a row as a line of comma-separated text. */
export function lineOf(columns: SqlColumn[]): string {
  const fields = columns.map(({ name, type, output = String, wording }) => {
    const value = output(dialect.quote(name));
    const isBare = type.kind !== 'text' && type.kind !== 'raw';
    // Bytes stay as they are, for a conversion would put ? in the place of any that are no UTF-8.
    const bytes = `CAST(${wording ? value : `CONVERT(${value} USING utf8mb4)`} AS BINARY)`;
    const quoted = isBare ? `CONCAT(${value})` : `CONCAT('"', REPLACE(${bytes}, '"', '""'), '"')`;
    return `IF(${dialect.quote(name)} IS NULL, '\\\\N', ${quoted})`;
  });
  return `CONCAT(${fields.join(", ',', ")}, '\\n')`;
}

export class MySqlSession {
  isMariaDb = false;
  readonly #database: Database;
  readonly #zones: Zones;

  constructor(database: Database, zones: Zones) {
    this.#database = database;
    this.#zones = zones;
  }

  async setUp(atMs: number): Promise<{ mayLoad: boolean; abilities: Abilities }> {
    const [[version, mayLoad, given, collation]] = await this.#database
      .query(`SELECT VERSION(), @@local_infile + 0, @@sql_mode,
      (SELECT MIN(collation_name) FROM information_schema.collations
        WHERE collation_name IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin'))`);
    const modes = given!.split(',').filter((mode) => !UNWANTED_MODES.includes(mode));
    await this.#database.run(`SET sql_notes = 0, net_write_timeout = 3600,
      wait_timeout = 86400, innodb_lock_wait_timeout = ${LOCK_WAIT_SECONDS},
      sql_mode = '${['STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO', ...modes]}'`);
    this.isMariaDb = version!.includes('MariaDB');
    // The usual collations take a and A, or a and a space after it, for the same key.
    this.#database.dialect.tableOptions = `ENGINE InnoDB CHARACTER SET utf8mb4 COLLATE ${collation ?? 'utf8mb4_bin'}`;
    const abilities: Abilities = {
      uniqueKeysOf: (table) => this.#uniqueKeysOf(table),
      inValueZone: (work) => this.#inValueZone(work),
      advanceSequences: (table) => this.#advanceSequences(table),
    };
    const { session, values } = this.#zones;
    await this.#setZone(session).catch((error: mysql.QueryError) => {
      if (error.errno !== UNKNOWN_ZONE || session === values) throw error;
      const moment = momentAt(atMs, session);
      abilities.withJobTimes = (sql, columns = []) =>
        withTimesAtOffset(this.#database, sql, columns, session, moment.offset);
      return this.#setZone((this.#zones.session = moment.toFormat('ZZ')));
    });
    return { mayLoad: mayLoad === '1', abilities };
  }

  async lock(tables: string[]): Promise<void> {
    for (const table of tables) {
      const [[engine] = []] = await this.#database
        .query(`SELECT engine FROM information_schema.tables JOIN information_schema.engines
        USING (engine) WHERE (table_schema, table_name) = ${partsOf(table)} AND transactions <> 'YES'`);
      if (engine)
        throw new SqlError('other', `${table} is a table of ${engine}, which cannot undo a load that fails`);
      const [[name]] = await this.#database.query(`SELECT CONCAT_WS('.', ${partsOf(table).slice(1)}`);
      const [[isLocked]] = await this.#database.query(
        `SELECT GET_LOCK('restage ${checksumOf(name!)}', ${LOCK_WAIT_SECONDS})`,
      );
      if (isLocked !== '1') throw new SqlError('other', `another run is still loading ${table}`);
    }
  }

  async #uniqueKeysOf(table: string): Promise<string[][]> {
    const rows = await this.#database.query(`SELECT index_name, column_name FROM information_schema.statistics
      WHERE (table_schema, table_name) = ${partsOf(table)} AND non_unique = 0 AND index_name <> 'PRIMARY' ORDER BY seq_in_index`);
    const keys = [...new Set(rows.map(([key]) => key))].map((key) =>
      rows.filter(([own]) => own === key).map(([, name]) => name),
    );
    return keys.filter((names): names is string[] => !names.includes(null));
  }

  async #inValueZone(work: () => Promise<void>): Promise<void> {
    await this.#setZone(this.#zones.values);
    await work();
    await this.#setZone(this.#zones.session);
  }

  /** AUTO_INCREMENT moves by itself. MariaDB's sequences do not, and SETVAL never moves one back. */
  async #advanceSequences({ name, columns }: Table): Promise<string[]> {
    const stuck: string[] = [];
    for (const [column, , , , usual] of this.isMariaDb
      ? await this.#database.query(`SHOW COLUMNS FROM ${name}`)
      : []) {
      const [, sequence] = /^nextval\((`.*`)\)$/.exec(usual ?? '') ?? [];
      if (!sequence || !columns.some((own) => own.name === column && own.type.kind === 'integer')) continue;
      const key = dialect.quote(column!);
      try {
        const [[last]] = await this.#database
          .query(`SELECT IF(MIN(s.increment) < 0, MIN(t.${key}), MAX(t.${key}))
          FROM ${name} t JOIN ${sequence} s ON t.${key} BETWEEN s.minimum_value AND s.maximum_value`);
        if (last !== null) await this.#database.query(`SELECT SETVAL(${sequence}, ${last})`);
      } catch (error) {
        if ((error as mysql.QueryError).errno !== TABLE_DENIED) throw error;
        stuck.push(sequence);
      }
    }
    return stuck;
  }

  async #setZone(zone: string): Promise<void> {
    await this.#database.run(`SET time_zone = ${zone === 'server' ? 'DEFAULT' : text(zone)}`);
  }
}
