// Finds the table on a sheet, and gives its rows as comma-separated lines.
import { limits } from '../../../config/limits.ts';
import type { SheetRow } from './sheet.ts';

/** Hardly a cell has it, so a line's number is its row's, though cells may have line feeds. */
export const ROW_END = '\x1e';
/** So many rows with values tell where the table is. */
const FIRST_ROWS = limits.titleLinesMax + 20;
const CHUNK_LENGTH = 64 * 1024;

/** The table's first column, and the one after its last. */
type Columns = [left: number, right: number];

const fieldOf = (cell = ''): string => (/[",\r\x1e]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);

/** Titles may stand in other columns. The table starts at a row with over half as many values as the fullest. */
function columnsOf(rows: SheetRow[], width: number): Columns {
  const counts = rows.map(({ cells }) => cells.filter(Boolean).length);
  const most = Math.max(...counts);
  const table = rows.slice(counts.findIndex((count) => 2 * count > most));
  const right = Math.max(width, ...table.map(({ cells }) => cells.length));
  return [Math.min(right - width, ...table.map(({ cells }) => cells.findIndex(Boolean))), right];
}

/** A row with a value outside the table's columns gets too many fields, and so is a title or a bad row. */
function lineOf({ cells }: SheetRow, [left, right]: Columns): string {
  let line = '';
  for (let column = 0; column < left; column++)
    if (cells[column] !== undefined) line += `${fieldOf(cells[column])},`;
  for (let column = left; column < Math.max(right, cells.length); column++)
    line += column > left ? `,${fieldOf(cells[column])}` : fieldOf(cells[column]);
  return line;
}

/** `width` is the least number of columns. With `isSampled`, it stops after the first rows. */
export async function* textOf(
  batches: AsyncIterable<SheetRow[]>,
  width: number,
  isSampled: boolean,
): AsyncGenerator<Buffer> {
  let [waiting, written, text] = [[] as SheetRow[], 1, ''];
  let columns: Columns | undefined;
  function* flush(): Generator<Buffer> {
    columns ??= columnsOf(waiting.slice(0, FIRST_ROWS), width);
    for (const row of waiting.splice(0)) {
      text += ROW_END.repeat(row.number - written) + lineOf(row, columns);
      written = row.number;
      if (text.length < CHUNK_LENGTH) continue;
      yield Buffer.from(text);
      text = '';
    }
  }
  for await (const rows of batches) {
    waiting = waiting.concat(rows);
    if (!columns && waiting.length < FIRST_ROWS) continue;
    yield* flush();
    if (isSampled) break;
  }
  yield* flush();
  yield Buffer.from(text + ROW_END);
}
