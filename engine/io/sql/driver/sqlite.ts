import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import Libsql from 'libsql';
import { type DataType, DFLOAT, INT64, scaleOf, STRING } from '../../../../config/data-type.ts';
import { showPath } from '../../../../config/diagnostics.ts';
import { PUBLIC } from '../../../../partitions/disk/disk.ts';
import { makeFolders } from '../../../../partitions/disk/files.ts';
import { SAFE_DIGITS } from '../../../../partitions/values/number-text.ts';
import {
  type Connect,
  type Database,
  type Dialect,
  doubleQuoted,
  literal,
  LOCK_WAIT_SECONDS,
  SAVEPOINT,
  type SqlColumn,
  SqlError,
  type SqlValue,
  type SuspendedKeys,
} from './database.ts';
import { nullMarkOf } from './fetched.ts';
import { sqlType, type SqlType, typeNameOf } from './types.ts';

const ROWS_AT_ONCE = 4096;
const STATEMENTS_KEPT_MAX = 256;
const RETRY_MS = 20;

const isLong = (type: DataType): boolean =>
  type.name === 'uint64' || (type.kind === 'decimal' && type.precision > SAFE_DIGITS);

const dialect: Dialect = {
  quote: doubleQuoted,
  hasTransactionalDdl: true,
  hasPlaceholders: true,
  // A number that it would round stays text, as in a column that `create` has made.
  typed: (placeholder, type) =>
    (type.kind === 'integer' || type.kind === 'decimal') && !isLong(type)
      ? `CAST(${placeholder} AS NUMERIC)`
      : placeholder,
  takesZeros: true,
  savepoint: SAVEPOINT,
  insertedRowsMax: 1000,
  folded: (name) => name,
  typeName(type) {
    const name = typeNameOf(type, { int32: 'INT', uint16: 'INT' });
    // A type with TEXT in its name keeps every digit.
    return isLong(type) ? name.replace('DECIMAL', 'DECIMAL_TEXT') : name;
  },
  asText: (value) => `CAST(${value} AS TEXT)`,
};

/** Integers and decimals are bound as text, which keeps their digits. */
const holding: SqlColumn['holding'] = (type) =>
  type.kind === 'integer' || type.kind === 'decimal'
    ? { type, capacity: { kind: 'affinity', isText: false }, input: (text) => `CAST(${text} AS NUMERIC)` }
    : { type };

/** SQLite itself gives CHAR(n) no meaning, so rows that others wrote may have their padding. */
const paddedText = (length: number): SqlType => ({
  type: STRING,
  isPadded: true,
  output: (value) => `rtrim(${value})`,
  input: (text) => `rtrim(${text})`,
  matching: (column, value) =>
    `${column} BETWEEN rtrim(${value()}) AND ${value()} || printf('%${length}s', '') AND rtrim(${column}) = rtrim(${value()})`,
});

/** Names of number types, beyond those that all databases share. */
const NUMBER_NAMES = /\b(u?int\d*|integer|num|(small)?money|currency)\b/i;

/** SQLite holds no column to the length or the width that it declares. Parts of the type's name decide what it stores. */
function typeOf(declared: string): SqlType {
  const { type, open, isForeign } = sqlType(declared);
  const isInteger = /int/i.test(declared);
  const keepsText = !isInteger && /char|clob|text|blob/i.test(declared);
  // Under any other name, even STRING, it keeps text that looks like a number as one.
  const isText = type.kind !== 'decimal' && !NUMBER_NAMES.test(declared);
  const capacity = keepsText ? undefined : ({ kind: 'affinity', isText } as const);
  if (declared === '') return { type, open: 'any', holding };
  if (type.kind === 'raw') return { type };
  if (type.kind === 'integer') return { type: isForeign ? type : INT64 };
  if (type.kind === 'float' || (!isInteger && !keepsText && /real|floa|doub/i.test(declared)))
    return { type: DFLOAT };
  if (type.kind !== 'text') return { type, open, isForeign, capacity };
  if (/^(n?char|character)\s*\(\s*\d+\s*\)$/i.test(declared)) return paddedText(type.length ?? 0);
  return isForeign ? { type, open: 'any', isForeign, capacity } : { type: STRING, capacity };
}

