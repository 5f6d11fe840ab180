import { formatOf } from '../../../io/kinds.ts';
import { columnName, type Settings } from '../../converted.ts';
import { type Draft, type JsonObject, listOf, objectOf, type Plugin, Refusal, textsOf } from '../plugin.ts';
import { storeOf } from '../servers.ts';
import { arranged, type Column, constantOf, readAll, type Reader, type Rows, typed } from './rows.ts';

function columnOf(entry: JsonObject): Column {
  if (/^\d+$/.test(String(entry.index)) === (typeof entry.value === 'string'))
    throw new Refusal('column', 'must have either an index or a value in each entry');
  return {
    value: entry.index ? typed(columnName(String(Number(entry.index) + 1)), entry) : constantOf(entry),
  };
}

/** None, where all the columns are read. */
export function columnEntries(plugin: Plugin): JsonObject[] {
  const columns = listOf(plugin.take('column'));
  return columns[0] === '*' ? [] : columns.map(objectOf);
}

/** `link` has text columns named 1, 2 and so on. */
export const chosenColumns = (draft: Draft, link: string, entries: JsonObject[]): Rows =>
  entries.length === 0 ? { link } : arranged(draft, link, entries.map(columnOf));

/** Without `isConfigured`, the plugin takes no notice of `csvReaderConfig`. */
export function textFiles(draft: Draft, plugin: Plugin, places: Settings[], isConfigured = true): Rows {
  plugin.choice('fileFormat', { csv: true, text: true }, 'csv');
  const { trimWhitespace, useTextQualifier, textQualifier, ...more } = objectOf(
    isConfigured ? plugin.take('csvReaderConfig') : undefined,
  );
  const odd = Object.entries(more).find(
    ([name, value]) => !/^(safetySwitch|captureRawRecord|skipEmptyRecords)$/.test(name) && value !== 'false',
  );
  if (odd) throw new Refusal('csvReaderConfig', `has ${odd[0]}, which has no counterpart in restage`);
  if (more.skipEmptyRecords === 'false')
    draft.notes.push('blank lines are passed over, whatever skipEmptyRecords says');
  const quote = useTextQualifier === 'false' ? 'none' : textQualifier;
  const settings = {
    format: textFormatFor(places.map(({ path }) => String(path))),
    header: false,
    skipHead: plugin.flag('skipHeader') ? 1 : undefined,
    ...separators(plugin),
    quote: quote === '"' ? undefined : (quote ?? undefined),
    trim: trimWhitespace !== 'false' || undefined,
    nulls: plugin.take('nullFormat'),
    compression: plugin.choice('compress', { gzip: 'gzip', none: '' }, 'none') || undefined,
  };
  if (places.length === 0)
    throw new Refusal(plugin.name.startsWith('oss') ? 'object' : 'path', 'must be given');
  const reads = places.map((place) => ({ type: 'read', ...place, ...settings }));
  return chosenColumns(draft, readAll(draft, reads), columnEntries(plugin));
}

/** DataX's files are text, whatever their names. */
export const textFormatFor = (paths: string[]): string | undefined =>
  paths.some((path) => formatOf(path).name !== 'text') ? 'text' : undefined;

export function separators(plugin: Plugin): Settings {
  const [delimiter, encoding] = [plugin.text('fieldDelimiter'), plugin.text('encoding')];
  return {
    delimiter:
      delimiter === ','
        ? undefined
        : delimiter?.replace(/^\\u([\da-f]{4})$/i, (_, code) => String.fromCharCode(parseInt(code, 16))),
    lineEnd: plugin.text('lineDelimiter'),
    encoding: /^utf-?8$/i.test(encoding ?? '') ? undefined : encoding,
  };
}

/** DataX's star matches slashes too. Here one that starts a name does. */
const deep = (pattern: string): string =>
  pattern.replace(/(?<=^|\/)\*(?!\*)(?=(.?))/g, (_, next) =>
    next === '' ? '**' : next === '/' ? '*/**' : '**/*',
  );

/** What is named twice is read once. */
export const namesIn = (plugin: Plugin, setting: string): string[] => [
  ...new Set(textsOf(plugin.take(setting))),
];

export const txtfile: Reader = (draft, plugin) => {
  const places = namesIn(plugin, 'path').map((path) => ({ path: deep(draft.mapPath(path)) }));
  return textFiles(draft, plugin, places);
};

export const oss: Reader = (draft, plugin) => {
  const { connection, root } = storeOf(draft, plugin);
  const pathOf = (key: string): string => root + deep(key).replace(/(?<![*/])\*$/, '{*,*/**}');
  const places = namesIn(plugin, 'object').map((key) => ({ connection, path: pathOf(key) }));
  return textFiles(draft, plugin, places);
};
