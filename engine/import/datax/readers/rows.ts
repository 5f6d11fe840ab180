// What the readers share: their stages as one link, and DataX's columns as derivations.
import { columnName, compact, type Settings, textConstant } from '../../converted.ts';
import { patternOf } from '../dates.ts';
import { addStage, type Draft, type JsonObject, type Plugin, Refusal } from '../plugin.ts';

/** A link, and the number and the names of its columns if the job says. */
export interface Rows {
  link: string;
  width?: number;
  names?: string[];
}

/** `isToText` says that the writer wants text. */
export type Reader = (draft: Draft, plugin: Plugin, isToText: boolean) => Rows;

export const addReader = (draft: Draft, settings: Settings): string =>
  addStage(draft, 'READER', compact(settings));

export const funnelled = (draft: Draft, links: string[]): string =>
  links.length === 1 ? links[0] : addStage(draft, 'ALL', { type: 'funnel', from: links });

export function readAll(draft: Draft, reads: Settings[]): string {
  const links = reads.map((settings) => addReader(draft, settings));
  return funnelled(draft, links);
}

/** A column that is read, or else a derivation. Columns go by position, so their names only tell them apart. */
export type Column = { name?: string; value?: unknown };

export function arranged(draft: Draft, link: string, columns: Column[], read?: string[]): Rows {
  const width = columns.length;
  if (read?.length === width && columns.every(({ name, value }, at) => !value && name === read[at]))
    return { link, width, names: read };
  const select: Settings = {};
  const taken = new Set<string>();
  columns.forEach(({ name, value }, at) => {
    const isFree = name !== undefined && !taken.has(name.toLowerCase()) && !/^\d+$/.test(name);
    const own = isFree ? name : `column${at + 1}`;
    taken.add(own.toLowerCase());
    select[own] = value ?? columnName(name!);
  });
  return {
    link: addStage(draft, 'COLUMNS', { type: 'transform', from: link, select }),
    width,
    names: Object.keys(select),
  };
}

export function constantIn(column: string): string | undefined {
  const [, text] = /^'((?:[^'\\]|'')*)'$/.exec(column) ?? [];
  return text === undefined ? undefined : textConstant(text.replaceAll("''", "'"));
}

export const distinct = (names: (string | undefined)[]): string[] => [
  ...new Map(names.flatMap((name) => (name ? [[name.toLowerCase(), name]] : []))).values(),
];

/** A value of one of DataX's types, from an expression of text. */
export function typed(text: string, column: JsonObject): unknown {
  const [type, format] = [String(column.type).toLowerCase(), column.format ?? column.dateFormat];
  if (type === 'string' || type === 'bytes') return text;
  if (type === 'long') return { expr: text, type: 'nullable int64' };
  // DataX keeps a number's digits, which a float would not.
  if (type === 'double')
    return `If NullToEmpty(${text}) = '' Then SetNull() Else If IsNull(AsDouble(${text})) Then SetNull() Else ${text}`;
  if (/^bool(ean)?$/.test(type)) {
    const digit = `AsInteger(Ereplace(Ereplace(DownCase(${text}), 'true', '1'), 'false', '0'))`;
    return `If NullToEmpty(${text}) = '' Then SetNull() Else If ${digit} = 0 Then 'false' Else 'true'`;
  }
  if (type !== 'date') throw new Refusal('column', `has the type ${String(column.type)}`);
  if (typeof format !== 'string' || format === '') return { expr: text, type: 'nullable timestamp' };
  const { kind, forReading: pattern } = patternOf('column', format);
  return `If NullToEmpty(${text}) = '' Then SetNull() Else StringTo${kind[0].toUpperCase()}${kind.slice(1)}(${text}, ${textConstant(pattern)})`;
}

export function constantOf(column: JsonObject): unknown {
  const [type, value] = [String(column.type).toLowerCase(), String(column.value)];
  if (/^bool/.test(type) && /^(true|false)$/i.test(value)) return `'${value.toLowerCase()}'`;
  return /^(long|double)$/.test(type) && /^-?(0|[1-9]\d{0,17})(\.\d{1,18})?$/.test(value)
    ? value
    : typed(textConstant(value), column);
}
