// Servers by name. A URL holds no secret itself: it refers to a parameter, or to the environment.
import * as z from 'zod';
import type { Clock } from './clock.ts';
import { jobError, RestageError, suggest } from './diagnostics.ts';
import { text } from './options.ts';
import { type Parameters, replaceReferences } from './parameters.ts';
import { isUnknown } from './unknown.ts';

export const connectionUrls = () =>
  z.record(
    z.string(),
    z.union([text(), z.array(text()).min(1)], { error: 'expected a URL, or a list of them' }),
  );

/** `folder` is where a relative path in a URL starts. */
export type DeclaredConnections = Record<string, { urls: string[]; folder: string }>;

export interface Address {
  url: string;
  scheme: string;
  /** All that follows the scheme's colon. */
  rest: string;
  user?: string;
  password?: string;
  /** With their ports, and commas between them. */
  hosts: string;
  settings: Record<string, string>;
  folder: string;
}

export interface Connection {
  name: string;
  /** Alternatives, of which the first that answers is used. It throws where a secret is not set. */
  addresses(): Address[];
  /** That of the job which uses it. */
  clock?: Clock;
}

/** A server that cannot be asked now. A check of a job goes on without it. */
export class Unreachable extends RestageError {
  readonly reason: string;

  constructor(connection: string, reason: string, hint?: string) {
    super('run', [{ message: `cannot connect to ${connection}: ${reason}`, hint }]);
    this.reason = this.diagnostics[0].message;
  }
}

export function declaredConnections(
  urls: Record<string, string | string[]>,
  folder: string,
): DeclaredConnections {
  return Object.fromEntries(
    Object.entries(urls).map(([name, url]) => [name, { urls: [url].flat(), folder }]),
  );
}

/** A value goes in as text, so that a password may hold any character. */
function filled(url: string, valueOf: (name: string) => string): string {
  return replaceReferences(url, (name, _, at) => {
    const [value, before] = [valueOf(name), url.slice(0, at)];
    if (/^odbc:.*=\s*$/i.test(before))
      return /[;{}=]|^ | $/.test(value) ? `{${value.replaceAll('}', '}}')}}` : value;
    const isCredential = before.includes('//') && (at < url.lastIndexOf('@') || before.includes('?'));
    return isCredential ? encodeURIComponent(value) : value;
  });
}

function decoded(part: string | undefined): string | undefined {
  try {
    return part && decodeURIComponent(part);
  } catch {
    return part;
  }
}

function addressOf(url: string, folder: string): Address {
  const [, scheme = '', rest = ''] = /^([a-z][\w+]*):([^]*)$/i.exec(url) ?? [];
  const [, user, password, hosts = '', query] =
    /^\/\/(?:([^:@/]*)(?::([^]*))?@)?([^/?@]*)[^?@]*(?:\?([^@]*))?$/.exec(rest) ?? [];
  const settings = Object.fromEntries(new URLSearchParams(query));
  return {
    url,
    scheme: scheme.toLowerCase(),
    rest,
    user: decoded(user),
    password: decoded(password),
    hosts,
    settings,
    folder,
  };
}

function secretsOf({ password, settings, rest }: Address): string[] {
  const [, braced, plain] = /\b(?:pwd|password)\s*=\s*(?:\{((?:[^}]|\}\})*)\}|([^;&]*))/i.exec(rest) ?? [];
  const named = Object.keys(settings).filter((name) => /password|secret|token/i.test(name));
  return [password, braced?.replaceAll('}}', '}') ?? plain, ...named.map((name) => settings[name])].filter(
    (secret) => secret !== undefined,
  );
}

/** A parameter's value, or else the environment's. */
function referenced(name: string, parameters: Parameters, unset: (name: string) => Error): string {
  const bare = name.replace(/^\$/, '');
  const own = parameters.get(name) ?? parameters.get(`$${bare}`);
  const value = own === undefined || isUnknown(own) ? process.env[bare] : own;
  if (value === undefined) throw unset(bare);
  return String(value);
}

/** A service's URL or key, with what it refers to put in as for a connection. */
export const withReferences = (text: string, parameters: Parameters): string =>
  filled(text, (name) => referenced(name, parameters, (bare) => jobError(`${bare} is not set`)));

export function requireConnection(name: string, declared: DeclaredConnections): void {
  if (!Object.hasOwn(declared, name))
    throw jobError(`there is no connection ${name}`, {
      hint: suggest(name, Object.keys(declared)) ?? 'Name its URL under connections, in restage.yaml.',
    });
}

export function resolveConnection(
  name: string,
  declared: DeclaredConnections,
  parameters: Parameters,
  addSecret: (value: string) => void,
): Connection {
  requireConnection(name, declared);
  const valueOf = (wanted: string): string =>
    referenced(
      wanted,
      parameters,
      (bare) => new Unreachable(name, `${bare} is not set`, 'Set it in the environment.'),
    );
  return {
    name,
    addresses() {
      const addresses = declared[name].urls.map((url) =>
        addressOf(filled(url, valueOf), declared[name].folder),
      );
      addresses.flatMap(secretsOf).forEach((secret) => addSecret(secret));
      return addresses;
    },
  };
}

/** A connection's addresses, which must be of one of these kinds. */
export function addressesFor(connection: Connection, schemes: string[], kind: string): Address[] {
  const addresses = connection.addresses();
  if (addresses.every(({ scheme }) => schemes.includes(scheme))) return addresses;
  throw jobError(`the connection ${connection.name} is not one to ${kind}`, {
    hint: `Its URL must start with ${schemes.map((scheme) => `${scheme}:`).join(' or ')}`,
  });
}
