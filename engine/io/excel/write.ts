// Writes a workbook of one sheet. Tasks write its rows to a scratch disk, and the conductor packs them.
import { createReadStream } from 'node:fs';
import { createRequire } from 'node:module';
import { Readable } from 'node:stream';
import type * as Yazl from 'yazl';
import type { DataType } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import type { Schema } from '../../../config/schema.ts';
import { writeWhole } from '../../../partitions/disk/files.ts';
import type { Link } from '../../logical/link.ts';
import { scratchFile } from '../files/inputs.ts';
import { lineSink } from '../files/line-output.ts';
import type { FileWriteOptions } from '../files/options.ts';
import type { Io } from '../io.ts';
import type { FileContent } from '../kind.ts';
import { escapedXml, HEADER_STYLE, sheetSink, textCell, tooManyRows } from './cells.ts';
import type { SheetWriteOptions } from './options.ts';

const SCHEMAS = 'http://schemas.openxmlformats.org';
const [MAIN, RELATIONS] = [
  `${SCHEMAS}/spreadsheetml/2006/main`,
  `${SCHEMAS}/officeDocument/2006/relationships`,
];
const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SHEET_PART = 'xl/worksheets/sheet1.xml';
/** Lower numbers are Excel's own, of which 49 is text. */
const [FIRST_FORMAT, TEXT_FORMAT] = [164, 49];
const SHOWN_DECIMALS_MAX = 30;
/** The same rows then give the same bytes. */
const PACKING = { mtime: new Date(2000, 0, 1), forceDosTimestamp: true, compressionLevel: 3 };

function formatOf(type: DataType): string {
  if (type.kind === 'decimal' && type.scale > 0)
    return `0.${'0'.repeat(Math.min(type.scale, SHOWN_DECIMALS_MAX))}`;
  const formats = {
    integer: '0',
    decimal: '0',
    date: 'yyyy-mm-dd',
    time: 'hh:mm:ss',
    timestamp: 'yyyy-mm-dd hh:mm:ss',
  };
  return formats[type.kind as 'date'] ?? 'General';
}

function stylesOf(schema: Schema): string {
  const formats = [...new Set(schema.map(({ type }) => formatOf(type)))];
  const style = (format: number, font = 0): string =>
    `<xf numFmtId="${format}" fontId="${font}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`;
  const font = (weight: string): string => `<font>${weight}<sz val="11"/><name val="Calibri"/></font>`;
  const styles = [
    style(0),
    style(TEXT_FORMAT),
    style(TEXT_FORMAT, 1),
    ...schema.map(({ type }) => style(FIRST_FORMAT + formats.indexOf(formatOf(type)))),
  ];
  return `<styleSheet xmlns="${MAIN}">
    <numFmts>${formats.map((code, at) => `<numFmt numFmtId="${FIRST_FORMAT + at}" formatCode="${code}"/>`).join('')}</numFmts>
    <fonts>${font('')}${font('<b/>')}</fonts>
    <fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
    <borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>
    <cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
    <cellXfs>${styles.join('')}</cellXfs>
    <cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`;
}

function fixedParts(sheet: string, schema: Schema): Record<string, string> {
  const relations = (targets: Record<string, string>): string =>
    `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${Object.entries(targets)
      .map(([kind, target]) => `<Relationship Id="${kind}" Type="${RELATIONS}/${kind}" Target="${target}"/>`)
      .join('')}</Relationships>`;
  const typed = (part: string, kind: string): string =>
    `<Override PartName="/${part}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${kind}+xml"/>`;
  return {
    '[Content_Types].xml': `<Types xmlns="${SCHEMAS}/package/2006/content-types">
      <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
      ${typed('xl/workbook.xml', 'sheet.main')}${typed(SHEET_PART, 'worksheet')}${typed('xl/styles.xml', 'styles')}</Types>`,
    '_rels/.rels': relations({ officeDocument: 'xl/workbook.xml' }),
    'xl/workbook.xml': `<workbook xmlns="${MAIN}" xmlns:r="${RELATIONS}"><sheets><sheet name="${escapedXml(sheet)}" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relations({ worksheet: 'worksheets/sheet1.xml', styles: 'styles.xml' }),
    'xl/styles.xml': stylesOf(schema),
  };
}

function sheetOpening(schema: Schema, hasHeader: boolean): string {
  const widthOf = ({ name, type }: Schema[number]): number =>
    Math.min(60, Math.max(name.length + 3, type.kind === 'date' || type.kind === 'time' ? 12 : 20));
  const columns = schema.map(
    (field, at) => `<col min="${at + 1}" max="${at + 1}" width="${widthOf(field)}" customWidth="1"/>`,
  );
  const frozen =
    '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView></sheetViews>';
  const header = `<row>${schema.map(({ name }) => textCell(name, HEADER_STYLE)).join('')}</row>`;
  return `${DECLARATION}<worksheet xmlns="${MAIN}">${hasHeader ? frozen : ''}<cols>${columns.join('')}</cols><sheetData>${hasHeader ? header : ''}`;
}

export function workbookContent(
  io: Io,
  rows: Link,
  { sheet = 'Sheet1', header = true, mode, path }: SheetWriteOptions & FileWriteOptions,
): FileContent {
  if (mode === 'append') throw jobError('a workbook cannot be appended to', { at: io.position(['mode']) });
  if (/\.xlsm$/i.test(path))
    throw jobError('Excel opens a workbook without macros only if its name ends in .xlsx', {
      at: io.position(['path']),
    });
  if (!/^(?!')[^\0-\x1f\\/?*:[\]]{1,31}(?<!')$/.test(sheet))
    throw jobError(
      "a sheet's name has from 1 to 31 characters, none of \\ / ? * : [ ], and no ' at its ends",
      { at: io.position(['sheet']) },
    );
  if (rows.blank && !io.job.isDryRun) throw jobError('there are no rows, and nothing names their columns');
  const [{ schema }, body] = [rows, { path: '', size: 0 }];
  async function* sheetXml(): AsyncGenerator<Buffer> {
    yield Buffer.from(sheetOpening(schema, header));
    if (body.size > 0) yield* createReadStream(body.path, { end: body.size - 1, signal: io.job.signal });
    yield Buffer.from('</sheetData></worksheet>');
  }
  return {
    rows,
    extension: 'xlsx',
    planned: { schema, hasHeader: header },
    async opening() {
      writeWhole((body.path = await scratchFile(io)), '');
      return { kept: 0, bytes: Buffer.of() };
    },
    sink: () => lineSink(sheetSink, 'write the sheet', { schema, isCompressed: false, file: body }),
    closing() {
      if (io.rowsOf(rows) + Number(header) > limits.sheetRowsMax) throw tooManyRows();
      const zip = new (createRequire(import.meta.url)('#bundles/yazl') as typeof Yazl).ZipFile();
      const packed = zip.outputStream as Readable;
      for (const [name, xml] of Object.entries(fixedParts(sheet, schema)))
        zip.addBuffer(Buffer.from(DECLARATION + xml), name, PACKING);
      zip.addReadStream(
        Readable.from(sheetXml()).on('error', (error) => packed.destroy(error)),
        SHEET_PART,
        PACKING,
      );
      zip.on('error', (error: Error) => packed.destroy(error)).end();
      return packed;
    },
  };
}
