// DB2, Oracle, SQL Server, and whatever else has an ODBC driver and speaks standard SQL.
import {
  type Connect,
  type Dialect,
  doubleQuoted,
  isRefusal,
  type Load,
  lostTransaction,
  SAVEPOINT,
  type SqlColumn,
  SqlError,
  type SqlValue,
} from '../database.ts';
import { typeNameOf } from '../types.ts';
import { type Zones, zonesFor } from '../zone.ts';
import { TYPES, usualColumn } from './columns.ts';
import { settingIn, withoutSetting, withSettings } from './connection-string.ts';
import { fetchLines } from './fetch.ts';
import { Link, succeeds } from './link.ts';
import { Merger } from './merger.ts';
import type { Product, Session } from './product.ts';
import { standard } from './standard.ts';

/** Each after a query that only it answers. */
const PRODUCTS: [probe: string, load: () => Promise<{ product: Product }>][] = [
  ['SELECT pg_backend_pid()', () => import('./postgres.ts')],
  ['SELECT 1 FROM SYSIBM.SYSDUMMY1', () => import('./db2.ts')],
  ["SELECT SYS_CONTEXT('USERENV', 'DB_NAME') FROM DUAL", () => import('./oracle.ts')],
  ['SELECT @@TRANCOUNT, XACT_STATE()', () => import('./sql-server.ts')],
  ['SELECT @@sql_mode', () => import('./mariadb.ts')],
];

async function productBehind(link: Link): Promise<Product> {
  for (const [probe, load] of PRODUCTS) if (await succeeds(link.run(probe))) return (await load()).product;
  return standard;
}

class Odbc implements Session {
  readonly dialect: Dialect;
  readonly undoesInserts: boolean;
  readonly link: Link;
  readonly zones: Zones;
  readonly #product: Product;
  #stages = 0;
  #isWriting = false;

  constructor(link: Link, product: Product, zones: Zones) {
    this.link = link;
    this.zones = zones;
    this.#product = product;
    this.dialect = {
      quote: doubleQuoted,
      hasTransactionalDdl: false,
      hasPlaceholders: true,
      insertedRowsMax: 100,
      folded: (name) => name.toUpperCase(),
      typeName: (type) => typeNameOf(type),
      asText: (value) => `CAST(${value} AS VARCHAR(4000))`,
      ...product.dialect,
    };
    this.undoesInserts = this.dialect.hasPlaceholders;
    link.faultOf = product.faultOf;
  }

  async run(sql: string, values?: SqlValue[]): Promise<number> {
    try {
      return await this.link.run(sql, values);
    } catch (error) {
      const { transactionState } = this.#product;
      if (!this.#isWriting || !transactionState || !isRefusal(error)) throw error;
      throw (await this.query(transactionState))[0]?.[0] === '1' ? error : lostTransaction(error);
    }
  }

  async query(sql: string): Promise<(string | null)[][]> {
    const [rows, { truths }] = [await this.link.result(sql), this.#product];
    const textOf = (value: unknown, at: number): string =>
      truths && rows.columns[at].dataType === TYPES.bit ? truths[Number(value !== '0')] : String(value);
    return [...rows].map((row) => row.map((value, at) => (value === null ? null : textOf(value, at))));
  }

  async describe(from: string, isTable: boolean): Promise<SqlColumn[]> {
    const { columnOf, describe } = this.#product;
    const described = await this.link.result(`SELECT * FROM ${from} WHERE 1 = 0`);
    const facts = described.columns.map((own) => ({ ...own, nullable: own.nullable || !isTable }));
    if (describe && facts.length > 0) return describe(this, from, isTable, facts);
    return facts.map((own) => (columnOf ? columnOf(own, usualColumn(own), this) : usualColumn(own)));
  }

  async beginReading(): Promise<undefined> {
    if (this.#product.beforeReading) await this.run(this.#product.beforeReading);
    await this.link.begin();
  }

  copyOut(columns: SqlColumn[], from: string): AsyncIterable<Uint8Array> {
    return this.#product.copyOut?.(this, columns, from) ?? fetchLines(this, this.#product, columns, from);
  }

  async beginWriting(tables: string[], goesOnAfterRefusals: boolean): Promise<void> {
    await this.link.begin();
    await this.#product.lock?.(this, tables);
    this.#isWriting = true;
    if (goesOnAfterRefusals) await this.#requireStatementRollback();
  }

  async mergerFor(load: Load): Promise<Merger | undefined> {
    const { staging } = this.#product;
    const merger = staging && new Merger(this, staging, load);
    await merger?.prepare(`restage_stage_${this.#stages++}`);
    return merger;
  }

  commit(): Promise<void> {
    return this.link.commit();
  }

  close(): Promise<void> {
    return this.link.close();
  }

  /** A driver can be set to undo the whole transaction at an error, which would lose the rows before a refused one. */
  async #requireStatementRollback(): Promise<void> {
    const { set, undo } = this.dialect.savepoint ?? SAVEPOINT;
    await this.run(set);
    await succeeds(this.run('SELECT * FROM restage_no_such_table'));
    // A database that is not known may refuse all work after an error, as PostgreSQL does.
    const goesOn = this.dialect.savepoint || (await succeeds(this.run(`${set}_2`)));
    if (!goesOn || !(await succeeds(this.run(undo))))
      throw new SqlError(
        'other',
        'the driver is set to undo more than the statement that fails, so no row can be set aside',
      );
  }
}

export const connect: Connect = async ({ rest, folder }, _signal, clock) => {
  const given = withoutSetting(withoutSetting(rest, 'zone'), 'padded');
  let link = await Link.open(given, folder);
  const product = await productBehind(link);
  const configured = withSettings(given, product.settings?.(given) ?? {});
  if (configured !== given) link = await link.close().then(() => Link.open(configured, folder));
  const zone = settingIn(rest, 'zone');
  const database = new Odbc(link, product, zonesFor(zone, clock));
  try {
    if (zone && !product.hasZones)
      throw new SqlError(
        'other',
        'a session of this database has no time zone: take zone out of the connection',
      );
    Object.assign(database, await product.setUp?.(database, clock?.atMs ?? Date.now(), zone !== undefined));
  } catch (error) {
    await database.close();
    throw error;
  }
  return database;
};
