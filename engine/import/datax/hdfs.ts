// The plugins for HDFS, over the folders to which --map leads. A partition's folder keeps its name, NAME=VALUE.
import { columnName, type Settings, textConstant } from '../converted.ts';
import { addStage, type Draft, type JsonObject, listOf, objectOf, type Plugin, Refusal } from './plugin.ts';
import {
  chosenColumns,
  columnEntries,
  namesIn,
  separators,
  textFiles,
  textFormatFor,
} from './readers/files.ts';
import { readAll, type Reader, type Rows, typed } from './readers/rows.ts';
import { oneFileMode, requireWidth, type Writer } from './targets.ts';

/** They say only how to reach the cluster. */
const ACCESS = [
  'haveKerberos',
  'kerberosKeytabFilePath',
  'kerberosPrincipal',
  'kerberosConfFilePath',
  'hadoopConfig',
  'hdfsUsername',
  'datasource',
];

const IN_WORDS = 'boolean';
const HIVE_TYPES: Record<string, string> = {
  tinyint: 'int8',
  smallint: 'int16',
  int: 'int32',
  bigint: 'int64',
  long: 'int64',
  float: 'sfloat',
  double: 'dfloat',
  string: 'string',
  varchar: 'string',
  char: 'string',
  date: 'date',
  timestamp: 'timestamp[microseconds]',
  [IN_WORDS]: 'string',
};

/** A rule of --map may have the cluster's address before the path. */
function localPath(draft: Draft, plugin: Plugin, given: string): string {
  plugin.pass(...ACCESS);
  const usual =
    plugin
      .text('defaultFS')
      ?.trim()
      .replace(/(?<!\/)\/$/, '') ?? '';
  const [, cluster = usual, path] = /^(\w+:\/\/[^/]*)?(.*)$/s.exec(given.trim())!;
  const whole = `${cluster}/${path.replace(/^\//, '')}`;
  const mapped = [whole, path].map((own) => [own, draft.mapPath(own)]).find(([from, to]) => from !== to)?.[1];
  if (mapped !== undefined || /^file:/i.test(cluster)) return mapped ?? path;
  throw new Refusal(
    'path',
    `is in HDFS, which restage does not reach. Name a folder for it: restage import --map ${cluster || '/'}=FOLDER`,
  );
}

/**
 * DataX reads all the files under what a path matches. A plain folder does that too, but it adds a column for each level
 * of partitions, so it will do only where the columns are chosen, and no variable could make the path a pattern.
 */
function filesUnder(path: string, isChosen: boolean): string {
  const start = path.replace(/(?<=.)\/\*?$/, '');
  if (isChosen && !/[*?$]/.test(start)) return start;
  return start === path ? `${path}{,/**/[^_.]*}` : `${start}/**/[^_.]*`;
}

/** DataX takes a value by its position, as text, and then gives it the type that the job names. */
function parquetFiles(draft: Draft, plugin: Plugin, places: Settings[], entries: JsonObject[]): Rows {
  plugin.refuse('supportAddMiddleColumn', 'ignoreIndex');
  plugin.pass('encoding', 'fieldDelimiter', 'compress', 'parquetSchema');
  if (!plugin.flag('parquetUtcTimestamp'))
    draft.notes.push(
      "Parquet's INT96 timestamps are read in UTC, where DataX gave them in its machine's zone",
    );
  const numbers = entries.flatMap(({ index }) => (index ? String(Number(index) + 1) : []));
  const schema = Object.fromEntries(numbers.map((number) => [number, 'nullable string']));
  const from = readAll(
    draft,
    places.map((place) => ({
      type: 'read',
      ...place,
      format: 'parquet',
      numbered: true,
      inWords: true,
      schema,
    })),
  );
  const nulls = plugin.take('nullFormat');
  if (typeof nulls !== 'string') return chosenColumns(draft, from, entries);
  const each = `If @VALUE = ${textConstant(nulls)} Then SetNull() Else @VALUE`;
  return chosenColumns(draft, addStage(draft, 'NULLS', { type: 'transform', from, each }), entries);
}

