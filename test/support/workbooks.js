// Archives and workbooks, made of text.
import { buffer } from 'node:stream/consumers';
import { ZipFile } from 'yazl';

export function zipOf(members, options = {}) {
  const zip = new ZipFile();
  for (const [name, content] of Object.entries(members))
    if (name.endsWith('/')) zip.addEmptyDirectory(name);
    else zip.addBuffer(Buffer.from(content), name, options);
  zip.end();
  return buffer(zip.outputStream);
}

/** Gives the last member another number at an offset in the archive's directory. */
export function withEntry(archive, offset, value, bytes) {
  archive.writeUIntLE(value, archive.lastIndexOf('PK\x01\x02') + offset, bytes);
  return archive;
}

/** A value is a number, a text, or a function that is given its cell's name and returns the XML. */
function cellOf(value, name) {
  if (typeof value === 'function') return value(name);
  if (typeof value === 'number') return `<c r="${name}"><v>${value}</v></c>`;
  return value === null ? '' : `<c r="${name}" t="inlineStr"><is><t>${value}</t></is></c>`;
}

export const cell = (attributes, xml) => (name) => `<c r="${name}" ${attributes}>${xml}</c>`;

const rowsXml = (rows) =>
  rows
    .map((row, at) => {
      const cells = row.map((value, column) => cellOf(value, String.fromCharCode(65 + column) + (at + 1)));
      return row.length > 0 ? `<row r="${at + 1}">${cells.join('')}</row>` : '';
    })
    .join('');

const relations = (targets) =>
  `<Relationships>${targets
    .map(([kind, target], at) => `<Relationship Id="r${at}" Type="x/${kind}" Target="${target}"/>`)
    .join('')}</Relationships>`;

/** Each sheet is a list of rows, or their XML. Style 1 has `format`, which is a code or the number of one of Excel's own. */
export function workbookOf(sheets, { strings = [], format = 0, isFrom1904 = false, hidden } = {}) {
  const all = Object.entries(Array.isArray(sheets) || typeof sheets === 'string' ? { One: sheets } : sheets);
  const isOwn = typeof format === 'string';
  const listed = all.map(
    ([name], at) => `<sheet name="${name}" r:id="r${at}" ${name === hidden ? 'state="hidden"' : ''}/>`,
  );
  return zipOf({
    '_rels/.rels': relations([['officeDocument', 'xl/workbook.xml']]),
    'xl/workbook.xml': `<workbook><workbookPr date1904="${Number(isFrom1904)}"/><sheets>${listed.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relations([
      ...all.map((_, at) => ['worksheet', `/xl/${at}.xml`]),
      ['sharedStrings', 'strings.xml'],
      ['styles', 'styles.xml'],
    ]),
    'xl/strings.xml': `<sst>${strings.map((xml) => `<si>${xml}</si>`).join('')}</sst>`,
    'xl/styles.xml': `<styleSheet><numFmts>${isOwn ? `<numFmt numFmtId="164" formatCode='${format}'/>` : ''}</numFmts>
      <cellXfs><xf numFmtId="0"/><xf numFmtId="${isOwn ? 164 : format}"/></cellXfs></styleSheet>`,
    ...Object.fromEntries(
      all.map(([, rows], at) => [
        `xl/${at}.xml`,
        `<worksheet><sheetData>${typeof rows === 'string' ? rows : rowsXml(rows)}</sheetData></worksheet>`,
      ]),
    ),
  });
}
