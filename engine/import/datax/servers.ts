// The connections of a job's plugins. A DataWorks datasource is the name of one that the project has.
import { showCount } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { referencesIn } from '../../../config/parameters.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { driverSettings, SESSION_SETTING } from '../jdbc.ts';
import { connectionString, inBraces, odbcSourceOf } from './odbc.ts';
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

/** Of the checksum in a data source's name. */
const DIGEST_LENGTH = 8;
/** No password may be guessed from that checksum. */
const LOGIN = /(password|pwd)=[^;&]*|^.*@/gi;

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

function secretFor(
  draft: Draft,
  password: string,
  variable: string,
  spelt: (text: string) => string,
): string {
  if (password === '' || /^\$\{\w+\}$/.test(password)) return password;
  const text = spelt(password);
  const secret = draft.secret(variable, text);
  if (secret === text && referencesIn(text).length > 0)
    throw new Refusal('password', 'has a part that would be taken for a parameter: give it as a variable');
  return secret;
}

function login(draft: Draft, user = '', password = '', variable: string): string {
  const secret = secretFor(draft, password, variable, encodeURIComponent);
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
  /** The kind of database, in the words of the plugins' names. */
  product: string;
  tables: string[];
  queries: string[];
}

/** Whether restage reaches it without ODBC. */
export const isNative = (product: string): boolean => /^(mysql|postgresql|sqlite)$/.test(product);

export const inDoubleQuotes = (table: string): string => table.replace(/[`[\]]/g, '"');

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

interface Login {
  user?: string;
  password?: string;
  /** The environment's, for a password that is not kept. */
  variable: string;
}

function nativeUrl(draft: Draft, url: string, { user, password, variable }: Login): string | undefined {
  const [, file] = /^jdbc:sqlite:([^?]+)$/.exec(url) ?? [];
  if (file) return `sqlite:${draft.mapPath(file)}`;
  const [, scheme, place, query = ''] =
    /^jdbc:(mysql|mariadb|postgresql):\/\/([^?]*)(?:\?(.*))?$/.exec(url) ?? [];
  if (!scheme) return undefined;
  const inUrl = new URLSearchParams(query);
  const own = login(
    draft,
    user ?? inUrl.get('user') ?? '',
    password ?? inUrl.get('password') ?? '',
    variable,
  );
  return `${scheme}://${own}${place}${settingsOf(draft, scheme, query)}`;
}

function productOf(url = ''): string | undefined {
  return /^\s*jdbc:(?:jtds:|microsoft:)?(\w+):/i.exec(url)?.[1].toLowerCase().replace('mariadb', 'mysql');
}

/** A database whose URLs are not known here is a data source, which all jobs with that URL share. */
function odbcUrl(draft: Draft, url: string, given: Login): string {
  const [source, product] = [odbcSourceOf(url), productOf(url)];
  const dataSource = `${product}_${checksumOf(url.replace(LOGIN, '')).slice(0, DIGEST_LENGTH)}`;
  if (!source && (!product || isNative(product) || /^(oracle|sqlserver|db2)$/.test(product)))
    throw new Refusal('jdbcUrl', 'must be written out, as in jdbc:mysql://HOST:PORT/DATABASE');
  if (!source && referencesIn(url).length > 0)
    throw new Refusal('jdbcUrl', `has a variable, which an ODBC data source for ${product} could not follow`);
  draft.notes.push(
    source
      ? `it needs an ODBC driver that is registered as ${source.attributes.Driver}`
      : `it needs an ODBC data source ${dataSource}, for the database and the settings of its jdbc:${product} URL`,
  );
  return `odbc:${connectionString({
    ...(source?.attributes ?? { DSN: dataSource }),
    UID: inBraces(given.user ?? source?.user ?? ''),
    PWD: secretFor(draft, given.password ?? source?.password ?? '', given.variable, inBraces),
    zone: product === 'oracle' ? (draft.serverZone ?? 'local') : undefined,
    padded: 'true',
  })}`;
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
        const given = { user, password, variable: `${name}_PASSWORD` };
        return nativeUrl(draft, url.trim(), given) ?? odbcUrl(draft, url.trim(), given);
      });
    if (typeof datasource !== 'string' && textsOf(jdbcUrl).length === 0)
      throw new Refusal('jdbcUrl', 'must be given');
    return {
      product: productOf(textsOf(jdbcUrl)[0]) ?? plugin.kind,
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
