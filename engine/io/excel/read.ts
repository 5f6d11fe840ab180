// A sheet is written to a scratch disk as text, and from there on is a delimited file, with its titles, header and types.
import { limits } from '../../../config/limits.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { closeFile } from '../../../partitions/disk/files.ts';
import type { Outputs } from '../../logical/link.ts';
import { Archive } from '../files/archive.ts';
import { declaredOnly } from '../files/find.ts';
import { scratchFile } from '../files/inputs.ts';
import { madeFrom } from '../files/made-file.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';
import { planTextRead } from '../text/delimited/read.ts';
import { numberSpeller } from './cell-text.ts';
import type { SheetReadOptions } from './options.ts';
import { SharedStrings } from './shared-strings.ts';
import { rowsOf, type SheetRow } from './sheet.ts';
import { openWorkbook } from './workbook.ts';

/** Hardly a cell has it, so a line's number is its row's, though cells may have line feeds. */
const ROW_END = '\x1e';
/** The table's columns are those in which so many first rows have a value. */
const FIRST_ROWS = limits.titleLinesMax + 20;
const CHUNK_LENGTH = 256 * 1024;

const fieldOf = (cell = ''): string => (/[",\r\x1e]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);

/** A row with a value outside the table's columns gets too many fields, and so is a bad row. */
function lineOf({ cells }: SheetRow, left: number, right: number): string {
  let line = '';
  for (let column = 0; column < left; column++)
    if (cells[column] !== undefined) line += `${fieldOf(cells[column])},`;
  for (let column = left; column < Math.max(right, cells.length); column++)
    line += column > left ? `,${fieldOf(cells[column])}` : fieldOf(cells[column]);
  return line;
}

/** `width` is the least number of columns. With `isSampled`, it stops after the first rows. */
async function* textOf(
  batches: AsyncIterable<SheetRow[]>,
  width: number,
  skipHead: number,
  isSampled: boolean,
): AsyncGenerator<Buffer> {
  let [waiting, written, left, right, text] = [[] as SheetRow[], 1, 0, 0, ''];
  function* flush(): Generator<Buffer> {
    if (right === 0) {
      const first = waiting.filter(({ number }) => number > skipHead).slice(0, FIRST_ROWS);
      right = Math.max(1, width, ...first.map(({ cells }) => cells.length));
      left = Math.min(
        right - Math.max(1, width),
        ...first.map(({ cells }) => cells.findIndex((cell) => cell !== undefined)),
      );
    }
    for (const row of waiting.splice(0)) {
      text += ROW_END.repeat(row.number - written) + lineOf(row, left, right);
      written = row.number;
      if (text.length < CHUNK_LENGTH) continue;
      yield Buffer.from(text);
      text = '';
    }
  }
  for await (const rows of batches) {
    waiting = waiting.concat(rows);
    if (right === 0 && waiting.length < skipHead + FIRST_ROWS) continue;
    yield* flush();
    if (isSampled) break;
  }
  yield* flush();
  yield Buffer.from(text + ROW_END);
}

function converted(io: Io, file: Found, options: SheetReadOptions, width: number): Promise<Found> {
  const { signal, isDryRun } = io.job;
  return Archive.use(file, 'an Excel workbook', async (archive) => {
    const workbook = await openWorkbook(archive, options.sheet, signal);
    const scratch = disk.create(await scratchFile(io));
    try {
      const strings = new SharedStrings(scratch);
      await strings.load(archive, workbook.stringsPart, signal);
      const rows = rowsOf(archive, workbook, strings, numberSpeller(options, workbook.isFrom1904));
      return await madeFrom(
        io,
        file,
        archive.input,
        `sheet ${workbook.sheet.name}`,
        textOf(rows, width, options.skipHead ?? 0, isDryRun),
      );
    } finally {
      closeFile(scratch);
      disk.remove(scratch.path);
    }
  });
}

export async function planSheetRead(
  io: Io,
  options: SheetReadOptions,
  declared: SchemaFile | undefined,
  files: Found[],
): Promise<Outputs> {
  if (files.some(({ isExcerpt }) => isExcerpt)) return declaredOnly(declared);
  const made: Found[] = [];
  for (const file of files) made.push(await converted(io, file, options, declared?.fields.length ?? 0));
  const dialect = { delimiter: ',', finalDelimiter: '', quote: '"', lineEnd: ROW_END, encoding: 'UTF-8' };
  return planTextRead(io, { ...options, ...dialect }, declared, made);
}