/** A value of any class, as a field. A column's type says only which is most likely. */
function fieldOf({ name, type, open, output = String }: SqlColumn, nullMark: string): string {
  const value = output(doubleQuoted(name));
  const fixed = `printf('%.${scaleOf(type)}f', ${value})`;
  const isFixed = type.kind === 'decimal' && !open;
  const real = isFixed
    ? `iif(CAST(${fixed} AS REAL) = ${value}, ${fixed}, quote(${value}))`
    : `quote(${value})`;
  const quoted = (text: string): string => `'"' || ${text} || '"'`;
  const text = quoted(`replace(${value}, '"', '""')`);
  return type.kind === 'raw'
    ? `iif(${value} IS NULL, '${nullMark}', ${quoted(`hex(${value})`)})`
    : `CASE typeof(${value}) WHEN 'text' THEN ${text} WHEN 'null' THEN '${nullMark}' WHEN 'integer' THEN ${value}
        WHEN 'real' THEN ${real} ELSE ${open ? quoted(`hex(${value})`) : text} END`;
}

/** An expression may be only so deep. */
function concatenated(parts: string[]): string {
  const half = parts.length >> 1;
  return half === 0
    ? parts[0]
    : `(${concatenated(parts.slice(0, half))} || ',' || ${concatenated(parts.slice(half))})`;
}

/** A quoted table's own name, as a text constant. */
const nameOf = (table: string): string =>
  literal(dialect, /"((?:[^"]|"")*)"$/.exec(table)![1].replaceAll('""', '"'));

function rowsOf(file: Libsql.Database, sql: string): (string | null)[][] {
  const rows = file.prepare(sql).raw().safeIntegers().all() as unknown[][];
  return rows.map((row) => row.map((value) => (value === null ? null : String(value))));
}

/** The driver blocks its thread, so it never waits for a lock: `#retrying` does. */
class Sqlite implements Database {
  readonly dialect = dialect;
  readonly #path: string;
  readonly #signal: AbortSignal;
  readonly #statements = new Map<string, Libsql.Statement>();
  #file?: Libsql.Database;

  constructor(path: string, signal: AbortSignal) {
    this.#path = path;
    this.#signal = signal;
  }

  run(sql: string, values?: SqlValue[]): Promise<number> {
    return this.#retrying((file) => {
      if (!values) return (file.exec(sql), Number(rowsOf(file, 'SELECT changes()')[0][0]));
      if (this.#statements.size >= STATEMENTS_KEPT_MAX) this.#statements.clear();
      if (!this.#statements.has(sql)) this.#statements.set(sql, file.prepare(sql));
      return this.#statements.get(sql)!.run(values).changes;
    });
  }

  query(sql: string): Promise<(string | null)[][]> {
    return this.#retrying((file) => rowsOf(file, sql));
  }

  async describe(from: string, isTable: boolean): Promise<SqlColumn[]> {
    if (!existsSync(this.#path))
      throw new SqlError('no table', `there is no database ${showPath(this.#path)}`);
    const columns = await this.#retrying((file) => file.prepare(`SELECT * FROM ${from}`).columns());
    const facts = isTable
      ? await this
          .query(`SELECT name, "notnull", pk > 0, type = 'ANY' AND (SELECT strict FROM pragma_table_list(${nameOf(from)})), hidden > 1
          FROM pragma_table_xinfo(${nameOf(from)})`)
      : [];
    return columns.map(({ name, type }) => {
      // In a STRICT table, ANY keeps every value as it comes, as no type does elsewhere.
      const [, isRequired, isKey, isAny, isComputed] = facts.find(([own]) => own === name) ?? [];
      return {
        ...typeOf(isAny === '1' ? '' : (type ?? '')),
        name,
        nullable: isRequired !== '1',
        isKey: isKey === '1',
        isComputed: isComputed === '1',
      };
    });
  }

  async uniqueKeysOf(table: string): Promise<string[][]> {
    const rows = await this.query(`SELECT json_group_array(c.name)
      FROM pragma_index_list(${nameOf(table)}) i, pragma_index_info(i.name) c
      WHERE i."unique" AND NOT i.partial AND i.origin <> 'pk' GROUP BY i.name HAVING min(c.cid) >= 0`);
    return rows.map(([names]) => JSON.parse(names!) as string[]);
  }

  async beginReading(): Promise<undefined> {
    await this.run('PRAGMA query_only = ON; BEGIN');
    await this.query('SELECT count(*) FROM sqlite_schema');
  }

  /** The driver cuts text at a zero byte, and panics at text that is not UTF-8, so it is given only bytes. */
  async *copyOut(columns: SqlColumn[], from: string): AsyncIterable<Uint8Array> {
    const sql = `SELECT CAST(${concatenated(columns.map((column) => fieldOf(column, nullMarkOf(columns))))} || char(10) AS BLOB) FROM ${from}`;
    const rows = await this.#retrying((file) => file.prepare(sql).raw().iterate() as Iterator<Buffer[]>);
    for (let isDone = false; !isDone; await nextTurn()) {
      yield await this.#retrying(() => {
        const lines: Buffer[] = [];
        for (let row; lines.length < ROWS_AT_ONCE && !(isDone = Boolean((row = rows.next()).done));)
          lines.push(row.value[0]);
        return Buffer.concat(lines);
      });
    }
  }

