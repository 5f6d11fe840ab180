// Where a stage reads or writes.
import { resolve } from 'node:path';
import type { Address } from '../../config/connections.ts';
import { settingsIn } from '../../config/document.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import { Secrets } from '../../config/secrets.ts';
import { isObjectPath } from '../io/s3/object-path.ts';
import { connectionOf } from '../jobs/bound.ts';
import type { Stage } from '../jobs/stage-list.ts';

export interface Place {
  kind: 'file' | 'table' | 'topic' | 'query';
  /** As the job has it: a path, or CONNECTION.TABLE. */
  written: string;
  /** With the parameters put in: a whole path, a table or a topic; or a query's text. */
  name: string;
  connection?: string;
  address?: Address;
  /** The same for two connections to one database. Empty for files. */
  server: string;
}

export const isSource = ({ type }: Stage): boolean => type.type === 'read';
export const isTarget = ({ type }: Stage): boolean => type.type === 'write' || type.type === 'hashfile';

function serverOf(connection: string, address?: Address): string {
  if (!address) return connection;
  const { scheme, rest, hosts, folder } = address;
  if (scheme === 'sqlite') return resolve(folder, rest.replace(/^\/\/|\?.*/g, ''));
  return hosts ? `${hosts}/${databaseOf(address)}` : connection;
}

/** The path of a server's URL. */
export const databaseOf = ({ rest }: Address): string => /^\/\/(?:.*@)?[^/?]*\/([^?]*)/.exec(rest)?.[1] ?? '';

export function placeOf({ name: stage, options, level, partOf }: Stage, secrets = new Secrets()): Place {
  const { path, connection = '', table, topic, query = '' } = options as Record<string, string | undefined>;
  const raw = settingsIn(level.members[(partOf ?? stage).slice(level.prefix.length)]);
  if (path !== undefined) {
    const name = isObjectPath(path) ? path : resolve(level.definition.folder, path);
    return { kind: 'file', written: String(raw.path), name, server: '' };
  }
  const kind = table !== undefined ? 'table' : topic !== undefined ? 'topic' : 'query';
  const address = orUndefined(() => connectionOf(level, connection, secrets).addresses()[0]);
  const written = `${raw.connection}.${raw.table ?? raw.topic ?? `(query of ${level.definition.name}/${stage})`}`;
  return {
    kind,
    written,
    name: table ?? topic ?? query,
    connection,
    address,
    server: serverOf(connection, address),
  };
}

/** The same for each spelling of one place. */
export const keyOfPlace = ({ kind, server, name }: Place): string =>
  kind === 'file' ? name : `${server} ${kind === 'table' ? name.replaceAll('"', '').toLowerCase() : name}`;

/** Whether some SQL has a name as a word of its own. */
export function mentions(sql: string, name: string): boolean {
  const word = name.replace(/[^\p{L}\p{N}_]/gu, (mark) => `\\u{${mark.codePointAt(0)!.toString(16)}}`);
  return new RegExp(`(?<![\\p{L}\\p{N}_])${word}(?![\\p{L}\\p{N}_])`, 'iu').test(sql);
}
