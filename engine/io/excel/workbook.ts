// What a workbook says of its sheets and of how its cells are shown.
import { createRequire } from 'node:module';
import { posix } from 'node:path';
import type * as Numfmt from 'numfmt';
import { runError, showValue } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { sameName } from '../../../config/schema.ts';
import type { Archive } from '../files/archive.ts';
import { type Attributes, parse } from './xml.ts';

/** What a number in a cell stands for; or so many digits, with zeros in front. */
export type Style = 'number' | 'date' | 'time' | 'timestamp' | 'duration' | number;

export interface Workbook {
  sheet: { name: string; part: string };
  stringsPart?: string;
  isFrom1904: boolean;
  styles: Style[];
}

const SHOWN_SHEETS_MAX = 20;

const among = (id: number, ...ranges: [number, number][]): boolean =>
  ranges.some(([first, last]) => id >= first && id <= last);

/** By ECMA-376, part 1, 18.8.30. Those from 27 on are East Asian. */
function builtInStyle(id: number): Style {
  if (among(id, [18, 21], [32, 35], [45, 45], [47, 47], [55, 56])) return 'time';
  if (among(id, [14, 17], [27, 31], [36, 36], [50, 58])) return 'date';
  return id === 22 ? 'timestamp' : id === 46 ? 'duration' : 'number';
}

function styleOf(format: string): Style {
  if (/^0{2,}$/.test(format)) return format.length;
  if (/^(\[[^\]]*\])*\[(h+|m+|s+)\]/i.test(format)) return 'duration';
  const { getFormatDateInfo } = createRequire(import.meta.url)('#bundles/numfmt') as typeof Numfmt;
  return ({ none: 'number', date: 'date', time: 'time', datetime: 'timestamp' } as const)[
    getFormatDateInfo(format).type
  ];
}

/** The attributes of a small part's elements of some kinds, each with the name of the one that it is in. */
async function elementsOf(
  archive: Archive,
  part: string | undefined,
  signal: AbortSignal,
  kinds: string[],
): Promise<[kind: string, Attributes, within: string][]> {
  const [found, open] = [[] as [string, Attributes, string][], [] as string[]];
  await parse(archive, part, signal, {
    open(name, attributes) {
      if (kinds.includes(name) && found.push([name, attributes, open.at(-1)!]) > limits.settingsValuesMax)
        throw new Error(`${part} is too large`);
      open.push(name);
    },
    close: () => open.pop(),
  });
  return found;
}

async function relationsOf(
  archive: Archive,
  part: string,
  signal: AbortSignal,
): Promise<{ id?: string; kind: string; part: string }[]> {
  const folder = posix.dirname(part);
  const found = await elementsOf(
    archive,
    posix.join(folder, '_rels', `${posix.basename(part)}.rels`),
    signal,
    ['Relationship'],
  );
  return found.map(([, { Id, Type = '', Target = '' }]) => ({
    id: Id,
    kind: posix.basename(Type),
    part: posix.resolve('/', folder, Target).slice(1),
  }));
}

async function stylesIn(archive: Archive, part: string | undefined, signal: AbortSignal): Promise<Style[]> {
  const found = await elementsOf(archive, part, signal, ['numFmt', 'xf']);
  const formats = new Map(
    found
      .filter(([, , within]) => within === 'numFmts')
      .map(([, { numFmtId, formatCode = '' }]) => [numFmtId, styleOf(formatCode)]),
  );
  return found
    .filter(([, , within]) => within === 'cellXfs')
    .map(([, { numFmtId }]) => formats.get(numFmtId) ?? builtInStyle(Number(numFmtId)));
}

function chosenSheet(sheets: Attributes[], wanted: string | undefined, file: string): Attributes {
  const names = sheets.map(({ name = '' }) => name);
  const found =
    wanted === undefined
      ? sheets.find(({ state = 'visible' }) => state === 'visible')
      : (sheets.find(({ name = '' }) => sameName(name.trim(), wanted.trim())) ?? sheets[Number(wanted) - 1]);
  if (found) return found;
  const hint = `Its sheets are: ${names.slice(0, SHOWN_SHEETS_MAX).map(showValue).join(', ')}`;
  throw runError(`there is no sheet ${showValue(wanted ?? '')}`, { at: { file }, hint });
}

export async function openWorkbook(
  archive: Archive,
  wanted: string | undefined,
  signal: AbortSignal,
): Promise<Workbook> {
  const at = { file: archive.input.name };
  const main = (await relationsOf(archive, '', signal)).find(({ kind }) => kind === 'officeDocument')?.part;
  if (main === undefined)
    throw runError('this is not an Excel workbook: it is a ZIP archive', { at, hint: 'Set member: "*"' });
  if (/\.bin$/i.test(main))
    throw runError("this is a workbook in Excel's binary format", { at, hint: 'Save it as .xlsx.' });
  const [elements, relations] = [
    await elementsOf(archive, main, signal, ['sheet', 'workbookPr']),
    await relationsOf(archive, main, signal),
  ];
  const partOf = (sheet: Attributes): string | undefined => {
    const id = Object.entries(sheet).find(([name]) => name.endsWith(':id'))?.[1];
    return relations.find((own) => own.id === id && own.kind === 'worksheet')?.part;
  };
  const sheets = elements.flatMap(([kind, sheet]) => (kind === 'sheet' && partOf(sheet) ? [sheet] : []));
  if (sheets.length === 0)
    throw runError('this is not an Excel workbook: it is another Office document, or has no sheet of cells', {
      at,
    });
  const sheet = chosenSheet(sheets, wanted, at.file);
  if (!archive.members.some(({ name }) => sameName(name, partOf(sheet)!)))
    throw archive.damaged(new Error(`it lacks the sheet ${sheet.name}`));
  const partFor = (kind: string): string | undefined => relations.find((own) => own.kind === kind)?.part;
  return {
    sheet: { name: sheet.name ?? '', part: partOf(sheet)! },
    stringsPart: partFor('sharedStrings'),
    isFrom1904: elements.some(([, { date1904 }]) => date1904 === '1' || date1904 === 'true'),
    styles: await stylesIn(archive, partFor('styles'), signal),
  };
}
