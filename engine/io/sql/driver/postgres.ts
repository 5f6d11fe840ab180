import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import copyStreams from 'pg-copy-streams';
import { reasonOf } from '../../reach.ts';
import {
  type Connect,
  type Database,
  doubleQuoted,
  faultOfState,
  namesIn,
  type SqlColumn,
  SqlError,
  type SqlValue,
  type Stage,
  type SuspendedKeys,
  type Table,
} from './database.ts';
import { nullMarkOf } from './fetched.ts';
import type { Lines } from './lines.ts';
import { openClient } from './postgres-client.ts';
import { CopyOut } from './postgres-copy.ts';
import { abilitiesOf, dialect, lockTables, relationsOf, setUpSession } from './postgres-session.ts';
import { newStage } from './postgres-stage.ts';
import { describedColumns, text } from './postgres-types.ts';
import { insertLines } from './row-statements.ts';
import { type Zones, zonesFor } from './zone.ts';

/** Below this many pages of 8 KiB, a second connection costs more than it saves. */
const STRETCH_PAGES_MIN = 2048;

function translated(error: unknown): SqlError {
  const { code, detail, column, routine } = error as pg.DatabaseError;
  const more = detail && !detail.startsWith('Failing row') ? `: ${detail}` : '';
  // A policy refuses a row with the code for a missing privilege.
  const fault = routine === 'ExecWithCheckOptions' ? 'row' : faultOfState(code);
  return new SqlError(error instanceof pg.DatabaseError ? fault : 'other', reasonOf(error) + more, column);
}

const FOREIGN_KEYS = `
  SELECT quote_ident(conname), conrelid::regclass, confrelid::regclass, pg_get_constraintdef(oid),
    ${[
      ['conkey', 'conrelid'],
      ['confkey', 'confrelid'],
    ].map(
      ([key, table]) => `(SELECT json_agg(quote_ident(attname) ORDER BY place)
        FROM unnest(${key}) WITH ORDINALITY k (number, place) JOIN pg_attribute ON attrelid = ${table} AND attnum = number)`,
    )},
    quote_literal(obj_description(oid, 'pg_constraint'))
  FROM pg_constraint WHERE contype = 'f' AND conparentid = 0`;

class Postgres implements Database {
  readonly dialect = dialect;
  readonly #client: pg.Client;
  readonly #zones: Zones;
  readonly #relationOf = relationsOf(this);

  constructor(client: pg.Client, zones: Zones) {
    this.#client = client;
    this.#zones = zones;
  }

