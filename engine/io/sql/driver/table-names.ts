// What the text of a statement says of the tables that it uses.
import { checksumOf } from '../../../../partitions/kernels/checksum.ts';

const LEADING_COMMENTS = String.raw`^(?:\s|--.*|/\*[^]*?\*/)*`;
const DELETES = new RegExp(
  String.raw`${LEADING_COMMENTS}(delete|truncate)\s+(?:from\s+|table\s+)?(?:only\s+)?([^\s;]+)([^]*)`,
  'i',
);
const INSERTS_ROWS = /\binsert\s+into\s+([^\s(]+)[^]*\bselect\b/i;
const AVOIDS_REPEATS = /\b(on\s+conflict|on\s+duplicate|not\s+exists|not\s+in|except|minus|is\s+null)\b/i;

const partsOf = (table: string): string[] => table.replace(/["`]/g, '').toLowerCase().split('.');

export const plainTableName = (table: string): string => partsOf(table).at(-1)!;

/** Two names with different schemas are different tables. */
export function namesTable(sql: string, table: string): boolean {
  const [name, schema] = partsOf(table).toReversed();
  return (sql.match(/[\p{L}\p{N}_$."`]+/gu) ?? []).some((word) => {
    const [own, ownSchema] = partsOf(word).toReversed();
    return own === name && (ownSchema === undefined || ownSchema === (schema ?? ownSchema));
  });
}

/** If a statement takes rows out of this table: which, as a query from FROM on. */
export function rowsDeletedBy(sql: string, table: string): string | undefined {
  const [, verb, name, rest] = DELETES.exec(sql) ?? [];
  if (!verb || plainTableName(name) !== plainTableName(table)) return undefined;
  return `FROM ${name} ${verb.toLowerCase() === 'delete' ? rest : ''}`;
}

export const tableDeletedBy = (sql: string): string | undefined => DELETES.exec(sql)?.[2];

/** The name of the ledger's note of what a work's `sql` has deleted from a table. */
export const deletionsName = (work: string, connection: string, table: string): string =>
  checksumOf(`${work} ${connection} ${plainTableName(table)}`);

export const deletesAll = (sql: string, table: string): boolean =>
  rowsDeletedBy(sql, table) !== undefined && !/\bwhere\b/i.test(sql);

/** The table to which a statement adds selected rows, each time it is run, if none of `all` takes any out of it. */
export function tableAppendedBy(sql: string, all: string[]): string | undefined {
  const [, table] = INSERTS_ROWS.exec(sql) ?? [];
  return table && !AVOIDS_REPEATS.test(sql) && !all.some((other) => rowsDeletedBy(other, table))
    ? table
    : undefined;
}
