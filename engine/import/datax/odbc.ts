// The JDBC URLs of databases that restage reaches through ODBC, as connection strings.
import { Refusal } from './plugin.ts';

/** By the names that the ODBC driver knows. Those that are undefined are left out. */
type Attributes = Record<string, string | undefined>;

export interface OdbcSource {
  attributes: Attributes;
  /** Those of the URL itself. */
  user?: string;
  password?: string;
}

/** NAME=VALUE with semicolons between, by their names in small letters. A value may stand in braces. */
function propertiesIn(text: string, unsupported: RegExp): Attributes {
  const pairs = [...text.matchAll(/([^=;]+)=\s*(?:\{((?:[^}]|\}\})*)\}|([^;]*))/g)].map(
    ([, name, braced, plain]) => [name.trim(), braced?.replaceAll('}}', '}') ?? plain.trim()],
  );
  const [name] = pairs.find(([own]) => unsupported.test(own)) ?? [];
  if (name) throw new Refusal('jdbcUrl', `has ${name}, which has no counterpart in restage`);
  return Object.fromEntries(pairs.map(([own, value]) => [own.toLowerCase(), value]));
}

const isOn = (value?: string): boolean => /^true$/i.test(value ?? '');

function oracle(url: string): OdbcSource | undefined {
  const [, user, password, address] = /^jdbc:oracle:\w+:(?:([^/@]*)\/"?(.*?)"?)?@([^@]+)$/is.exec(url) ?? [];
  if (address === undefined) return undefined;
  const [place, query] = address.replace(/\s+/g, ' ').split('?');
  if (query) throw new Refusal('jdbcUrl', 'has settings after a ?, which have no counterpart in restage');
  // Only a descriptor can name an instance by its SID.
  const [, host, port, sid] = /^(?:\/\/)?([^:/()]+):([^:/()]+):([^:/()]+)$/.exec(place) ?? [];
  const descriptor = `(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=${host})(PORT=${port}))(CONNECT_DATA=(SID=${sid})))`;
  return { attributes: { Driver: 'Oracle', DBQ: sid ? descriptor : place }, user, password };
}

function sqlServer(url: string): OdbcSource | undefined {
  const [, host, instance, port, database, rest = ''] =
    /^jdbc:(?:jtds:|microsoft:)?sqlserver:\/\/([^\\:;/]*)(?:\\([^:;/]+))?(?::([^;/]+))?(?:\/([^;]*))?(?:;(.*))?$/is.exec(
      url,
    ) ?? [];
  if (host === undefined) return undefined;
  const given = propertiesIn(
    rest,
    /^(authentication\w*|accessToken|domain|columnEncryptionSetting|ssl|trustStore)$/i,
  );
  const [ownPort, ownInstance] = [
    port ?? given.portnumber ?? given.port,
    instance ?? given.instancename ?? given.instance,
  ];
  const attributes = {
    Driver: 'ODBC Driver 18 for SQL Server',
    // A port wins over an instance's name.
    Server:
      (host || given.servername || 'localhost') +
      (ownPort ? `,${ownPort}` : ownInstance ? `\\${ownInstance}` : ''),
    Database: inBraces(given.databasename ?? given.database ?? database ?? ''),
    // DataX's driver encrypts only when it is asked to, and this one unless it is asked not to.
    Encrypt: isOn(given.encrypt) ? 'yes' : /^strict$/i.test(given.encrypt ?? '') ? 'strict' : 'no',
    TrustServerCertificate: isOn(given.trustservercertificate) ? 'yes' : undefined,
    HostnameInCertificate: given.hostnameincertificate,
    Trusted_Connection: isOn(given.integratedsecurity) ? 'yes' : undefined,
    ApplicationIntent: given.applicationintent,
  };
  return { attributes, user: given.user ?? given.username, password: given.password };
}

function db2(url: string): OdbcSource | undefined {
  const [, host, port = '446', database, rest = ''] =
    /^jdbc:db2:\/\/([^:/]+)(?::([^/]+))?\/([^:;]+)(?::(.*))?$/is.exec(url) ?? [];
  if (host === undefined) return undefined;
  const given = propertiesIn(rest, /^(specialRegisters|currentFunctionPath|securityMechanism)$/i);
  const attributes = {
    Driver: 'DB2',
    Protocol: 'TCPIP',
    Hostname: host,
    Port: port,
    Database: database,
    CurrentSchema: given.currentschema,
    CurrentSQLID: given.currentsqlid,
    Security: isOn(given.sslconnection) ? 'SSL' : undefined,
  };
  return { attributes, user: given.user, password: given.password };
}

/** Undefined for a database whose URLs are not known here. */
export const odbcSourceOf = (url: string): OdbcSource | undefined =>
  oracle(url) ?? sqlServer(url) ?? db2(url);

export const connectionString = (attributes: Attributes): string =>
  Object.entries(attributes)
    .flatMap(([name, value]) => (value ? `${name}=${value}` : []))
    .join(';');

/** A login's text as an attribute's value. A variable gets its braces when it is filled in. */
export const inBraces = (text: string): string =>
  /[;{}=]|^ | $/.test(text.replace(/\$\{\w+\}/g, '_')) ? `{${text.replaceAll('}', '}}')}}` : text;
