// Fetches rows through the driver's own cursor. The package cuts values and leaves out rows without a word, so the
// server is asked for the length of each text and for the number of rows as well.
import { showCount } from '../../../../../config/diagnostics.ts';
import { limits } from '../../../../../config/limits.ts';
import { doubleQuoted, SqlError } from '../database.ts';
import { nullMarkOf } from '../fetched.ts';
import { unpadded } from '../types.ts';
import { succeeds } from './link.ts';
import type { OdbcColumn, Product, Session } from './product.ts';

const BATCH_ROWS_MAX = 1024;
const BATCH_BYTES_MAX = 16 * 1024 * 1024;
const WRITTEN_LENGTH = 256 * 1024;
const LONG_TEXT_BYTES = 1024 * 1024;
/** In hexadecimal, a value of this length is more than a record may be. Only the part that is used takes memory. */
const LONG_BINARY_BYTES = limits.recordBytesMax / 2 + 1;

function fieldOf(value: unknown, { isPadded, respell = isPadded ? unpadded : String }: OdbcColumn): string {
  if (value instanceof ArrayBuffer) return `"${Buffer.from(value).toString('hex')}"`;
  return typeof value === 'string' ? doubleQuoted(respell(value)) : String(value);
}

/** For each column: SQL for its length, where it is text that the server can measure. */
async function lengthsOf(
  { dialect, link }: Session,
  { lengths: ways = [] }: Product,
  columns: OdbcColumn[],
  from: string,
): Promise<(string | undefined)[]> {
  const isTaken = (list: string[]): Promise<boolean> =>
    succeeds(link.result(`SELECT ${list} FROM (SELECT * FROM ${from}) measured WHERE 1 = 0`));
  const found = new Map<OdbcColumn, string>();
  for (const lengthOf of ways) {
    const left = columns.filter(
      (column) => column.type.kind === 'text' && !column.output && !found.has(column),
    );
    const list = left.map(({ name }) => lengthOf(dialect.quote(name)));
    const areAllTaken = left.length > 1 && (await isTaken(list));
    for (const [index, column] of left.entries())
      if (areAllTaken || (await isTaken([list[index]]))) found.set(column, list[index]);
  }
  return columns.map((column) => found.get(column));
}

/** The list of a query, and how to make a line of each row that it gives. */
function selectListOf(
  { dialect }: Session,
  columns: OdbcColumn[],
  lengths: (string | undefined)[],
): { list: string[]; lineOf(row: unknown[]): string } {
  const [list, valuePlaces] = [[] as string[], [] as number[]];
  const addValues = (areLong: boolean): void =>
    columns.forEach(({ name, bufferBytes, output = String }, index) => {
      if ((bufferBytes === Infinity) === areLong)
        valuePlaces[index] = list.push(output(dialect.quote(name))) - 1;
    });
  addValues(false);
  const lengthPlaces = lengths.map((sql) => (sql ? list.push(sql) - 1 : -1));
  // Some drivers give long values only after all the others.
  addValues(true);

  const lineOf = (row: unknown[]): string => {
    let [line, loss] = ['', ''];
    columns.forEach((column, index) => {
      const [value, at] = [row[valuePlaces[index]], lengthPlaces[index]];
      line += (index > 0 ? ',' : '') + (value === null ? nullMarkOf(columns) : fieldOf(value, column));
      if (at >= 0 && typeof value === 'string' && Number(row[at]) > value.length)
        loss ||= `${column.name} has ${showCount(Number(row[at]), 'character')}, of which the driver gives only ${showCount(value.length)}`;
    });
    // A field too many makes it a bad row, and the reader takes that field for the reason.
    return loss ? `${doubleQuoted(loss)},${line}\n` : `${line}\n`;
  };
  return { list, lineOf };
}

export async function* fetchLines(
  session: Session,
  product: Product,
  columns: OdbcColumn[],
  from: string,
): AsyncGenerator<Uint8Array> {
  const fetched = selectListOf(session, columns, await lengthsOf(session, product, columns, from));
  const rowBytes = columns.reduce((sum, { bufferBytes = Infinity }) => sum + bufferBytes, 0);
  const batchRows = Math.min(BATCH_ROWS_MAX, Math.floor(BATCH_BYTES_MAX / rowBytes));
  const hasLongBinary = columns.some(
    ({ type, bufferBytes }) => type.kind === 'raw' && bufferBytes === Infinity,
  );
  const batchesOf = (list: string[], rows: number): AsyncGenerator<unknown[][]> =>
    session.link.batches(
      `SELECT ${list} FROM ${from}${product.readOnly ?? ''}`,
      rows,
      hasLongBinary ? LONG_BINARY_BYTES : LONG_TEXT_BYTES,
    );

  let [text, count, hasGiven] = ['', 0, false];
  async function* linesOf(
    batches: AsyncIterable<unknown[][]>,
    isCounted: boolean,
  ): AsyncGenerator<Uint8Array> {
    let total = 0;
    for await (const rows of batches) {
      if (isCounted && rows.length > 0) total = Number(rows[0][fetched.list.length]);
      for (const row of rows) text += fetched.lineOf(row);
      count += rows.length;
      if (text.length < WRITTEN_LENGTH) continue;
      hasGiven = true;
      yield Buffer.from(text);
      text = '';
    }
    if (isCounted && count !== total)
      throw new SqlError(
        'other',
        `the driver gave ${showCount(count)} of ${showCount(total, 'row')}, and no reason for the rest`,
      );
    yield Buffer.from(text);
  }

  try {
    const counted = [...fetched.list, product.rowCount ?? 'COUNT(*) OVER ()'];
    if (batchRows > 1) return yield* linesOf(batchesOf(counted, batchRows), true);
  } catch (error) {
    if (hasGiven) throw error;
  }
  // A row that is fetched alone cannot be left out, and so needs no count: its error is the fetch's.
  [text, count] = ['', 0];
  yield* linesOf(batchesOf(fetched.list, 1), false);
}
