// What restage asks of a database. Each kind is one object behind these interfaces.
import type { Clock } from '../../../../config/clock.ts';
import type { Address } from '../../../../config/connections.ts';
import type { DataType } from '../../../../config/data-type.ts';
import { type Field, requireColumn } from '../../../../config/schema.ts';
import type { Capacity } from './capacity.ts';
import type { Lines } from './lines.ts';

export interface SqlColumn extends Field {
  /** The database does not say its type, but at most that it is a number. Its values decide. */
  open?: 'number' | 'any';
  /** The type only stands in for the database's own, which reads the text of a value for itself. */
  isForeign?: boolean;
  /** Set where it is known to be in the table's primary key. */
  isKey?: boolean;
  /** The database works it out from the others, and takes no value for it. */
  isComputed?: boolean;
  /** It takes a value in a new row, and cannot be updated. */
  isFixed?: boolean;
  /** A CHAR(n), whose padding is taken off as it is read. */
  isPadded?: boolean;
  /** What its text means depends on the session's zone. */
  isInstant?: boolean;
  capacity?: Capacity;
  /** Set where it has no type, and keeps each value in that value's own. Gives how it takes those of a type. */
  holding?(type: DataType): Pick<SqlColumn, 'type' | 'capacity' | 'input'>;
  /** SQL that gives a value's plain text, and SQL that makes a value of such text. */
  output?(value: string): string;
  input?(text: string): string;
  /** What is stored for empty text, where the database would take that for null. */
  whenEmpty?: string;
  /** For a boolean, and for bytes: SQL that gives true or false, and the text that the bytes hold. */
  wording?(value: string): string;
  /** For a bit string: SQL that gives the number that it spells. */
  asNumber?(value: string): string;
  /** Where = would not find a key: SQL that does. Each call of `value` gives SQL for the key's value. */
  matching?(column: string, value: () => string): string;
}

export interface Table {
  /** As SQL. */
  name: string;
  columns: SqlColumn[];
}

export interface Load extends Table {
  /** Indexes of columns. With none, rows are only inserted, and their lines have no operation. */
  key: number[];
  /** Hears why keyed rows cannot go in batches. */
  onRowByRow?(reason: string): void;
}

/** A database may have columns that differ only in letter case, so the same spelling wins. */
export function columnNamed(columns: SqlColumn[], name: string, table?: string): SqlColumn {
  return columns.find((column) => column.name === name) ?? columns[requireColumn(columns, name, table)];
}

/** As it takes values of a type. */
export function columnFor(column: SqlColumn, type: DataType): SqlColumn {
  return { ...column, ...column.holding?.(type) };
}

export type SqlValue = string | number | Buffer | null;

/** `row` and `duplicate` are refusals of some row's values, after which the transaction goes on. */
export type SqlFault = 'row' | 'duplicate' | 'no table' | 'other';

export class SqlError extends Error {
  readonly fault: SqlFault;
  readonly column: string;

  constructor(fault: SqlFault, message: string, column = '') {
    super(message);
    this.fault = fault;
    this.column = column;
  }
}

export const isRefusal = (error: unknown): error is SqlError =>
  error instanceof SqlError && (error.fault === 'row' || error.fault === 'duplicate');

/** The classes of SQLSTATE for bad data, broken constraints, a view's check, and what a trigger raises. */
export function faultOfState(state = ''): SqlFault {
  if (state === '23505') return 'duplicate';
  if (/^(42P01|3F000|42S02|42704)$/.test(state)) return 'no table';
  return /^(22|23|44|45|P0001|54000)/.test(state) ? 'row' : 'other';
}

/** Names and columns are SQL. */
export interface ForeignKey {
  name: string;
  table: string;
  columns: string[];
  parent: string;
  parentColumns: string[];
}

export type SuspendedKeys = { keys: ForeignKey[]; resume(): Promise<unknown> };

