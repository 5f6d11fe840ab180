// A write that runs the user's statements for each row, with the row's values bound to them.
import { jobError } from '../../../../config/diagnostics.ts';
import { namesOf, plainField, requireColumn, type Schema } from '../../../../config/schema.ts';
import type { Link } from '../../../logical/link.ts';
import type { Io } from '../../io.ts';
import { attempt, type Database, type Dialect, inJobZone, isRefusal, SqlError } from '../driver/database.ts';
import { binder } from '../driver/row-statements.ts';
import { outlineOf, tokensOf } from '../driver/sql-text.ts';
import type { Match } from './fit.ts';
import type { TableWrite } from './table-write.ts';

type Quoting = Pick<Dialect, 'hasBackslashes'>;
type Row = (string | null)[];

/** Text and the names of columns in turn, starting with text. */
function piecesOf(sql: string, quoting: Quoting): string[] {
  const [tokens, pieces] = [tokensOf(sql, quoting), ['']];
  for (let at = 0; at < tokens.length; at++) {
    const [before, { text }, next] = [tokens[at - 1], tokens[at], tokens[at + 1]];
    const isQuoted = next?.kind === 'quoted' && next.text.startsWith('"');
    // PostgreSQL has a::text, and a[1:n].
    const isApart = before?.text !== ':' && before?.kind !== 'word';
    if (text === ':' && isApart && (isQuoted || next?.kind === 'word')) {
      pieces.push(isQuoted ? next.text.slice(1, -1).replaceAll('""', '"') : next.text, '');
      at++;
    } else pieces[pieces.length - 1] += text;
  }
  return pieces;
}

/** The columns that the statements name. A row needs one to be spooled, so it is the first if they name none. */
export function boundColumns(io: Io, { schema }: Link, statements: string[], quoting: Quoting): Match[] {
  return io.at(['each'], () => {
    if (statements.length === 0) throw jobError('expected a statement');
    const names = statements.flatMap((sql) => piecesOf(sql, quoting).filter((_, at) => at % 2 === 1));
    const sources = (names.length > 0 ? names : namesOf(schema).slice(0, 1)).map((name) =>
      requireColumn(schema, name),
    );
    return [...new Set(sources)].map((source) => ({ source, column: plainField(schema[source]) }));
  });
}

export const isInsert = (sql: string, quoting: Quoting): boolean =>
  outlineOf(sql, quoting).startsWith(' insert ');

/** Gives what runs a statement for a row, and tells how many rows that matched. */
async function prepared(
  database: Database,
  sql: string,
  columns: Schema,
): Promise<(row: Row) => Promise<number>> {
  const { dialect } = database;
  const pieces = piecesOf(await inJobZone(database, sql), dialect).map((piece, at) =>
    at % 2 === 1 ? requireColumn(columns, piece) : piece,
  );
  const used = pieces.filter((piece) => typeof piece === 'number');
  const placeholder = (index: number): string => {
    const mark = database.placeholder?.([...new Set(used)].indexOf(index) + 1) ?? '?';
    return dialect.typed?.(mark, columns[index].type) ?? mark;
  };
  const text = pieces.map((piece) => (typeof piece === 'number' ? placeholder(piece) : piece)).join('');
  const bound = database.placeholder ? [...new Set(used)] : used;
  return async (row) => {
    const { values, bind } = binder({ dialect: { ...dialect, hasPlaceholders: true } });
    for (const index of bound) bind(columns[index], row[index]);
    return database.run(text, values);
  };
}

/** A row that the database refuses leaves nothing behind, and is noted in the write. */
export async function runForEachRow(database: Database, write: TableWrite): Promise<void> {
  const { each, otherwise } = write.perRow!;
  const { dialect } = database;
  const workOf = async (statements: string[]) => {
    const runs: ((row: Row) => Promise<number>)[] = [];
    for (const sql of statements) runs.push(await prepared(database, sql, write.columns));
    return async (row: Row): Promise<{ matched: number; failure?: SqlError }> => {
      let [matched, done] = [0, 0];
      const failure = await attempt(database, async () => {
        for (; done < runs.length; done++) matched += await runs[done](row);
      });
      if (failure && !isRefusal(failure)) throw failure;
      if (failure && done > 0 && !dialect.savepoint)
        throw new SqlError(
          'other',
          `a row is refused, and half of its work cannot be undone: ${failure.message}`,
        );
      return { matched, failure };
    };
  };
  const [first, second] = [await workOf(each), await workOf(otherwise)];
  const inserts = isInsert(each[0], dialect);
  write.refusals = [];
  for await (const lines of write.lines())
    for (const [index, row] of lines.rows().entries()) {
      const tried = await first(row);
      const hasMissed = inserts
        ? tried.failure?.fault === 'duplicate'
        : !tried.failure && tried.matched === 0;
      const { failure } = hasMissed && otherwise.length > 0 ? await second(row) : tried;
      if (failure) write.refusals.push([lines.first + index, failure.column, failure.message]);
      if (write.refusals.length > write.refusalsMax) return;
    }
}
