// MySQL and MariaDB.
import { Readable } from 'node:stream';
import mysql from 'mysql2';
import { STRING } from '../../../../config/data-type.ts';
import { CONNECT_TIMEOUT_MS, reasonOf } from '../../reach.ts';
import {
  type Connect,
  type Database,
  faultOfState,
  type ForeignKey,
  type Load,
  type SqlColumn,
  SqlError,
  type SqlValue,
  type Stage,
  type SuspendedKeys,
  type Table,
} from './database.ts';
import type { Lines } from './lines.ts';
import { rowsAsText } from './mysql-rows.ts';
import {
  changesFrom,
  dialect,
  faultOfCode,
  lockTables,
  partsOf,
  ROW_ERRORS,
  setUpSession,
  stageStatement,
} from './mysql-session.ts';
import { columnOfField } from './mysql-types.ts';
import { insertLines } from './row-statements.ts';
import { type Zones, zonesFor } from './zone.ts';

/** The user may not make temporary tables; or MySQL 5.7, with GTIDs, makes none in a transaction. */
const NO_STAGE_ERRORS = [1044, 1786, 1787];

function translated(error: unknown): SqlError {
  const { errno, sqlState } = error as mysql.QueryError;
  const fault = faultOfCode(errno!) ?? faultOfState(sqlState);
  const message = reasonOf(error).replace(/ at row \d+$/, '');
  const column = /column (?:`.*`\.)?[`'](.+?)[`']/i.exec(message)?.[1];
  return Object.assign(new SqlError(fault, message, column), { errno });
}

class MySql implements Database {
  readonly dialect = { ...dialect };
  copyIn?: Database['copyIn'];
  readonly #connection: mysql.Connection;
  readonly #zones: Zones;
  #isMariaDb = false;
  #stages = 0;

  constructor(connection: mysql.Connection, zones: Zones) {
    this.#connection = connection;
    this.#zones = zones;
  }

  async setUp(atMs: number): Promise<void> {
    await this.run('SET NAMES utf8mb4');
    const { isMariaDb, mayLoad, abilities } = await setUpSession(this, this.#zones, atMs);
    this.#isMariaDb = isMariaDb;
    Object.assign(this, abilities);
    if (mayLoad) this.copyIn = this.#load;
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
    return fields.map((field) => columnOfField(field, this.#zones, byName.get(field.name)));
  }

  async beginReading(): Promise<undefined> {
    await this.run('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ');
    await this.run('START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY');
  }

  async *copyOut(columns: SqlColumn[], from: string): AsyncIterable<Uint8Array> {
    const list = columns.map(({ name, output }) => {
      const column = dialect.quote(name);
      return output ? `IF(${column} IS NULL, NULL, ${output(column)})` : column;
    });
    try {
      yield* rowsAsText(this.#connection, `SELECT ${list} FROM ${from}`, columns);
    } catch (error) {
      throw translated(error);
    }
  }

  async beginWriting(tables: string[]): Promise<void> {
    await lockTables(this, tables);
    await this.run('START TRANSACTION');
  }

  stageFor(load: Load): Promise<Stage | undefined> {
    return this.#newStage(load).catch((error: mysql.QueryError) => {
      if (!NO_STAGE_ERRORS.includes(error.errno!)) throw error;
      return void load.onRowByRow?.(error.message);
    });
  }

  async suspendKeys(tables: string[]): Promise<SuspendedKeys> {
    const list = tables.map(partsOf);
    const rows = await this
      .query(`SELECT constraint_name, IF(table_schema = DATABASE(), NULL, table_schema), table_name,
        referenced_table_schema, referenced_table_name, column_name, referenced_column_name
      FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
        AND ((table_schema, table_name) IN (${list}) OR (referenced_table_schema, referenced_table_name) IN (${list}))
      ORDER BY ordinal_position`);
    const keys = new Map<string, ForeignKey>();
    for (const row of rows) {
      const [name, schema, own, parentSchema, parentName, column, parentColumn] = row.map(
        (part) => part && dialect.quote(part),
      ) as string[];
      const table = schema ? `${schema}.${own}` : own;
      const parent = `${parentSchema}.${parentName}`;
      const key = keys.get(table + name) ?? { name, table, parent, columns: [], parentColumns: [] };
      key.columns.push(column);
      key.parentColumns.push(parentColumn);
      keys.set(table + name, key);
    }
    await this.run('SET foreign_key_checks = 0');
    return { keys: [...keys.values()], resume: () => this.run('SET foreign_key_checks = 1') };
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
    const columns = [
      ...['n', 'op'].map((first) => ({ name: first, type: STRING, nullable: true })),
      ...table.columns.map((column, index) => ({ ...column, name: `c${index}` })),
    ];
    await this.run(stageStatement(name, 'n BIGINT PRIMARY KEY DEFAULT 0, op TEXT', table));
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
        await (this.copyIn?.({ name, columns }, lines) ?? insertLines(this, { name, columns }, lines));
      },
      ...changesFrom(name, table),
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
  for (const own of ['zone', 'padded']) uri.searchParams.delete(own);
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
