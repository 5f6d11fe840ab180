// Loads rows by statements that hold their values, which any database takes.
import {
  countOf,
  type Database,
  equalTo,
  insertInto,
  literal,
  type Load,
  type SqlColumn,
  SqlError,
  type SqlValue,
  type Table,
} from './database.ts';
import type { Lines } from './lines.ts';

const VALUES_MAX = 4000;
const STATEMENT_BYTES_MAX = 1024 * 1024;

/** A keyed line starts with one of these, or with a 1 for each cell that has no value and a 0 for each that has. */
export const [WHOLE, DELETE] = ['', 'D'];

export const NO_ROW_TO_KEEP =
  'some of its cells are marked unchanged, but the table has no row with this key';

type Bind = (column: SqlColumn, text: string | null) => string;

/** Gathers a statement's values, and gives the SQL for each. */
export function binder({ dialect }: Pick<Database, 'dialect'>): { values: SqlValue[]; bind: Bind } {
  const values: SqlValue[] = [];
  const bind: Bind = ({ name, input, type, isForeign, whenEmpty = '' }, given) => {
    const text = given === '' ? whenEmpty : given;
    if (!dialect.takesZeros && text?.includes('\0'))
      throw new SqlError('row', 'text cannot hold the character 0', name);
    if (!dialect.hasPlaceholders) return text === null ? 'NULL' : (input ?? String)(literal(dialect, text));
    if (text === null || input || isForeign) values.push(text);
    else if (type.kind === 'raw') values.push(Buffer.from(text, 'hex'));
    else values.push(type.kind === 'float' ? Number(text) : text);
    return input?.('?') ?? '?';
  };
  return { values, bind };
}

export async function insertRows(database: Database, table: Table, rows: (string | null)[][]): Promise<void> {
  const { values, bind } = binder(database);
  const tuples = rows.map((row) => `(${table.columns.map((column, index) => bind(column, row[index]))})`);
  await database.run(`${insertInto(database.dialect, table)} VALUES ${tuples}`, values);
}

/** How many lines one INSERT may take. */
export function insertedRowsMax(
  { dialect }: Database,
  { columns }: Table,
  { bytes, count }: Lines,
  rowsMax = dialect.insertedRowsMax,
): number {
  const fitting = Math.min(
    (dialect.valuesMax ?? VALUES_MAX) / columns.length,
    (STATEMENT_BYTES_MAX * count) / bytes.length,
  );
  // Few sizes make few statements to prepare.
  return Math.min(rowsMax, 2 ** Math.floor(Math.log2(Math.max(1, fitting))));
}

/** Inserts any number of lines, by as few statements as hold them. */
export async function insertLines(database: Database, table: Table, lines: Lines): Promise<void> {
  const most = insertedRowsMax(database, table, lines);
  for (let done = 0; done < lines.count; done += most)
    await insertRows(database, table, lines.slice(done, done + most).rows());
}

/** Whether the table has a row with these values in these of its columns. */
export async function hasRow(
  database: Database,
  { name, columns }: Table,
  row: (string | null)[],
): Promise<boolean> {
  const { dialect } = database;
  const tests = columns.flatMap(({ name: column, type, isForeign, capacity, input = String }, index) => {
    const isExact =
      ['integer', 'text', 'date'].includes(type.kind) && !isForeign && capacity?.kind !== 'money';
    const text = row[index];
    return isExact && text && !text.includes('\0')
      ? `${dialect.quote(column)} = ${input(literal(dialect, text))}`
      : [];
  });
  return (await countOf(database, `FROM ${name} WHERE ${tests.join(' AND ') || '1 = 1'}`)) > 0;
}

/** To select from, since Oracle and DB2 select nothing without a FROM. */
export const oneRowBeside = (table: string): string => `(SELECT COUNT(*) AS n FROM ${table} WHERE 1 = 0) one`;

/** It reads at most one row. */
export async function isEmptyTable(database: Database, { name }: Table): Promise<boolean> {
  return (await countOf(database, `FROM ${oneRowBeside(name)} WHERE EXISTS (SELECT 1 FROM ${name})`)) === 0;
}

export async function applyRow(
  database: Database,
  load: Load,
  [operation, ...row]: (string | null)[],
): Promise<void> {
  const { name, columns, key } = load;
  const { values, bind } = binder(database);
  const own = (index: number): string => database.dialect.quote(columns[index].name);
  const value = (index: number): string => bind(columns[index], row[index]);
  const keyTest = (): string =>
    key.map((index) => equalTo(columns[index], own(index), () => value(index))).join(' AND ');
  if (operation === DELETE)
    return void (await database.run(`DELETE FROM ${name} WHERE ${keyTest()}`, values));
  const given = [...columns.keys()].filter((index) => !key.includes(index) && operation![index] !== '1');
  const set = (given.length > 0 ? given : key.slice(0, 1)).map((index) => `${own(index)} = ${value(index)}`);
  if ((await database.run(`UPDATE ${name} SET ${set} WHERE ${keyTest()}`, values)) > 0) return;
  if (operation !== WHOLE) throw new SqlError('row', NO_ROW_TO_KEEP);
  await insertRows(database, load, [row]);
}
