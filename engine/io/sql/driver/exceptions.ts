// Rows that break a constraint in a bulk load go to a table of exceptions: the table's columns as text, and the reason.
import { STRING } from '../../../../config/data-type.ts';
import { runError, showCount } from '../../../../config/diagnostics.ts';
import type { Schema } from '../../../../config/schema.ts';
import { countOf, type Database, type ForeignKey, literal, namesIn, type Table } from './database.ts';
import { Lines } from './lines.ts';
import { Loader } from './loader.ts';

const REASON_COLUMN = 'reject_reason';

export function exceptionsSchema(columns: Schema): Schema {
  return [...columns, { name: REASON_COLUMN }].map(({ name }) => ({ name, type: STRING, nullable: true }));
}

/** `exceptions` has the columns that the rows have values for. */
export async function recordExceptions(
  database: Database,
  exceptions: Table,
  rows: (string | null)[][],
): Promise<void> {
  const loader = new Loader(database, { ...exceptions, key: [] }, 0);
  const kept = database.dialect.takesZeros
    ? rows
    : rows.map((row) => row.map((text) => text && text.replaceAll('\0', '\\0')));
  if (rows.length > 0) await loader.load(Lines.of(kept));
  if (loader.refusals.length > 0)
    throw runError(`${exceptions.name} refuses a row: ${loader.refusals[0][2]}`);
}

/** A table that is being loaded, and where its bad rows go. */
export interface ExceptionsTarget {
  table: Table;
  /** It has the table's columns, in their order. */
  exceptions: Table;
  moved(rows: number): void;
}

function orphansOf({ table, columns, parent, parentColumns }: ForeignKey): string {
  const matches = columns.map((column, index) => `p.k${index} = ${table}.${column}`);
  // MySQL lets a statement read the table that it changes only through a derived table.
  const keys = `SELECT DISTINCT ${parentColumns.map((column, index) => `${column} AS k${index}`)} FROM ${parent}`;
  const present = columns.map((column) => `${table}.${column} IS NOT NULL`);
  return `FROM ${table} WHERE ${present.join(' AND ')} AND NOT EXISTS (SELECT 1 FROM (${keys}) p WHERE ${matches.join(' AND ')})`;
}

/** Moves out the rows that refer to none, and then those that referred to them. Without a table of exceptions, they fail the run. */
export async function settleKeys(
  database: Database,
  keys: ForeignKey[],
  targetOf: (table: string) => ExceptionsTarget | undefined,
): Promise<void> {
  const { dialect } = database;
  for (let hasMoved = true; hasMoved;) {
    hasMoved = false;
    for (const key of keys) {
      const rows = await countOf(database, orphansOf(key));
      if (rows === 0) continue;
      const [target, reason] = [targetOf(key.table), `it breaks the foreign key ${key.name}`];
      if (!target)
        throw runError(`${showCount(rows, 'row')} of ${key.table} would break the foreign key ${key.name}`, {
          hint: 'To set such rows of a table aside, give the stage that writes it a table of exceptions.',
        });
      const { table, exceptions } = target;
      const values = table.columns.map(({ name, type, output = String }) => {
        const value = dialect.quote(name);
        return dialect.asText(
          type.kind === 'raw' && output === String ? `hex(${value})` : `(${output(value)})`,
        );
      });
      await database.run(
        `INSERT INTO ${exceptions.name} (${namesIn(dialect, exceptions.columns)}) SELECT ${values}, ${literal(dialect, reason)} ${orphansOf(key)}`,
      );
      await database.run(`DELETE ${orphansOf(key)}`);
      target.moved(rows);
      hasMoved = true;
    }
  }
}