/** A temporary table, from which whole sets of rows are applied. Its columns are n, op, and c0 onwards. */
export interface Stage {
  name: string;
  /** The value of the nth column in the row `s`. */
  value(index: number): string;
  /** Replaces its rows. Each line has a row's number, its operation and its values. */
  fill(lines: Lines): Promise<void>;
  /** `join` and `set` speak of the rows `t` of the table and `s` of the stage. */
  update(join: string, set: [column: string, value: string][], where: string): string;
  remove(join: string, where: string): string;
  /**
   * Has the server run statements for each row in turn, with its number as `this_row`. Those that it refuses go into
   * the temporary table `refusals`, as n, culprit and reason.
   */
  sift?(statements: string[]): Promise<void>;
  refusals: string;
}

/** One connection. */
export interface Database {
  readonly dialect: Dialect;
  /** Gives the number of rows that it matched. */
  run(sql: string, values?: SqlValue[]): Promise<number>;
  /** What stands for the nth value of `run`, counted from 1, where that is not `?`. */
  placeholder?(number: number): string;
  query(sql: string): Promise<(string | null)[][]>;
  /** The columns of a table, or of a query in brackets with an alias. */
  describe(from: string, isTable: boolean): Promise<SqlColumn[]>;
  /** The columns of each unique key of a table, but for its primary key. */
  uniqueKeysOf?(table: string): Promise<string[][]>;
  /** Users' SQL, with its times respelt where the session cannot be in the job's zone. It may name these columns. */
  withJobTimes?(sql: string, columns?: SqlColumn[]): Promise<string>;

  /** Starts a transaction that sees one state, and gives its name if other connections can join it. */
  beginReading(snapshot?: string): Promise<string | undefined>;
  /** Conditions that cut a table into up to so many stretches as it is stored, where that is cheap. */
  stretchesOf?(table: string, count: number): Promise<string[]>;
  /** Gives the text of `fetchedDialect`. `from` is all that follows FROM. */
  copyOut(columns: SqlColumn[], from: string): AsyncIterable<Uint8Array>;

  /** Starts a transaction that has the tables to itself among loads. Readers go on seeing the old rows. */
  beginWriting(tables: string[], goesOnAfterRefusals: boolean): Promise<void>;
  /** Set where an INSERT that fails needs no savepoint, which would slow each down. */
  readonly undoesInserts?: boolean;
  /** Inserts the lines, where there is a quicker way than INSERT. */
  copyIn?(table: Table, lines: Lines): Promise<void>;
  /** Undefined where this user may not have one, or the load needs none. */
  stageFor?(load: Load): Promise<Stage | undefined>;
  /** Does some work with the session in the zone of values: see zone.ts. */
  inValueZone?(work: () => Promise<void>): Promise<void>;
  /** Moves the sequences of some columns past their values. Gives those that this user may not move. */
  advanceSequences?(table: Table): Promise<string[]>;
  /** Without a stage: what applies keyed lines together, or throws a refusal if they must go one by one. */
  mergerFor?(load: Load): Promise<{ merge(lines: Lines): Promise<void> } | undefined>;
  /** Stops checking the foreign keys from and to some tables, and gives them. */
  suspendKeys?(tables: string[]): Promise<SuspendedKeys>;
  /** Makes now any check that would otherwise wait for the commit. */
  checkDeferred?(): Promise<unknown>;
  commit(): Promise<void>;
  /** Ends the connection at once, which undoes any transaction. */
  close(): Promise<void>;
}

/** What some databases can do, whichever driver reaches them. */
export type Abilities = Partial<Database>;

