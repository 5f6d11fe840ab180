// All of a job's writes to one database are one transaction.
import type { Connection } from '../../../../config/connections.ts';
import { runError } from '../../../../config/diagnostics.ts';
import type { Schema } from '../../../../config/schema.ts';
import { refuseFirstLoad, WATERMARKS } from '../../../contract/night.ts';
import type { Link } from '../../../logical/link.ts';
import { refuseEmptying } from '../../state/empty-guard.ts';
import {
  columnFor,
  columnNamed,
  type Database,
  equalTo,
  inJobZone,
  levelIn,
  literal,
  type SuspendedKeys,
  type Table,
} from '../driver/database.ts';
import { exceptionsSchema, type ExceptionsTarget, settleKeys } from '../driver/exceptions.ts';
import { createTable, type Marks, marksFrom, removeMarks, requireMarks, takeMark } from '../driver/marks.ts';
import {
  blamingDatabase,
  findTable,
  newName,
  openDatabase,
  tableName,
  withDatabase,
} from '../driver/open.ts';
import { outlineOf } from '../driver/sql-text.ts';
import { deletesAll, plainTableName } from '../driver/table-names.ts';
import { runForEachRow } from './each-row.ts';
import { type Apart, LoadMarks } from './load-marks.ts';
import { loadRows, restoreRows } from './load-rows.ts';
import { addColumns } from './new-columns.ts';
import type { TableWrite } from './table-write.ts';

const BEFORE_EARLY_LOAD = 'restage_early';
const SETS_ZONE = /^ set .*\btime[ _]?zone\b/;

/** A table with only the columns of a schema, in its order. */
function narrowed({ name, columns }: Table, schema: Schema): Table {
  return {
    name,
    columns: schema.map((field) => columnFor(columnNamed(columns, field.name, name), field.type)),
  };
}

/** A table that is made anew would get only tonight's changes. */
function refuseLostTable({ io: { job, provenance }, place, effect }: TableWrite): void {
  const firstNight = job.night?.recall('written', job.night.placeOf(place))?.firstNight;
  const remedy = 'Restore it, for a new one would get only the rows that change.';
  const isPartial = provenance.isDiff || provenance.changes.some(({ log }) => log.startsWith(WATERMARKS));
  if (effect === 'merge' && isPartial && firstNight !== undefined && firstNight !== job.night!.id)
    refuseFirstLoad(job.night, 'such table', place, remedy);
}

export class Transaction {
  readonly writes: TableWrite[] = [];
  /** The step that loads the last write that was planned. */
  lastLoad: Link[] = [];
  readonly #connection: Connection;
  readonly #number: number;
  readonly #tables = new Map<string, Table>();
  /** What it has created outside the transaction, and must take away if that fails. */
  readonly #created: string[] = [];
  /** Unset until it has begun. */
  #database!: Database;
  /** Set where a write wants marks, and can have them. */
  #marksTable!: Marks;
  readonly #marks = new Map<TableWrite, LoadMarks>();
  /** The marks that it leaves, by which a commit that gets no answer can be told. */
  readonly #left: { name: string; tick: string }[] = [];
  /** The writes that have taken rows out of their tables. */
  readonly #emptying = new Set<TableWrite>();
  #loadedEarly?: TableWrite;
  #isClosed = false;
  #mayBeCommitted = false;
  #suspended?: SuspendedKeys;

  /** `number` tells it from the job's others. */
  constructor(connection: Connection, number: number) {
    this.#connection = connection;
    this.#number = number;
  }

  add(write: TableWrite): void {
    const { night } = write.io.job;
    const number = this.writes.filter(({ table }) => table === write.table).length;
    if (night) this.#marks.set(write, new LoadMarks(write, night, number));
    this.writes.push(write);
  }

