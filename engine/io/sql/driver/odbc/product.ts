// What differs between the databases behind ODBC.
import type { Abilities, Database, Dialect, SqlColumn, SqlFault, Table } from '../database.ts';
import type { Zones } from '../zone.ts';
import type { ColumnFacts, Diagnostic, Link } from './link.ts';

export interface OdbcColumn extends SqlColumn {
  /** How much the package sets aside for each value that it fetches. Infinity where it fetches them piece by piece. */
  bufferBytes?: number;
  /** Puts the database's own spelling of a value into the usual one. */
  respell?(text: string): string;
}

/** The database, as a product sees it. */
export interface Session extends Database {
  readonly link: Link;
  readonly zones: Zones;
}

/** The parts of the statements that apply staged rows `s` to a table's rows `t`. All are SQL. */
export interface Merge {
  table: Table;
  source: string;
  join: string;
  set: [column: string, value: string][];
  values: string[];
  /** Conditions on `s`. */
  isDelete: string;
  isPut: string;
}

/** How keyed rows go to the server, and from there into their table, together. */
export interface Staging {
  /**
   * Creates an empty temporary table with the columns OP, and C0 onwards, and gives its name. Without it, each
   * statement carries its rows, as a union of selections from `oneRowTable`.
   */
  create?(session: Session, name: string, table: Table): Promise<string>;
  oneRowTable?: string;
  /** What empties the temporary table, where DELETE is slow; and what tells the optimiser of its rows. */
  clear?(name: string): string;
  analyze?(name: string): string;
  /** Where values are staged as text: makes the column's value of one. */
  value?(column: SqlColumn, staged: string): string;
  /** The first value if the condition holds, and otherwise the second. */
  either?(condition: string, kept: string, given: string): string;
  remove?(merge: Merge): string;
  put?(merge: Merge, session: Session): string[];
}

export interface Product {
  /** What its driver must be told, beyond the user's connection string. */
  settings?(connectionString: string): Record<string, string | number>;
  /** `atMs` is the job's scheduled time. */
  setUp?(session: Session, atMs: number, isZoneGiven: boolean): Promise<Abilities | void>;
  /** Whether a session has a time zone. */
  hasZones?: boolean;
  dialect: Partial<Dialect>;
  faultOf?(diagnostic: Diagnostic): SqlFault | undefined;

  /** The text of a boolean in the catalog, where code that is shared with a native driver reads it. */
  truths?: [no: string, yes: string];

  /** Corrects the usual reading of what the driver says of a column. */
  columnOf?(facts: ColumnFacts, usual: OdbcColumn, session: Session): OdbcColumn;
  /** In place of that, where the server tells more than its driver. */
  describe?(session: Session, from: string, isTable: boolean, facts: ColumnFacts[]): Promise<OdbcColumn[]>;

  /** What must run before a read's transaction starts. */
  beforeReading?: string;
  /** SQL for the number of characters in a text, at most that of its UTF-16 units. The first that the server takes is used. */
  lengths?: ((value: string) => string)[];
  /** SQL for the number of rows in the whole result, and what ends a query that changes nothing. */
  rowCount?: string;
  readOnly?: string;
  /** Where its driver would hold the whole result. */
  copyOut?(session: Session, columns: OdbcColumn[], from: string): AsyncIterable<Uint8Array>;

  /** Has the tables to itself among loads, and lets readers in. */
  lock?(session: Session, tables: string[]): Promise<void>;
  /** Where an error may undo the transaction: a query that gives 1 if it is still there. */
  transactionState?: string;
  staging?: Staging;
}