export interface Dialect {
  quote(name: string): string;
  /** Whether a backslash is an escape in a text constant. */
  hasBackslashes?: boolean;
  /** Whether CREATE, DROP and the like are part of a transaction. */
  hasTransactionalDdl: boolean;
  /** Whether `?` stands for a value. */
  hasPlaceholders: boolean;
  /** Gives a placeholder in users' SQL its value's type, where the database would take it for text. */
  typed?(placeholder: string, type: DataType): string;
  /** Whether text may hold the character 0. */
  takesZeros?: boolean;
  savepoint?: { set: string; undo: string; release?: string };
  /** The most rows in one INSERT. */
  insertedRowsMax: number;
  /** The most placeholders in one statement, where that is few. */
  valuesMax?: number;
  /** A number from 0 to 1, new for each row. Without it, a read is not split. */
  random?: string;
  /** How the database spells a name that has no quotes. */
  folded(name: string): string;
  typeName(type: DataType, isKey: boolean): string;
  tableOptions?: string;
  /** What lets an INSERT give values to a column that the database numbers itself. */
  overriding?: string;
  /** What goes before the hexadecimal digits of some bytes. */
  rawPrefix?: string;
  /** A query that keeps its order inside another. */
  nestable?(query: string): string;
  asText(value: string): string;
}

export type Connect = (address: Address, signal: AbortSignal, clock?: Clock) => Promise<Database>;

export const LOCK_WAIT_SECONDS = 600;

export const doubleQuoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export function literal({ hasBackslashes }: Pick<Dialect, 'hasBackslashes'>, text: string): string {
  return `'${text.replace(hasBackslashes ? /['\\]/g : /'/g, '$&$&')}'`;
}

export function namesIn({ quote }: Dialect, columns: { name: string }[]): string {
  return columns.map(({ name }) => quote(name)).join(', ');
}

/** A column as SQL, to be compared with a partition's value, which is text. With no type, it would take 7 and '7' for two. */
export function levelIn({ quote, asText }: Dialect, { name, holding }: SqlColumn): string {
  return holding ? asText(quote(name)) : quote(name);
}

/** Users' SQL, as the session must get it. It may name these columns. */
export async function inJobZone(database: Database, sql: string, columns?: SqlColumn[]): Promise<string> {
  return (await database.withJobTimes?.(sql, columns)) ?? sql;
}

/** `rows` is all of a query from FROM on. */
export const countOf = async (database: Database, rows: string): Promise<number> =>
  Number((await database.query(`SELECT COUNT(*) ${rows}`))[0][0]);

/** The columns of a temporary table for the rows of a table `t`. */
export function stagedColumns({ quote }: Dialect, { columns }: Table): string[] {
  return columns.map(({ name }, index) => `t.${quote(name)} AS C${index}`);
}

/** All of an INSERT that comes before its rows. */
export function insertInto(dialect: Dialect, { name, columns }: Table): string {
  return `INSERT INTO ${name} (${namesIn(dialect, columns)}) ${dialect.overriding ?? ''}`.trim();
}

/** SQL for whether a column has a key's value. Each call of `value` gives SQL for that. */
export function equalTo({ matching }: SqlColumn, column: string, value: () => string): string {
  return matching?.(column, value) ?? `${column} = ${value()}`;
}

export const SAVEPOINT = {
  set: 'SAVEPOINT restage',
  undo: 'ROLLBACK TO SAVEPOINT restage',
  release: 'RELEASE SAVEPOINT restage',
};

export const lostTransaction = ({ message }: SqlError): SqlError =>
  new SqlError('other', `a row is refused, and the whole transaction was undone with it: ${message}`);

/** Gives the database's error, if any, once the work is undone. It throws where the transaction cannot go on. */
export async function attempt(
  database: Database,
  work: () => Promise<unknown>,
): Promise<SqlError | undefined> {
  const { set, undo, release } = database.dialect.savepoint ?? {};
  let failure: SqlError | undefined;
  if (set) await database.run(set);
  try {
    await work();
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    if (undo)
      await database.run(undo).catch(() => Promise.reject(isRefusal(error) ? lostTransaction(error) : error));
    failure = error;
  }
  if (release) await database.run(release);
  return failure;
}
