import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import copyStreams from 'pg-copy-streams';
import { reasonOf } from '../reach.ts';
import {
  type Connect,
  type Database,
  type Dialect,
  doubleQuoted,
  faultOfState,
  type ForeignKey,
  literal,
  namesIn,
  type SqlColumn,
  SqlError,
  type Stage,
  type Table,
  withSavepoint,
} from './database.ts';
import type { Lines } from './lines.ts';
import { openClient } from './postgres-client.ts';
import { CopyOut } from './postgres-copy.ts';
import { advanceSequences } from './postgres-sequences.ts';
import { inValueZone, lockTables, setUpSession, uniqueKeysOf } from './postgres-session.ts';
import { withCapacities } from './postgres-types.ts';
import { insertLines } from './row-statements.ts';
import { BITS, sqlType, type SqlType, typeNameOf } from './types.ts';
import { postgresZone, type Zones, zonesFor } from './zone.ts';

/** Below this many pages of 8 KiB, a second connection costs more than it saves. */
const STRETCH_PAGES_MIN = 2048;

export const dialect: Dialect = {
  quote: doubleQuoted,
  hasTransactionalDdl: true,
  hasPlaceholders: false,
  insertedRowsMax: 1000,
  random: 'random()',
  overriding: 'OVERRIDING SYSTEM VALUE',
  rawPrefix: '\\x',
  folded: (name) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
  typeName: (type) => typeNameOf(type, { raw: 'BYTEA' }, 10_485_760),
  asText: (value) => `${value}::text`,
};

const text = (value: string): string => literal(dialect, value);

const OUTPUTS: Record<string, string> = {
  boolean: '#::int',
  bytea: "encode(#, 'hex')",
  money: '#::numeric',
  // The cast takes its padding off.
  bpchar: '#::text',
};

const WORDINGS: Record<string, SqlColumn['wording']> = {
  boolean: dialect.asText,
  bytea: (value) => `convert_from(${value}, 'UTF8')`,
};

/** Types of which empty text is a value. */
const WITH_BLANKS = /^(bit varying|xml|tsvector|tsquery|(.*\.)?(hstore|ltree))$/;

const numberOfBits = (value: string): string =>
  `(SELECT sum(trunc(2::numeric ^ (length(${value}) - restage_bit)) * get_bit(${value}, restage_bit - 1))
    FROM generate_series(1, length(${value})) restage_bit)`;

/** `bare` is the type without its length, by which an explicit cast would cut a value. */
export function typeOf(full: string, bare: string, hasBlankLabel: boolean, valueZone: string): SqlType {
  const isFlag = full === 'bit(1)';
  const known = sqlType(
    full.endsWith(']') ? 'array' : bare === 'money' ? 'numeric' : isFlag ? 'boolean' : full,
  );
  return {
    ...known,
    ...(!isFlag && /^("bit"|bit varying)$/.test(bare) && { type: BITS, asNumber: numberOfBits }),
    isForeign: known.isForeign && !hasBlankLabel && !WITH_BLANKS.test(bare),
    output: (value) =>
      bare === 'timestamp with time zone'
        ? `${value} AT TIME ZONE ${postgresZone(valueZone)}`
        : (OUTPUTS[isFlag ? 'boolean' : bare] ?? '#').replace('#', () => value),
    input: (value) => `${value}::${bare}`,
    wording: isFlag ? (value) => `(${value} = B'1')::text` : WORDINGS[bare],
  };
}

function translated(error: unknown): SqlError {
  const { code, detail, column, routine } = error as pg.DatabaseError;
  const more = detail && !detail.startsWith('Failing row') ? `: ${detail}` : '';
  // A policy refuses a row with the code for a missing privilege.
  const fault = routine === 'ExecWithCheckOptions' ? 'row' : faultOfState(code);
  return new SqlError(error instanceof pg.DatabaseError ? fault : 'other', reasonOf(error) + more, column);
}