  async begin(): Promise<void> {
    const [first] = this.writes;
    const database = (this.#database = await openDatabase(this.#connection, first.io.job.signal));
    if (this.#isClosed) return database.close();
    const absent = await this.#doing(first, () => this.#findTables());
    const created = this.writes.filter(({ table }) => !this.#tables.has(table));
    created.forEach(refuseLostTable);
    await this.#doing(first, async () => {
      await this.#prepareMarks();
      if (!database.dialect.hasTransactionalDdl) {
        for (const create of absent.splice(0)) this.#created.push(await create());
        await addColumns(database, this.writes, this.#tables);
      }
      const locked = this.writes.flatMap(({ table }) => this.#tables.get(table)?.name ?? []);
      await database.beginWriting(
        [...new Set(locked)].sort(),
        this.writes.some(({ refusalsMax }) => refusalsMax > 0),
      );
      const wasCommitted = await this.#takeLegacyMark();
      // Those that clear a table decide first, for an append to it must be done again just if they are.
      for (const write of this.writes.toSorted((a, b) => Number(!a.cleared) - Number(!b.cleared))) {
        const isCleared = this.#due().some(
          (own) => own !== write && own.table === write.table && own.cleared?.length === 0,
        );
        await this.#marks
          .get(write)
          ?.read(this.#marksTable, isCleared || created.includes(write), wasCommitted);
      }
      for (const create of absent) await create();
      if (database.dialect.hasTransactionalDdl) await addColumns(database, this.writes, this.#tables);
    });
    for (const write of this.#due()) await this.#runAll(write, write.before);
    const suspending = this.writes
      .filter(({ suspends }) => suspends)
      .map(({ table }) => this.#tables.get(table)!.name);
    if (suspending.length > 0)
      this.#suspended = await this.#doing(first, () => database.suspendKeys!(suspending));
    // A table is loaded after those that it refers to, so it is emptied before them.
    for (const write of this.#due().toReversed()) await this.#loading(write, () => this.#clear(write));
  }

  /** Loads the first write's lines as they come, unless its marks have yet to decide. */
  async loadEarly(lines: TableWrite['lines']): Promise<void> {
    const [database, [write]] = [this.#database, this.writes];
    if (!this.#due().includes(write)) return;
    await this.#doing(write, () => database.run(`SAVEPOINT ${BEFORE_EARLY_LOAD}`));
    this.#loadedEarly = write;
    await this.#loading(write, () => loadRows(database, write, this.#tableOf(write), { lines }));
  }

  async undoEarlyLoad(): Promise<void> {
    const write = this.#loadedEarly;
    this.#loadedEarly = undefined;
    if (write)
      await this.#doing(write, () => this.#database.run(`ROLLBACK TO SAVEPOINT ${BEFORE_EARLY_LOAD}`));
  }

  async load(write: TableWrite): Promise<void> {
    const [database, marks] = [this.#database, this.#marks.get(write)];
    const table = this.#tableOf(write);
    if (marks?.state === 'undecided') {
      await this.#doing(write, () => marks.decide(database, table));
      if (this.#due().includes(write)) await this.#runAll(write, write.before);
    }
    if (marks?.state === 'done') return;
    if (this.#emptying.has(write) && write.rowCount() === 0)
      refuseEmptying(write.io, write.place, write.allowEmpty);
    if (write.perRow) return this.#loading(write, () => runForEachRow(database, write));
    const exceptions = write.exceptions
      ? narrowed(this.#tables.get(write.exceptions)!, exceptionsSchema(write.columns))
      : undefined;
    if (write !== this.#loadedEarly)
      await this.#loading(write, () => loadRows(database, write, table, { exceptions }));
    const applied = this.writes.filter((own) => own.table === write.table && own.keyCollisions);
    for (const earlier of write.keyCollisions ? applied.slice(0, applied.indexOf(write)) : [])
      await this.#loading(write, () => restoreRows(database, earlier, write, this.#tableOf(earlier)));
    for (const sequence of (await this.#doing(write, async () => database.advanceSequences?.(table))) ?? [])
      write.io.warn(
        `the sequence ${sequence} may give numbers that were loaded, for this user may not read and move it`,
      );
  }

  async prepare(): Promise<void> {
    const [database, last] = [this.#database, this.writes.at(-1)!];
    await this.#doing(last, async () => {
      await settleKeys(database, this.#suspended?.keys ?? [], (name) => this.#exceptionsOf(name));
      await this.#suspended?.resume();
    });
    for (const write of this.#due())
      await this.#runAll(write, (await this.#marks.get(write)?.dueAfter()) ?? write.after);
    await this.#doing(last, async () => {
      await database.checkDeferred?.();
      for (const marks of this.#marks.values())
        this.#left.push(...(await marks.leave(this.#marksTable, this.#apart)));
    });
  }

  async commit(): Promise<void> {
    this.#mayBeCommitted = true;
    try {
      await this.#database.commit();
    } catch (error) {
      await this.#database.close();
      const isCommitted = await this.#wasCommitted().catch(() => undefined);
      if (isCommitted) return;
      const outcome = isCommitted === false ? 'failed' : 'may or may not have happened';
      throw runError(`the commit ${outcome}: ${(error as Error).message}`, {
        at: { file: this.#connection.name },
      });
    }
    await this.#database.close();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#database?.close();
    for (const table of this.#mayBeCommitted ? [] : this.#created.splice(0))
      await this.#apart((database) => database.run(`DROP TABLE ${table}`));
  }

  #tableOf({ table, columns, perRow }: TableWrite): Table {
    const whole = this.#tables.get(table)!;
    return perRow ? whole : narrowed(whole, columns);
  }

  #due(): TableWrite[] {
    return this.writes.filter((write) => (this.#marks.get(write)?.state ?? 'due') === 'due');
  }

  /** Marks that only guard against an older state are left where this user may leave them. */
  async #prepareMarks(): Promise<void> {
    const all = [...this.#marks.values()];
    if (!all.some(({ isWanted }) => isWanted)) return;
    try {
      this.#marksTable = await requireMarks(this.#database);
    } catch (error) {
      if (all.some(({ isNeeded }) => isNeeded)) throw error;
      for (const marks of all) marks.doWithout();
    }
  }

  /** Whether a run that format 1 of the history knows of committed this transaction, and was then cut short. */
  async #takeLegacyMark(): Promise<boolean> {
    const { mark, isCommitted = false } = this.writes[0].io.job.night?.legacy ?? {};
    if (!mark || ![...this.#marks.values()].some(({ isNeeded }) => isNeeded)) return false;
    const isFound = (await marksFrom(this.#marksTable, `${mark}-${this.#number}`)).length > 0;
    await removeMarks(this.#marksTable, `${mark}-${this.#number}`);
    return isFound || isCommitted;
  }

  /** Gives, for each table that is not there, the work that creates it. */
  async #findTables(): Promise<(() => Promise<string>)[]> {
    const database = this.#database;
    const { dialect } = database;
    const absent = new Map<string, () => Promise<string>>();
    const need = async (given: string, schema: () => Schema, key: number[]): Promise<void> => {
      const found = await findTable(database, given);
      const name = tableName(dialect, given, (part) => newName(dialect, part));
      if (found) this.#tables.set(given, found);
      else if (!absent.has(given))
        absent.set(given, async () => {
          await database.run(createTable(dialect, name, schema(), key));
          this.#tables.set(given, { name, columns: await database.describe(name, true) });
          return name;
        });
    };
    for (const { table, columns, key, exceptions } of this.writes) {
      await need(table, () => columns, key);
      if (exceptions) await need(exceptions, () => exceptionsSchema(this.#tables.get(table)!.columns), []);
    }
    return [...absent.values()];
  }

  async #clear(write: TableWrite): Promise<void> {
    if (!write.cleared) return;
    const [database, { name, columns }] = [this.#database, this.#tableOf(write)];
    const { dialect } = database;
    const tests = write.cleared.map(([at, value]) =>
      equalTo(columns[at], levelIn(dialect, columns[at]), () => literal(dialect, value)),
    );
    const where = tests.length > 0 ? ` WHERE ${tests.join(' AND ')}` : '';
    if ((await database.run(`DELETE FROM ${name}${where}`)) > 0) this.#emptying.add(write);
  }

  #exceptionsOf(name: string): ExceptionsTarget | undefined {
    const write = this.writes.find(
      ({ table, exceptions }) =>
        exceptions && plainTableName(this.#tables.get(table)!.name) === plainTableName(name),
    );
    if (!write) return undefined;
    const table = this.#tables.get(write.table)!;
    const exceptions = narrowed(this.#tables.get(write.exceptions!)!, exceptionsSchema(table.columns));
    return { table, exceptions, moved: (rows) => write.io.count('exceptions', rows) };
  }

  async #runAll(write: TableWrite, statements: string[]): Promise<void> {
    const database = this.#database;
    for (const sql of statements) {
      const rows = await this.#doing(write, async () => database.run(await inJobZone(database, sql)));
      if (statements === write.before && deletesAll(sql, write.table) && (rows > 0 || /truncate/i.test(sql)))
        this.#emptying.add(write);
    }
  }

  /** Undefined where it has left no mark to go by. */
  async #wasCommitted(): Promise<boolean | undefined> {
    const [own] = this.#left;
    if (!own) return undefined;
    return this.#apart(async (database) => {
      await database.beginWriting([], false);
      return (await takeMark({ ...this.#marksTable, database }, own.name))?.at(-1) === own.tick;
    });
  }

  /** On a connection of its own, which a stop does not end. */
  readonly #apart: Apart = (work) =>
    withDatabase(this.#connection, this.#connection.name, new AbortController().signal, work);

  /** For work that gives the database a write's values. A zone that the job's own SQL has set is left alone. */
  #loading(write: TableWrite, work: () => Promise<void>): Promise<void> {
    const { columns } = this.#tableOf(write);
    const isMoved =
      columns.some(({ isInstant }) => isInstant) &&
      (!write.perRow || write.columns.some(({ type }) => type.kind === 'timestamp')) &&
      !this.writes.some(({ before }) =>
        before.some((sql) => SETS_ZONE.test(outlineOf(sql, this.#database.dialect))),
      );
    return this.#doing(write, () => (isMoved && this.#database.inValueZone?.(work)) || work());
  }

  #doing<Result>({ place, io }: TableWrite, work: () => Promise<Result>): Promise<Result> {
    return blamingDatabase(place, io.job.signal, [this.#database], work);
  }
}

/** A job's transactions. They begin together, in one order, so that two jobs do not wait for each other. */
export class Transactions {
  readonly #byAddress = new Map<string, Transaction>();
  #beginning?: Promise<void>;

  to(connection: Connection, address: string): Transaction {
    if (!this.#byAddress.has(address))
      this.#byAddress.set(address, new Transaction(connection, this.#byAddress.size));
    return this.#byAddress.get(address)!;
  }

  get mayBeginEarly(): boolean {
    return [...this.#byAddress.values()].every(({ writes }) => writes.every((write) => write.mayBeginEarly));
  }

  begin(): Promise<void> {
    return (this.#beginning ??= (async () => {
      for (const address of [...this.#byAddress.keys()].sort()) await this.#byAddress.get(address)!.begin();
    })());
  }
}
