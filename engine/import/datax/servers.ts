// The connections of a job's plugins. A DataWorks datasource is the name of one that the project has.
import { showCount } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { driverSettings, SESSION_SETTING } from '../jdbc.ts';
import {
  type Draft,
  type Json,
  type JsonObject,
  listOf,
  objectOf,
  type Plugin,
  Refusal,
  textsOf,
} from './plugin.ts';

/** Leaves variables as they are. */
const encoded = (text: string): string =>
  text
    .split(/(\$\{\w+\})/)
    .map((piece, index) => (index % 2 ? piece : encodeURIComponent(piece)))
    .join('');

function addConnection(draft: Draft, plugin: Plugin, urlsFor: (name: string) => string[]): string {
  const stem = plugin.name.endsWith('reader') ? 'source' : 'target';
  let name = stem;
  for (let count = 2; Object.hasOwn(draft.connections, `${draft.name}_${name}`); count++)
    name = `${stem}${count}`;
  const urls = urlsFor(name.toUpperCase());
  draft.connections[`${draft.name}_${name}`] = urls.length === 1 ? urls[0] : urls;
  return `${draft.name}_${name}`;
}

function login(draft: Draft, user = '', password = '', variable: string): string {
  const secret =
    password === '' || /^\$\{\w+\}$/.test(password)
      ? password
      : draft.secret(variable, encodeURIComponent(password));
  return user === '' ? '' : `${encoded(user)}${secret && `:${secret}`}@`;
}

export function projectConnection(draft: Draft, name: string, what: string): string {
  draft.notes.push(`${name} must be among the connections of restage.yaml: ${what}`);
  return name;
}

function settingsOf({ serverZone }: Draft, scheme: string, query: string): string {
  const [session] = SESSION_SETTING.exec(query) ?? [];
  if (session) throw new Refusal('jdbcUrl', `has ${session}, which has no counterpart in restage`);
  const isPostgres = scheme === 'postgresql';
  // JDBC leaves a MySQL session in the server's zone, and puts a PostgreSQL session in Java's. It keeps a CHAR's padding.
  return driverSettings(
    isPostgres,
    query,
    isPostgres ? { zone: serverZone ?? 'local', padded: 'true' } : { zone: 'server' },
  );
}

/** The zone that a job says its MySQL server is in. Its other database must agree, or instants would shift between them. */
export function serverZoneIn(job: Json): string | undefined {
  const [setting] = /(?<=[?&])(server|connection)Timezone=[^&"]+/i.exec(JSON.stringify(job)) ?? [];
  return [...new URLSearchParams(setting).values()].find((zone) => !/^(local|server)$/i.test(zone));
}

export interface Shard {
  connection: string;
  tables: string[];
  queries: string[];
}

export const inDoubleQuotes = (table: string): string => table.replaceAll('`', '"');

/** `t_[00-31]` stands for 32 tables. */
function expanded(table: string): string[] {
  const [, start, first, last, end] = /^(.*)\[(\d+)-(\d+)\](.*)$/.exec(table.trim()) ?? [];
  if (first === undefined) return [table.trim()];
  const [low, high] = [Number(first), Number(last)].sort((a, b) => a - b);
  if (high - low >= 2048) throw new Refusal('table', 'names more than 2,048 tables');
  const width = first.startsWith('0') ? first.length : 0;
  return Array.from(
    { length: high - low + 1 },
    (_, index) => start + String(low + index).padStart(width, '0') + end,
  );
}

export function shardsOf(draft: Draft, plugin: Plugin): Shard[] {
  const [user, password] = [plugin.text('username'), plugin.text('password')];
  const shared: JsonObject = Object.fromEntries(
    ['datasource', 'table', 'querySql', 'jdbcUrl'].map((name) => [name, plugin.take(name)]),
  );
  const entries = listOf(plugin.take('connection')).map(objectOf);
  let tableCount = 0;
  const counted = (table: string): string[] => {
    const names = expanded(table);
    if ((tableCount += names.length) <= limits.stagesMax) return names;
    throw new Refusal('table', `names more than ${showCount(limits.stagesMax)} tables`);
  };
  return (entries.length > 0 ? entries : [{}]).map((own) => {
    const { datasource, table, querySql, jdbcUrl } = { ...shared, ...own };
    const urlsFor = (name: string): string[] =>
      textsOf(jdbcUrl).map((url) => {
        const [, scheme, place, query = ''] =
          /^\s*jdbc:(mysql|mariadb|postgresql):\/\/([^?]*)(?:\?(.*))?$/.exec(url) ?? [];
        if (!scheme)
          throw new Refusal(
            'jdbcUrl',
            'must be written out, as jdbc:mysql://HOST:PORT/DATABASE or jdbc:postgresql://...',
          );
        const inUrl = new URLSearchParams(query);
        return `${scheme}://${login(draft, user ?? inUrl.get('user') ?? '', password ?? inUrl.get('password') ?? '', `${name}_PASSWORD`)}${place}${settingsOf(draft, scheme, query)}`;
      });
    if (typeof datasource !== 'string' && textsOf(jdbcUrl).length === 0)
      throw new Refusal('jdbcUrl', 'must be given');
    return {
      connection:
        typeof datasource === 'string'
          ? projectConnection(draft, datasource, 'the database of that datasource')
          : addConnection(draft, plugin, urlsFor),
      tables: textsOf(table)
        .flatMap((names) => names.split(','))
        .flatMap(counted),
      queries: textsOf(querySql),
    };
  });
}

/** The connection, and how the paths of its objects start. */
export function storeOf(draft: Draft, plugin: Plugin): { connection: string; root: string } {
  plugin.refuse('proxyHost', 'cname');
  const datasource = plugin.text('datasource');
  if (datasource) {
    const bucket = plugin.text('bucket') ?? `\${${datasource.replace(/\W/g, '_')}_bucket}`;
    return {
      connection: projectConnection(draft, datasource, 'the endpoint of that datasource'),
      root: `s3://${bucket}/`,
    };
  }
  const [, scheme = 'https://', host] = /^(https?:\/\/)?([^/]*)/.exec(plugin.required('endpoint'))!;
  const region = /^oss-(.*?)(-internal)?\.aliyuncs\.com/.exec(host)?.[1];
  const [id, key] = [plugin.text('accessId'), plugin.text('accessKey')];
  const urlsFor = (name: string): string[] => [
    `${scheme}${login(draft, id, key, `${name}_ACCESS_KEY`)}${host}${region ? `?region=${region}` : ''}`,
  ];
  return { connection: addConnection(draft, plugin, urlsFor), root: `s3://${plugin.required('bucket')}/` };
}

export function clusterOf(draft: Draft, plugin: Plugin): string {
  const datasource = plugin.text('datasource');
  if (datasource) return projectConnection(draft, datasource, 'the Kafka cluster of that datasource');
  const given = Object.entries(objectOf(plugin.take('kafkaConfig')));
  const kept = given.filter(([name]) => /^(security\.protocol|sasl\.mechanism|isolation\.level)$/.test(name));
  const java = given.find(([name]) => /^(sasl|ssl)\./.test(name) && !kept.some(([own]) => own === name));
  if (java)
    throw new Refusal(
      'kafkaConfig',
      `has ${java[0]}, which is for Java's client; name a connection of restage.yaml as the datasource`,
    );
  const query = new URLSearchParams(kept as string[][]);
  return addConnection(draft, plugin, () => [
    `kafka://${plugin.required('server')}${query.size > 0 ? `?${query}` : ''}`,
  ]);
}
