// A sheet is written to a scratch disk as text, and from there on is a delimited file, with its titles, header and types.
import type { SchemaFile } from '../../../config/schema-file.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { closeFile, openFile, writeWhole } from '../../../partitions/disk/files.ts';
import type { Outputs } from '../../logical/link.ts';
import { excerpting, type Shorten } from '../excerpt.ts';
import { Archive } from '../files/archive.ts';
import { declaredOnly } from '../files/find.ts';
import { scratchFile } from '../files/inputs.ts';
import { madeFrom } from '../files/made-file.ts';
import { textFormat } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';
import { planTextRead } from '../text/delimited/read.ts';
import { numberSpeller } from './cell-text.ts';
import type { SheetReadOptions } from './options.ts';
import { SharedStrings } from './shared-strings.ts';
import { ROW_END, textOf } from './sheet-text.ts';
import { rowsOf } from './sheet.ts';
import { openWorkbook } from './workbook.ts';

const DIALECT = { delimiter: ',', finalDelimiter: '', quote: '"', lineEnd: ROW_END, encoding: 'UTF-8' };

function converted(
  io: Io,
  file: Found,
  options: SheetReadOptions,
  declared?: SchemaFile,
  shorten: Shorten = (all) => all,
): Promise<Found> {
  const { signal, isDryRun } = io.job;
  const [fields, { of }] = [
    declared?.fields ?? [],
    textFormat(io, { ...options, ...DIALECT }, declared, true),
  ];
  return Archive.use(file, 'an Excel workbook', async (archive) => {
    const workbook = await openWorkbook(archive, options.sheet, signal);
    const path = await scratchFile(io);
    writeWhole(path, '');
    const scratch = openFile(path, 'r+');
    try {
      const strings = new SharedStrings(scratch);
      await strings.load(archive, workbook.stringsPart, signal);
      const rows = rowsOf(
        archive,
        workbook,
        strings,
        numberSpeller(fields, of, workbook.isFrom1904),
        options,
      );
      return await madeFrom(
        io,
        file,
        archive.input,
        `sheet ${workbook.sheet.name}`,
        shorten(textOf(rows, Math.max(1, fields.length), isDryRun)),
      );
    } finally {
      closeFile(scratch);
      disk.remove(path);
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
  const shorten = files.length === 1 ? excerpting(io.job, ROW_END.charCodeAt(0)) : undefined;
  for (const file of files) made.push(await converted(io, file, options, declared, shorten));
  return planTextRead(io, { ...options, ...DIALECT, isSheet: true }, declared, made);
}
