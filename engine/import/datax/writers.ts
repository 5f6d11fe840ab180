import { compact, type Settings } from '../converted.ts';
import { patternOf } from './dates.ts';
import { hdfsWriter } from './hdfs.ts';
import { addStage, columnsIn, type Draft, type Plugin, Refusal, textsOf } from './plugin.ts';
import { separators, textFormatFor } from './readers/files.ts';
import type { Rows } from './readers/rows.ts';
import { inDoubleQuotes, isNative, projectConnection, shardsOf, storeOf } from './servers.ts';
import { oneFileMode, requireWidth, type Writer } from './targets.ts';

/** Unasked, DataX writes no fraction of a second. */
const WHOLE_SECONDS = { timeFormat: '%hh:%nn:%ss', timestampFormat: '%yyyy-%mm-%dd %hh:%nn:%ss' };

const unquoted = (name: string): string => name.trim().replace(/^([`"])(.*)\1$|^\[(.*)\]$/, '$2$3');

function columnsOf(plugin: Plugin, setting: string, rows: Rows): string[] {
  const columns = (setting === 'column' ? columnsIn : textsOf)(plugin.take(setting)).map(unquoted);
  if (columns.length > 0 && String(columns) !== '*') requireWidth(setting, columns, rows);
  return columns;
}

function tableColumns(plugin: Plugin, rows: Rows): string[] {
  const columns = columnsOf(plugin, 'column', rows);
  if (columns.length === 0) throw new Refusal('column', 'must be given');
  return columns;
}

const database: Writer = (draft, plugin, rows) => {
  plugin.refuse('updateColumn');
  plugin.pass('encoding', 'emptyAsNull');
  plugin.choice('nullMode', { writeNull: true }, 'writeNull');
  const columns = tableColumns(plugin, rows);
  const shards = shardsOf(draft, plugin);
  const [{ connection, product }] = shards;
  // It would change how Oracle reads the rows' dates and numbers.
  if (product === 'oracle') plugin.refuse('session');
  const [table, ...others] = shards.flatMap(({ tables }) => tables);
  if (table === undefined || others.length > 0)
    throw new Refusal('table', 'must name one table; DataX would deal the rows among several by chance');
  const [, how, key] =
    /^(insert|copy|replace|update)(?:\s+into)?\s*(?:\((.*)\))?$/i.exec(
      plugin.text('writeMode')?.trim() ?? 'insert',
    ) ?? [];
  if (!how) throw new Refusal('writeMode', 'must be insert, replace or update');
  const inserts = /insert|copy/i.test(how);
  if (!inserts && !key && !isNative(product))
    throw new Refusal('writeMode', 'must name its key for this database, as in update (ID)');
  if (/replace/i.test(how))
    draft.notes.push('replace is an upsert: the columns that the job does not write keep their values');
  // A TRUNCATE would show readers an empty table.
  const sqlOf = (setting: string): string[] =>
    textsOf(plugin.take(setting)).map((sql) =>
      sql
        .trim()
        .replaceAll('@table', table)
        .replace(/^truncate\s+(?:table\s+)?([^\s,;]+)(?:\s+immediate)?\s*;?$/i, 'DELETE FROM $1'),
    );
  const session = plugin.kind === 'rdbms' ? [] : textsOf(plugin.take('session'));
  const before = [...session, ...sqlOf('preSql')];
  const empties =
    inserts &&
    unquoted(/^delete\s+from\s+([^\s;]+)\s*;?$/i.exec(before.at(-1) ?? '')?.[1] ?? '') === unquoted(table);
  return {
    connection,
    table: inDoubleQuotes(table),
    mode: empties ? 'replace' : inserts ? 'append' : 'upsert',
    columns,
    inWords: true,
    key: key?.split(',').map(unquoted),
    before: empties ? before.slice(0, -1) : before,
    after: sqlOf('postSql'),
  };
};

const odps: Writer = (draft, plugin, rows) => {
  plugin.pass('accessId', 'accessKey', 'odpsServer', 'tunnelServer', 'accountType', 'compress', 'isCompress');
  plugin.refuse('preSql', 'postSql', 'supportDynamicPartition');
  const levels = (plugin.text('partition') ?? '')
    .replace(/['\s]/g, '')
    .split(/[,/]/)
    .filter(Boolean)
    .map((level) => level.split('='));
  if (levels.some((level) => level.length !== 2 || level.includes('')))
    throw new Refusal('partition', 'must be NAME=VALUE for each level');
  if (plugin.take('truncate') === undefined) throw new Refusal('truncate', 'must be given');
  const [datasource, project] = [plugin.text('datasource'), plugin.text('project')];
  const each = "If @VALUE = '' Then SetNull() Else @VALUE";
  return {
    from: plugin.flag('emptyAsNull')
      ? addStage(draft, 'NULLS', { type: 'transform', from: rows.link, each })
      : rows.link,
    connection: projectConnection(
      draft,
      datasource ?? project ?? 'odps',
      'a database that stands in for MaxCompute, whose table has a column for each level of partitions',
    ),
    table: plugin.required('table'),
    mode: plugin.flag('truncate') ? 'replace' : 'append',
    columns: tableColumns(plugin, rows),
    inWords: true,
    tablePartition: Object.fromEntries(levels),
  };
};

function textFile(draft: Draft, plugin: Plugin, rows: Rows, path: string, usualFormat: string): Settings {
  plugin.refuse('csvWriterConfig', 'byteEncoding');
  const java = plugin.text('dateFormat') ?? plugin.text('format');
  const pattern = java === undefined ? undefined : patternOf('dateFormat', java);
  const header = columnsOf(plugin, 'header', rows);
  const name =
    path + (plugin.text('suffix') ?? '') + plugin.choice('compress', { gzip: '.gz', none: '' }, 'none');
  return {
    path: name,
    format: textFormatFor([name]),
    mode: oneFileMode(draft, plugin, name),
    header: header.length > 0 || undefined,
    columns: header,
    ...separators(plugin),
    quote: plugin.choice('fileFormat', { text: 'none', csv: '' }, usualFormat) || undefined,
    nulls: plugin.take('nullFormat') ?? 'null',
    ...WHOLE_SECONDS,
    ...(pattern && { dateFormat: pattern.forDates, timestampFormat: pattern.text }),
  };
}

const inFolder = (draft: Draft, folder: string, name: string): string =>
  `${draft.mapPath(folder).replace(/\/$/, '')}/${name}`;

export const WRITERS: Record<string, Writer> = {
  mysql: database,
  postgresql: database,
  oracle: database,
  sqlserver: database,
  rdbms: database,
  odps,
  hdfs: hdfsWriter,
  txtfile(draft, plugin, rows) {
    const path = inFolder(draft, plugin.required('path'), plugin.required('fileName'));
    return textFile(draft, plugin, rows, path, 'text');
  },
  oss(draft, plugin, rows) {
    const { connection, root } = storeOf(draft, plugin);
    const isAdded = plugin.text('writeMode') === 'append';
    if (isAdded) draft.params.RUN_TIME = '$[yyyymmddhh24miss]';
    const path = root + plugin.required('object') + (isAdded ? '__${RUN_TIME}' : '');
    const settings = textFile(draft, plugin, rows, path, draft.isDataWorks ? 'csv' : 'text');
    return { connection, ...settings, mode: isAdded ? 'create' : settings.mode };
  },
  stream(draft, plugin) {
    plugin.pass('encoding');
    plugin.refuse('recordNumBeforeSleep', 'sleepTime');
    const [folder, name, prints] = [plugin.text('path'), plugin.text('fileName'), plugin.flag('print', true)];
    const path = folder && name ? inFolder(draft, folder, name) : prints ? '/dev/stdout' : '/dev/null';
    const delimiter = plugin.text('fieldDelimiter') ?? 'tab';
    return compact({ path, ...(path !== '/dev/null' && { delimiter, nulls: 'null', ...WHOLE_SECONDS }) });
  },
};