export const hdfsReader: Reader = (draft, plugin) => {
  const kind = plugin.choice('fileType', { text: 'text', csv: 'csv', parquet: 'parquet' });
  plugin.refuse('hivePartitionColumn');
  const entries = columnEntries(plugin);
  const places = namesIn(plugin, 'path').map((path) => ({
    path: filesUnder(localPath(draft, plugin, path), entries.length > 0),
  }));
  if (places.length === 0) throw new Refusal('path', 'must be given');
  if (kind === 'parquet') return parquetFiles(draft, plugin, places, entries);
  return textFiles(draft, plugin, places, kind === 'csv');
};

function typeOf({ name, type }: JsonObject, isParquet: boolean): string {
  const hive = String(type).trim().toLowerCase();
  const [decimal, precision = '10', scale = '2'] =
    /^decimal(?:\s*\(\s*(\d+)\s*,\s*(\d+)\s*\))?$/.exec(hive) ?? [];
  if (decimal && (isParquet || decimal !== 'decimal')) return `decimal[${precision},${scale}]`;
  const bare = hive.replace(/(?<=char)\s*\(\d+\)$/, '');
  if (!Object.hasOwn(HIVE_TYPES, bare) || (isParquet && bare === IN_WORDS))
    throw new Refusal(
      'column',
      `has ${String(name)} of the type ${String(type)}, which restage cannot write there`,
    );
  return isParquet && /^(tiny|small)int$/.test(bare) ? 'int32' : HIVE_TYPES[bare];
}

/** Hive reads a boolean only from the words true and false. */
function withBooleans(draft: Draft, { link, names }: Rows, columns: JsonObject[]): string {
  const places = [...columns.keys()].filter(
    (at) => String(columns[at].type).trim().toLowerCase() === IN_WORDS,
  );
  if (places.length === 0 || link === '') return link;
  if (!names)
    throw new Refusal('column', 'has a boolean, for which the reader must name each of its columns');
  const set = places.map((at) => [names[at], typed(`(${columnName(names[at])} : '')`, { type: IN_WORDS })]);
  return addStage(draft, 'BOOLEANS', { type: 'transform', from: link, set: Object.fromEntries(set) });
}

function parquetFile(plugin: Plugin, path: string): Settings {
  plugin.refuse('parquetSchema', 'dateFormat');
  plugin.pass('fieldDelimiter');
  const compressions = { none: 'none', uncompressed: 'none', snappy: 'snappy', gzip: 'gzip', zstd: 'zstd' };
  return { path: `${path}.parquet`, compression: plugin.choice('compress', compressions, 'none') };
}

/** It is UTF-8 with no quotes, and a null is an empty field, whatever the job says. */
function textFile(draft: Draft, plugin: Plugin, path: string): Settings {
  if (draft.isDataWorks) plugin.refuse('nullFormat');
  plugin.required('fieldDelimiter');
  const name = path + plugin.choice('compress', { gzip: '.gz', none: '' }, 'none');
  return {
    path: name,
    format: textFormatFor([name]),
    delimiter: separators(plugin).delimiter,
    quote: 'none',
  };
}

export const hdfsWriter: Writer = (draft, plugin, rows) => {
  const isParquet = plugin.choice('fileType', { text: false, parquet: true });
  plugin.pass('encoding');
  const columns = listOf(plugin.take('column')).map(objectOf);
  if (columns.length === 0 || columns.some(({ name, type }) => typeof name !== 'string' || !type))
    throw new Refusal('column', 'must have a name and a type in each entry');
  const names = columns.map(({ name }) => String(name).trim());
  requireWidth('column', names, rows);
  const folder = localPath(draft, plugin, plugin.required('path')).replace(/\/$/, '');
  const path = `${folder}/${plugin.required('fileName')}`;
  const file = isParquet ? parquetFile(plugin, path) : textFile(draft, plugin, path);
  return {
    from: withBooleans(draft, rows, columns),
    ...file,
    mode: oneFileMode(draft, plugin, String(file.path)),
    columns: names,
    schema: Object.fromEntries(names.map((name, at) => [name, `nullable ${typeOf(columns[at], isParquet)}`])),
  };
};