const HIDDEN_BY_POLICY = 'row security does not let this user change the row with this key';
/** Types from this number on are not built in. */
const FIRST_OWN_TYPE = 16_384;
/** Of a row of pg_type, and of a type's name: whether its text may depend on the session's zone. */
export const HAS_MEMBERS = `oid >= ${FIRST_OWN_TYPE} AND typcategory IN ('A', 'C', 'R')`;
export const ZONED_TYPE = /with time zone|^tstz/;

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
  /** By their names: whether each table is a view, and whether row security applies to this user there. */
  readonly #relations = new Map<string, { isView: boolean; isSecured: boolean }>();
  #stages = 0;

  constructor(client: pg.Client, zones: Zones) {
    this.#client = client;
    this.#zones = zones;
  }

  async run(sql: string): Promise<number> {
    return (await this.#ask(sql)).rowCount ?? 0;
  }

  async query(sql: string): Promise<(string | null)[][]> {
    return (await this.#ask(sql)).rows;
  }

  async describe(from: string, isTable: boolean): Promise<SqlColumn[]> {
    const { fields } = await this.#ask(`SELECT * FROM ${from} LIMIT 0`);
    const facts = fields.map(
      ({ dataTypeID: type, dataTypeModifier: modifier, tableID, columnID }, place) =>
        `(${place}, format_type(${type}::oid, ${modifier}), format_type(${type}::oid, -1),
          (SELECT to_jsonb(a) FROM pg_attribute a WHERE attrelid = ${tableID}::oid AND attnum = ${columnID}),
          (SELECT ${columnID} = ANY (conkey) FROM pg_constraint WHERE conrelid = ${tableID}::oid AND contype = 'p'),
          EXISTS (SELECT FROM pg_enum WHERE enumtypid = ${type}::oid AND enumlabel = ''),
          (SELECT ${HAS_MEMBERS} FROM pg_type WHERE oid = ${type}::oid))`,
    );
    const rows = fields.length > 0 ? await this.query(`VALUES ${facts} ORDER BY 1`) : [];
    const columns = rows.map(([, full, bare, attribute, isKey, hasBlankLabel, hasMembers], place) => {
      const { attnotnull, attidentity, attgenerated } = JSON.parse(attribute ?? '{}') as Record<
        string,
        unknown
      >;
      return {
        ...typeOf(full!, bare!, hasBlankLabel === 't', this.#zones.values),
        name: fields[place].name,
        isKey: isKey === 't',
        isComputed: Boolean(attgenerated),
        isFixed: attidentity === 'a',
        isInstant: hasMembers === 't' || ZONED_TYPE.test(bare!),
        nullable: !isTable || !attnotnull,
      };
    });
    return isTable ? withCapacities(this, from, columns) : columns;
  }

  uniqueKeysOf(table: string): Promise<string[][]> {
    return uniqueKeysOf(this, table);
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
    const list = columns.map(({ name, output }) => output!(doubleQuoted(name)));
    // A row of one empty text would be a blank line.
    const quoting = columns.length === 1 ? ', FORCE_QUOTE *' : '';
    try {
      yield* this.#client.query(
        new CopyOut(`COPY (SELECT ${list} FROM ${from}) TO STDOUT (FORMAT csv, NULL '\\N'${quoting})`),
      );
    } catch (error) {
      throw translated(error);
    }
  }

  async beginWriting(tables: string[]): Promise<void> {
    await this.run('BEGIN ISOLATION LEVEL READ COMMITTED');
    await lockTables(this, tables);
  }

  atomically(work: () => Promise<void>): Promise<void> {
    return withSavepoint(this, work);
  }

  inValueZone(work: () => Promise<void>): Promise<void> {
    return inValueZone(this, this.#zones, work);
  }

  advanceSequences(table: Table): Promise<string[]> {
    return advanceSequences(this, table);
  }

  /** COPY goes neither through a view nor past a policy. */
  async copyIn(table: Table, lines: Lines): Promise<void> {
    const { isView, isSecured } = await this.#relation(table.name);
    await (isView || isSecured ? insertLines(this, table, lines) : this.#copy(table, lines));
  }

  async #relation(name: string): Promise<{ isView: boolean; isSecured: boolean }> {
    if (!this.#relations.has(name)) {
      const [[isView, isSecured]] = await this.query(
        `SELECT relkind = 'v', row_security_active(oid) FROM pg_class WHERE oid = ${text(name)}::regclass`,
      );
      this.#relations.set(name, { isView: isView === 't', isSecured: isSecured === 't' });
    }
    return this.#relations.get(name)!;
  }

  async #copy({ name, columns }: Table, lines: Lines): Promise<void> {
    const copy = this.#client.query(
      copyStreams.from(`COPY ${name} (${namesIn(dialect, columns)}) FROM STDIN`),
    );
    await pipeline(Readable.from(lines.pieces()), copy).catch((error: unknown) =>
      Promise.reject(translated(error)),
    );
  }

  /** Its values are text, so that one that the type refuses is found with its row. */
  async stageFor(table: Table): Promise<Stage> {
    const [name, refusals] = ['stage', 'refusals'].map((what) => `pg_temp.restage_${what}_${this.#stages++}`);
    const columns = ['n', 'op', ...table.columns.map((_, index) => `c${index}`)].map(
      (own) => ({ name: own }) as SqlColumn,
    );
    await this
      .run(`CREATE TABLE ${name} (n bigint PRIMARY KEY, ${columns.slice(1).map((own) => `${own.name} text`)}) ON COMMIT DROP;
      CREATE TABLE ${refusals} (n bigint, culprit text, reason text) ON COMMIT DROP`);
    const { isSecured } = await this.#relation(table.name);
    // A policy passes over the rows that it forbids to change, without a word.
    const checked = (change: string, test: string): string =>
      isSecured
        ? `WITH changed AS (${change} WHERE ${test} RETURNING s.n) INSERT INTO ${refusals}
            SELECT DISTINCT s.n, '', '${HIDDEN_BY_POLICY}' FROM ${name} s, ${table.name} t
            WHERE ${test} AND NOT EXISTS (SELECT FROM changed WHERE changed.n = s.n)`
        : `${change} WHERE ${test}`;
    return {
      name,
      refusals,
      value: (index) => table.columns[index].input!(`s.c${index}`),
      fill: async (lines) => {
        await this.run(`TRUNCATE ${name}, ${refusals}`);
        await this.#copy({ name, columns }, lines);
        await this.run(`ANALYZE ${name} (n, op)`);
      },
      update: (join, set, where) =>
        checked(
          `UPDATE ${table.name} t SET ${set.map((pair) => pair.join(' = '))} FROM ${name} s`,
          `${join} AND ${where}`,
        ),
      remove: (join, where) => checked(`DELETE FROM ${table.name} t USING ${name} s`, `${join} AND ${where}`),
      sift: async (statements) => {
        const block = `#variable_conflict use_variable
          DECLARE this_row bigint; this_column text; this_detail text;
          BEGIN FOR this_row IN SELECT s.n FROM ${name} s ORDER BY 1 LOOP
            BEGIN ${statements.join(';\n')};
            EXCEPTION WHEN data_exception OR integrity_constraint_violation OR with_check_option_violation
                OR raise_exception OR program_limit_exceeded OR insufficient_privilege THEN
              IF SQLSTATE = '42501' AND SQLERRM NOT LIKE '%row-level security%' THEN RAISE; END IF;
              GET STACKED DIAGNOSTICS this_column = COLUMN_NAME, this_detail = PG_EXCEPTION_DETAIL;
              INSERT INTO ${refusals} VALUES (this_row, this_column,
                SQLERRM || CASE WHEN this_detail = '' OR this_detail LIKE 'Failing row%' THEN '' ELSE ': ' || this_detail END);
            END;
          END LOOP; END`;
        await this.run(`DO ${text(block)}`);
      },
    };
  }

  /** Dropping a key and adding it again needs no superuser, and then checks all rows in one pass. */
  async suspendKeys(tables: string[]): Promise<{ keys: ForeignKey[]; resume(): Promise<void> }> {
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

  async checkDeferred(): Promise<void> {
    await this.run('SET CONSTRAINTS ALL IMMEDIATE');
  }

  async commit(): Promise<void> {
    if ((await this.#ask('COMMIT')).command !== 'COMMIT')
      throw new SqlError('other', 'the server undid the transaction');
  }

  async close(): Promise<void> {
    await this.#client.end().catch(() => undefined);
  }

  /** Every value stays text. Of several statements, the last gives the result. */
  async #ask(sql: string): Promise<pg.QueryArrayResult<(string | null)[]>> {
    const types = { getTypeParser: () => String } as pg.CustomTypesConfig;
    try {
      return [await this.#client.query({ text: sql, rowMode: 'array', types })].flat().at(-1)!;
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
  return new Postgres(client, zones);
};
