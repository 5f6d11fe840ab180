// MySQL and MariaDB.
import { Readable } from 'node:stream';
import mysql from 'mysql2';
import { momentAt } from '../../../config/clock.ts';
import { STRING } from '../../../config/data-type.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { CONNECT_TIMEOUT_MS, reasonOf } from '../reach.ts';
import {
  type Connect,
  type Database,
  type Dialect,
  faultOfState,
  type ForeignKey,
  literal,
  LOCK_WAIT_SECONDS,
  type SqlColumn,
  SqlError,
  type SqlValue,
  type Stage,
  type Table,
  withSavepoint,
} from './database.ts';
import type { Lines } from './lines.ts';
import { columnOf, typeName } from './mysql-types.ts';
import { withTimesAtOffset } from './mysql-zone.ts';
import { insertLines } from './row-statements.ts';
import { outlineOf } from './sql-text.ts';
import { type Zones, zonesFor } from './zone.ts';

const ROWS_AT_ONCE = 1024;
/**
 * Their SQLSTATE does not tell: a cut value, no value for a column, a broken check, a value for no partition or outside
 * a view, and text that the column's character set lacks.
 */
const ROW_ERRORS = [1265, 1364, 3819, 1526, 1369, 1366, 1267, 3854, 3988];
/** The user may not make temporary tables; or MySQL 5.7, with GTIDs, makes none in a transaction. */
const NO_STAGE_ERRORS = [1044, 1786, 1787];
/** They would change what a constant means, or pad a CHAR. */
const UNWANTED_MODES = ['', 'NO_BACKSLASH_ESCAPES', 'EMPTY_STRING_IS_NULL', 'PAD_CHAR_TO_FULL_LENGTH'];
const [DUPLICATE, UNKNOWN_ZONE, TABLE_DENIED] = [1062, 1298, 1142];
const dialect: Dialect = {
  quote: (name) => `\`${name.replaceAll('`', '``')}\``,
  hasBackslashes: true,
  hasTransactionalDdl: false,
  hasPlaceholders: true,
  takesZeros: true,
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

function translated(error: unknown): SqlError {
  const { errno, sqlState } = error as mysql.QueryError;
  const fault =
    errno === DUPLICATE ? 'duplicate' : ROW_ERRORS.includes(errno!) ? 'row' : faultOfState(sqlState);
  const message = reasonOf(error).replace(/ at row \d+$/, '');
  const column = /column (?:`.*`\.)?[`'](.+?)[`']/i.exec(message)?.[1];
  return Object.assign(new SqlError(fault, message, column), { errno });
}

/** A name in backticks, as its database and its table. */
function partsOf(table: string): string {
  const [own, database] = [...table.matchAll(/`((?:[^`]|``)*)`/g)]
    .map(([, part]) => text(part.replaceAll('``', '`')))
    .reverse();
  return `(${database ?? 'DATABASE()'}, ${own})`;
}

class MySql implements Database {
  readonly dialect = { ...dialect };
  copyIn?: Database['copyIn'];
  withJobTimes?: Database['withJobTimes'];
  readonly #connection: mysql.Connection;
  readonly #zones: Zones;
  #isMariaDb = false;
  #mayStage = true;
  #stages = 0;

  constructor(connection: mysql.Connection, zones: Zones) {
    this.#connection = connection;
    this.#zones = zones;
  }

  async setUp(atMs: number): Promise<void> {
    const [[version, mayLoad, given, collation]] = await this
      .query(`SELECT VERSION(), @@local_infile + 0, @@sql_mode,
      (SELECT MIN(collation_name) FROM information_schema.collations
        WHERE collation_name IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin'))`);
    const modes = given!.split(',').filter((mode) => !UNWANTED_MODES.includes(mode));
    await this.run(`SET NAMES utf8mb4, sql_notes = 0, net_write_timeout = 3600,
      wait_timeout = 86400, innodb_lock_wait_timeout = ${LOCK_WAIT_SECONDS},
      sql_mode = '${['STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO', ...modes]}'`);
    this.#isMariaDb = version!.includes('MariaDB');
    // The usual collations take a and A, or a and a space after it, for the same key.
    this.dialect.tableOptions = `ENGINE InnoDB CHARACTER SET utf8mb4 COLLATE ${collation ?? 'utf8mb4_bin'}`;
    if (mayLoad === '1') this.copyIn = this.#load;
    const { session, values } = this.#zones;
    await this.#setZone(session).catch((error: mysql.QueryError) => {
      if (error.errno !== UNKNOWN_ZONE || session === values) throw error;
      const moment = momentAt(atMs, session);
      this.withJobTimes = (sql, columns = []) =>
        withTimesAtOffset(this, sql, columns, session, moment.offset);
      return this.#setZone((this.#zones.session = moment.toFormat('ZZ')));
    });
  }

  async run(sql: string, values?: SqlValue[]): Promise<number> {
    return ((await this.#ask({ sql }, values)).result as mysql.ResultSetHeader).affectedRows ?? 0;
  }

  async query(sql: string): Promise<(string | null)[][]> {
    const { result } = await this.#ask({ sql, rowsAsArray: true, typeCast: false });
    return (result as (Buffer | null)[][]).map((row) => row.map((value) => value?.toString() ?? null));
  }

  async describe(from: string, isTable: boolean): Promise<SqlColumn[]> {
    const { fields } = await this.#ask({ sql: `SELECT * FROM ${from} LIMIT 0` });
    const shown = isTable ? await this.query(`SHOW COLUMNS FROM ${from}`) : [];
    const byName = new Map(shown.map((row) => [row[0], row]));
    return fields.map((field) => columnOf(field, this.#zones, byName.get(field.name)));
  }

  async uniqueKeysOf(table: string): Promise<string[][]> {
    const rows = await this.query(`SELECT index_name, column_name FROM information_schema.statistics
      WHERE (table_schema, table_name) = ${partsOf(table)} AND non_unique = 0 AND index_name <> 'PRIMARY' ORDER BY seq_in_index`);
    const keys = [...new Set(rows.map(([key]) => key))].map((key) =>
      rows.filter(([own]) => own === key).map(([, name]) => name),
    );
    return keys.filter((names): names is string[] => !names.includes(null));
  }

  async beginReading(): Promise<undefined> {
    await this.run('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ');
    await this.run('START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY');
  }

  /** The server makes each line, which costs it less than it would cost the driver to decode each value. */
  async *copyOut(columns: SqlColumn[], from: string): AsyncIterable<Uint8Array> {
    const fields = columns.map(({ name, type, output = String, wording }) => {
      const value = output(dialect.quote(name));
      const isBare = type.kind !== 'text' && type.kind !== 'raw';
      // Bytes stay as they are, for a conversion would put ? in the place of any that are no UTF-8.
      const bytes = `CAST(${wording ? value : `CONVERT(${value} USING utf8mb4)`} AS BINARY)`;
      const quoted = isBare ? `CONCAT(${value})` : `CONCAT('"', REPLACE(${bytes}, '"', '""'), '"')`;
      return `IF(${dialect.quote(name)} IS NULL, '\\\\N', ${quoted})`;
    });
    const sql = `SELECT CONCAT(${fields.join(", ',', ")}, '\\n') FROM ${from}`;
    const rows = this.#connection
      .query({ sql, rowsAsArray: true, typeCast: false })
      .stream({ highWaterMark: ROWS_AT_ONCE });
    const cut = (error: Error): void => void rows.destroy(error);
    this.#connection.once('error', cut);
    try {
      for await (const first of rows) {
        const lines: (Buffer | null)[] = [];
        for (let row = first; row !== null; row = lines.length < ROWS_AT_ONCE ? rows.read() : null)
          lines.push(row[0]);
        if (lines.includes(null)) throw new Error("a row is longer than the server's max_allowed_packet");
        yield Buffer.concat(lines as Buffer[]);
      }
    } catch (error) {
      throw translated(error);
    } finally {
      this.#connection.off('error', cut);
    }
  }

  async beginWriting(tables: string[]): Promise<void> {
    for (const table of tables) {
      const [[engine] = []] = await this
        .query(`SELECT engine FROM information_schema.tables JOIN information_schema.engines
        USING (engine) WHERE (table_schema, table_name) = ${partsOf(table)} AND transactions <> 'YES'`);
      if (engine)
        throw new SqlError('other', `${table} is a table of ${engine}, which cannot undo a load that fails`);
      const [[name]] = await this.query(`SELECT CONCAT_WS('.', ${partsOf(table).slice(1)}`);
      const [[isLocked]] = await this.query(
        `SELECT GET_LOCK('restage ${checksumOf(name!)}', ${LOCK_WAIT_SECONDS})`,
      );
      if (isLocked !== '1') throw new SqlError('other', `another run is still loading ${table}`);
    }
    await this.run('START TRANSACTION');
  }

  atomically(work: () => Promise<void>): Promise<void> {
    return withSavepoint(this, work);
  }

  async inValueZone(work: () => Promise<void>): Promise<void> {
    await this.#setZone(this.#zones.values);
    await work();
    await this.#setZone(this.#zones.session);
  }

  /** AUTO_INCREMENT moves by itself. MariaDB's sequences do not, and SETVAL never moves one back. */
  async advanceSequences({ name, columns }: Table): Promise<string[]> {
    const stuck: string[] = [];
    for (const [column, , , , usual] of this.#isMariaDb
      ? await this.query(`SHOW COLUMNS FROM ${name}`)
      : []) {
      const [, sequence] = /^nextval\((`.*`)\)$/.exec(usual ?? '') ?? [];
      if (!sequence || !columns.some((own) => own.name === column && own.type.kind === 'integer')) continue;
      const key = dialect.quote(column!);
      try {
        const [[last]] = await this.query(`SELECT IF(MIN(s.increment) < 0, MIN(t.${key}), MAX(t.${key}))
          FROM ${name} t JOIN ${sequence} s ON t.${key} BETWEEN s.minimum_value AND s.maximum_value`);
        if (last !== null) await this.query(`SELECT SETVAL(${sequence}, ${last})`);
      } catch (error) {
        if ((error as mysql.QueryError).errno !== TABLE_DENIED) throw error;
        stuck.push(sequence);
      }
    }
    return stuck;
  }

  async stageFor(table: Table): Promise<Stage | undefined> {
    try {
      return this.#mayStage ? await this.#newStage(table) : undefined;
    } catch (error) {
      if (!NO_STAGE_ERRORS.includes((error as mysql.QueryError).errno!)) throw error;
      this.#mayStage = false;
      return undefined;
    }
  }

  async suspendKeys(tables: string[]): Promise<{ keys: ForeignKey[]; resume(): Promise<void> }> {
    const list = tables.map(partsOf);
    const rows = await this
      .query(`SELECT constraint_name, IF(table_schema = DATABASE(), NULL, table_schema), table_name,
        referenced_table_schema, referenced_table_name, column_name, referenced_column_name
      FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
        AND ((table_schema, table_name) IN (${list}) OR (referenced_table_schema, referenced_table_name) IN (${list}))
      ORDER BY ordinal_position`);
    const keys = new Map<string, ForeignKey>();
    for (const row of rows) {
      const [name, schema, own, parentSchema, parent, column, parentColumn] = row.map(
        (part) => part && dialect.quote(part),
      ) as string[];
      const table = schema ? `${schema}.${own}` : own;
      const key = keys.get(table + name) ?? {
        name,
        table,
        parent: `${parentSchema}.${parent}`,
        columns: [],
        parentColumns: [],
      };
      keys.set(table + name, {
        ...key,
        columns: [...key.columns, column],
        parentColumns: [...key.parentColumns, parentColumn],
      });
    }
    await this.run('SET foreign_key_checks = 0');
    return {
      keys: [...keys.values()],
      resume: async () => void (await this.run('SET foreign_key_checks = 1')),
    };
  }

  async commit(): Promise<void> {
    await this.run('COMMIT');
  }

  /** The driver would leave the query in hand, and its socket, waiting for the server. */
  async close(): Promise<void> {
    this.#connection.destroy();
    (this.#connection as mysql.Connection & { stream: Readable }).stream.destroy();
    this.#connection.emit('error', new Error('the connection is closed'));
  }

  async #setZone(zone: string): Promise<void> {
    await this.run(`SET time_zone = ${zone === 'server' ? 'DEFAULT' : text(zone)}`);
  }

  /** LOAD DATA LOCAL bends or drops what it should refuse, and only warns. */
  async #load({ name, columns }: Table, lines: Lines): Promise<void> {
    const targets = columns.map((column, index) =>
      column.input ? `@v${index}` : dialect.quote(column.name),
    );
    const made = columns.flatMap((column, index) =>
      column.input ? `${dialect.quote(column.name)} = ${column.input(`@v${index}`)}` : [],
    );
    const { result } = await this.#ask({
      sql: `LOAD DATA LOCAL INFILE 'rows' INTO TABLE ${name} CHARACTER SET utf8mb4 (${targets}) ${made.length > 0 ? `SET ${made}` : ''}`,
      infileStreamFactory: () => Readable.from(lines.pieces()),
    });
    const { affectedRows, warningStatus } = result as mysql.ResultSetHeader;
    if (warningStatus > 0 || affectedRows !== lines.count)
      throw new SqlError('row', 'the server warns of some row');
  }

  /** Its columns are of the table's own types and collations, so that keys compare as they do there. */
  async #newStage(table: Table): Promise<Stage> {
    const [name, refusals] = ['stage', 'refusals'].map((what) => `restage_${what}_${this.#stages++}`);
    const own = table.columns.map((column, index) => ({ ...column, name: `c${index}` }));
    const copies = table.columns.map((column, index) => `t.${dialect.quote(column.name)} AS c${index}`);
    await this.run(`CREATE TEMPORARY TABLE ${name} (n BIGINT PRIMARY KEY DEFAULT 0, op TEXT) ENGINE InnoDB
      SELECT ${copies} FROM (SELECT 1) one LEFT JOIN ${table.name} t ON FALSE LIMIT 0`);
    await this.run(
      `CREATE TEMPORARY TABLE ${refusals} (n BIGINT, culprit TEXT, reason TEXT) ENGINE InnoDB CHARACTER SET utf8mb4`,
    );
    const sift = async (statements: string[]): Promise<void> => {
      await this.run(`BEGIN NOT ATOMIC
        DECLARE this_row, last_row BIGINT; DECLARE this_state CHAR(5); DECLARE this_code INT;
        DECLARE this_reason TEXT CHARACTER SET utf8mb4;
        SELECT MIN(n), MAX(n) INTO this_row, last_row FROM ${name};
        WHILE this_row <= last_row DO
          BEGIN
            DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
              GET DIAGNOSTICS CONDITION 1 this_state = RETURNED_SQLSTATE, this_code = MYSQL_ERRNO, this_reason = MESSAGE_TEXT;
              IF this_state NOT REGEXP '^(22|23|44|45)' AND this_code NOT IN (${ROW_ERRORS}) THEN RESIGNAL; END IF;
              INSERT INTO ${refusals} VALUES (this_row, '', REGEXP_REPLACE(this_reason, ' at row [0-9]+$', ''));
            END;
            ${statements.join(';\n')};
          END;
          SET this_row = this_row + 1;
        END WHILE; END`);
    };
    return {
      name,
      refusals,
      value: (index) => `s.c${index}`,
      fill: async (lines) => {
        for (const old of [name, refusals]) await this.run(`DELETE FROM ${old}`);
        const columns = [
          ...['n', 'op'].map((first) => ({ name: first, type: STRING, nullable: true })),
          ...own,
        ];
        await (this.copyIn?.({ name, columns }, lines) ?? insertLines(this, { name, columns }, lines));
      },
      update: (join, set, where) =>
        `UPDATE ${name} s JOIN ${table.name} t ON ${join} SET ${set.map(([column, value]) => `t.${column} = ${value}`)} WHERE ${where}`,
      remove: (join, where) => `DELETE t FROM ${name} s JOIN ${table.name} t ON ${join} WHERE ${where}`,
      sift: this.#isMariaDb ? sift : undefined,
    };
  }

  #ask(
    options: mysql.QueryOptions,
    values?: SqlValue[],
  ): Promise<{ result: unknown; fields: mysql.FieldPacket[] }> {
    return new Promise((resolve, reject) => {
      const done = (error: unknown, result: unknown, fields: mysql.FieldPacket[]): void => {
        this.#connection.off('error', done);
        if (error) reject(translated(error));
        else resolve({ result, fields });
      };
      this.#connection.on('error', done);
      if (values) this.#connection.execute(options, values, done);
      else this.#connection.query(options, done);
    });
  }
}

export const connect: Connect = async ({ url, settings: { zone } }, _signal, clock) => {
  const uri = new URL(url);
  uri.searchParams.delete('zone');
  const connection = mysql.createConnection({
    uri: uri.href,
    connectTimeout: CONNECT_TIMEOUT_MS,
    charset: 'utf8mb4_general_ci',
  });
  // The query in hand, or the next, hears of it too.
  connection.on('error', () => undefined);
  const database = new MySql(connection, zonesFor(zone, clock));
  await database
    .setUp(clock?.atMs ?? Date.now())
    .catch((error: unknown) => database.close().then(() => Promise.reject(error)));
  return database;
};