  async run(sql: string, values?: SqlValue[]): Promise<number> {
    return (await this.#ask(sql, values)).rowCount ?? 0;
  }

  placeholder(number: number): string {
    return `$${number}`;
  }

  async query(sql: string): Promise<(string | null)[][]> {
    return (await this.#ask(sql)).rows;
  }

  async describe(from: string, isTable: boolean): Promise<SqlColumn[]> {
    const { fields } = await this.#ask(`SELECT * FROM ${from} LIMIT 0`);
    return describedColumns(this, isTable ? from : undefined, fields, this.#zones.values);
  }

  async beginReading(snapshot?: string): Promise<string | undefined> {
    await this.run('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL synchronize_seqscans = off');
    if (snapshot) await this.run(`SET TRANSACTION SNAPSHOT ${text(snapshot)}`);
    return snapshot ?? (await this.query('SELECT pg_export_snapshot()'))[0][0]!;
  }

  /** Since version 14 a range of row addresses is read without the rest. */
  async stretchesOf(table: string, count: number): Promise<string[]> {
    const [[pages] = []] = await this.query(
      `SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class
       WHERE oid = ${text(table)}::regclass AND relkind IN ('r', 'm') AND NOT relhassubclass
         AND has_table_privilege(oid, 'SELECT') AND current_setting('server_version_num')::int >= 140000`,
    );
    const length = Math.min(count, Math.floor(Number(pages ?? 0) / STRETCH_PAGES_MIN));
    const address = (index: number): string => `'(${Math.floor((Number(pages) * index) / length)},0)'`;
    return Array.from({ length }, (_, index) =>
      index === length - 1
        ? `ctid >= ${address(index)}`
        : `ctid >= ${address(index)} AND ctid < ${address(index + 1)}`,
    );
  }

  async *copyOut(columns: SqlColumn[], from: string): AsyncIterable<Uint8Array> {
    const list = columns.map(({ name, output = String }) => output(doubleQuoted(name)));
    // A row of one empty text would be a blank line.
    const quoting = columns.length === 1 ? ', FORCE_QUOTE *' : '';
    try {
      yield* this.#client.query(
        new CopyOut(
          `COPY (SELECT ${list} FROM ${from}) TO STDOUT (FORMAT csv, NULL '${nullMarkOf(columns)}'${quoting})`,
        ),
      );
    } catch (error) {
      throw translated(error);
    }
  }

  async beginWriting(tables: string[]): Promise<void> {
    await this.run('BEGIN ISOLATION LEVEL READ COMMITTED');
    await lockTables(this, tables);
  }

  /** COPY goes neither through a view nor past a policy. */
  async copyIn(table: Table, lines: Lines): Promise<void> {
    const { isView, isSecured } = await this.#relationOf(table.name);
    await (isView || isSecured ? insertLines(this, table, lines) : this.#copy(table, lines));
  }

  async #copy({ name, columns }: Table, lines: Lines): Promise<void> {
    const copy = this.#client.query(
      copyStreams.from(`COPY ${name} (${namesIn(dialect, columns)}) FROM STDIN`),
    );
    await pipeline(Readable.from(lines.pieces()), copy).catch((error: unknown) =>
      Promise.reject(translated(error)),
    );
  }

  async stageFor(table: Table): Promise<Stage> {
    const { isSecured } = await this.#relationOf(table.name);
    return newStage(this, table, isSecured, (stage, lines) => this.#copy(stage, lines));
  }

  /** Dropping a key and adding it again needs no superuser, and then checks all rows in one pass. */
  async suspendKeys(tables: string[]): Promise<SuspendedKeys> {
    const list = tables.map((table) => `${text(table)}::regclass`);
    const rows = (await this.query(
      `${FOREIGN_KEYS} AND (conrelid IN (${list}) OR confrelid IN (${list}))`,
    )) as string[][];
    for (const [name, table] of rows) await this.run(`ALTER TABLE ${table} DROP CONSTRAINT ${name}`);
    const names = (json: string): string[] => JSON.parse(json) as string[];
    return {
      keys: rows.map(([name, table, parent, , own, theirs]) => ({
        name,
        table,
        parent,
        columns: names(own),
        parentColumns: names(theirs),
      })),
      resume: async () => {
        for (const [name, table, , definition, , , comment] of rows)
          await this.run(
            `ALTER TABLE ${table} ADD CONSTRAINT ${name} ${definition}; COMMENT ON CONSTRAINT ${name} ON ${table} IS ${comment}`,
          );
      },
    };
  }

  async commit(): Promise<void> {
    if ((await this.#ask('COMMIT')).command !== 'COMMIT')
      throw new SqlError('other', 'the server undid the transaction');
  }

  async close(): Promise<void> {
    await this.#client.end().catch(() => undefined);
  }

  /** Every value stays text. Of several statements, the last gives the result. */
  async #ask(sql: string, values?: SqlValue[]): Promise<pg.QueryArrayResult<(string | null)[]>> {
    const types = { getTypeParser: () => String } as pg.CustomTypesConfig;
    try {
      return [await this.#client.query({ text: sql, values, rowMode: 'array', types })].flat().at(-1)!;
    } catch (error) {
      throw translated(error);
    }
  }
}

export const connect: Connect = async (address, signal, clock) => {
  const zones = zonesFor(address.settings.zone, clock);
  const client = await openClient(address, signal, async (own) => {
    await own.query("SET client_encoding = 'UTF8'");
    await setUpSession((sql) => own.query(sql), zones, clock?.atMs ?? Date.now());
  });
  const database = new Postgres(client, zones);
  return Object.assign(database, abilitiesOf(database, zones));
};