  /** Spilling its cache would lock readers out for the rest of the load. */
  async beginWriting(): Promise<void> {
    makeFolders(dirname(this.#path), PUBLIC);
    await this.run('PRAGMA foreign_keys = ON; PRAGMA cache_size = -262144; BEGIN IMMEDIATE');
  }

  async suspendKeys(tables: string[]): Promise<SuspendedKeys> {
    const list = tables.map(nameOf);
    const rows = await this.query(`SELECT t.name, k."table", k.id, json_group_array(k."from"),
        json_group_array(coalesce(k."to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1)))
      FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
      WHERE t.type = 'table' AND (t.name COLLATE NOCASE IN (${list}) OR k."table" COLLATE NOCASE IN (${list})) GROUP BY 1, 3`);
    await this.run('PRAGMA defer_foreign_keys = ON');
    const names = (json: string): string[] => (JSON.parse(json) as string[]).map(doubleQuoted);
    const keys = (rows as string[][]).map(([table, parent, , own, theirs]) => ({
      ...{ name: `to ${parent}`, table: doubleQuoted(table), parent: doubleQuoted(parent) },
      ...{ columns: names(own), parentColumns: names(theirs) },
    }));
    return { keys, resume: () => this.run('PRAGMA defer_foreign_keys = OFF') };
  }

  async checkDeferred(): Promise<void> {
    const [[table, parent] = []] = await this
      .query(`SELECT k."table", k.parent FROM sqlite_schema t, pragma_foreign_key_check(t.name) k
      WHERE t.type = 'table' AND t.sql LIKE '%INITIALLY%DEFERRED%' LIMIT 1`);
    if (table) throw new SqlError('other', `${table} has a row that refers to none of ${parent}`);
  }

  async commit(): Promise<void> {
    await this.run('COMMIT');
  }

  /** The file stays open for as long as a statement lives, so its transaction must be ended here. */
  async close(): Promise<void> {
    if (!this.#file?.open) return;
    if (this.#file.inTransaction) this.#file.exec('ROLLBACK');
    this.#file.close();
  }

  async #retrying<Result>(work: (file: Libsql.Database) => Result): Promise<Result> {
    for (const startMs = performance.now(); ; await sleep(RETRY_MS)) {
      if (this.#file?.open === false || this.#signal.aborted)
        throw new SqlError('other', 'the database is closed');
      const wasInTransaction = this.#file?.inTransaction;
      try {
        return work((this.#file ??= new Libsql(this.#path)));
      } catch (error) {
        const { code = '', message } = error as NodeJS.ErrnoException;
        if (code.startsWith('SQLITE_BUSY') && performance.now() - startMs < 1000 * LOCK_WAIT_SECONDS)
          continue;
        // ON CONFLICT ROLLBACK, and a trigger's RAISE, can end the whole transaction.
        const goesOn =
          /^SQLITE_(CONSTRAINT|MISMATCH|TOOBIG)/.test(code) && wasInTransaction === this.#file!.inTransaction;
        const fault = !goesOn ? 'other' : /_(PRIMARYKEY|UNIQUE)$/.test(code) ? 'duplicate' : 'row';
        throw new SqlError(
          message.startsWith('no such table') ? 'no table' : fault,
          message,
          /^NOT NULL .*\.(.*)/.exec(message)?.[1],
        );
      }
    }
  }
}

export const connect: Connect = async ({ rest, folder }, signal) =>
  new Sqlite(resolve(folder, rest.replace(/^\/\/|\?padded=\w*$/g, '')), signal);
