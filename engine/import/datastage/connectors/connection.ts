// Names the connection of a database stage. No password gets past here.
import type { Settings } from '../../converted.ts';
import { driverSettings, SESSION_SETTING } from '../../jdbc.ts';
import type { Flow } from '../flow.ts';
import { makeSecret, PARAMETER } from '../parameters.ts';
import { numberedName, plainName, type Repository } from '../repository.ts';
import type { Login } from './request.ts';

/** A URL or a connection string may hold a login, and settings that could hold one. */
function withoutCredentials(place: string): string {
  if (/^jdbc:/i.test(place))
    return place
      .replace(/[?;].*|[:/,]\w+=.*/s, '')
      .replace(/^(jdbc:oracle:\w+:).*@/i, '$1@')
      .replace(/^((?:[^/]|\/(?!\/))*\/\/).*@/, '$1');
  return place.includes(';') || /^\w+=/.test(place)
    ? (/\b(?:DSN|Database)=([^;]*)/i.exec(place)?.[1] ?? '')
    : place.slice(place.lastIndexOf('@') + 1);
}

/** Those of a JDBC URL's settings that its connection keeps. */
function settingsIn(flow: Flow, place: string): string {
  const [, scheme, query] = /^jdbc:(postgresql|mysql|mariadb):[^?]*\?(.*)/is.exec(place) ?? [];
  if (!scheme) return '';
  const [session] = SESSION_SETTING.exec(query) ?? [];
  if (session) flow.gap('property', session, `its URL has ${session}, which a connection cannot set`);
  return flow.text(driverSettings(/^p/i.test(scheme), query));
}

function urlOf({ vendor, place, user, password }: Login, name: string): string {
  const [, scheme, address] = /^jdbc:(postgresql|mysql|mariadb):\/\/(.*)/i.exec(place) ?? [];
  const credentials = [user, password].filter(Boolean).join(':');
  if (scheme)
    return `${/^p/i.test(scheme) ? 'postgresql' : 'mysql'}://${user ? `${credentials}@` : ''}${address}`;
  if (/^jdbc:sqlite:/i.test(place)) return place.slice('jdbc:'.length);
  const oracle = vendor === 'Oracle' ? place : /^jdbc:oracle:\w+:@(.*)/i.exec(place)?.[1];
  const source = oracle ? `Driver=Oracle;DBQ=${oracle}` : `DSN=${vendor === 'JDBC' || !place ? name : place}`;
  return `odbc:${[source, user && `UID=${user}`, password && `PWD=${password}`].filter(Boolean).join(';')}`;
}

function nameFor({ logins }: Repository, { vendor, place }: Login, identity: string): string {
  const stem = plainName(
    /(?<![\p{L}\p{N}_.])[\p{N}.]*([\p{L}_][\p{L}\p{N}_.]*)#?$/u.exec(place)?.[1] ?? vendor,
  ).toLowerCase();
  const name = numberedName(stem, (other) => (logins.get(other) ?? identity) !== identity);
  logins.set(name, identity);
  return name;
}

export function connectionFor(flow: Flow, given: Login): string {
  const parameter = new RegExp(`^${PARAMETER.source}$`, 'u').exec(given.password ?? '')?.[1];
  const isParameter = parameter !== undefined && flow.hasParameter(parameter);
  if (isParameter) makeSecret(flow, parameter);
  const login = {
    vendor: given.vendor,
    place: flow.text(withoutCredentials(given.place)),
    // Oracle takes USER/PASSWORD as a user.
    user: given.user && flow.text(given.user.replace(/\/.*/s, '')),
    password: isParameter ? given.password : undefined,
  };
  const settings = settingsIn(flow, given.place);
  const identity = JSON.stringify(login) + settings;
  const name = nameFor(flow.repository, login, identity);
  if (!isParameter && (given.password || login.user)) {
    const variable = `${name.toUpperCase()}_PASSWORD`;
    login.password = `\${${variable}}`;
    flow.note(`the password of the connection ${name} must be in the environment's ${variable}`);
  }
  const url = urlOf(login, name) + settings;
  if (url.startsWith('odbc:'))
    flow.note(`the connection ${name} needs an ODBC driver or data source, or another URL in restage.yaml`);
  const used = PARAMETER.exec(identity)?.[1];
  if (used && flow.design.isContainer)
    flow.note(`the connection ${name} takes its parameters from the job, not from the container`);
  const isOwn = used && !flow.design.isContainer;
  const connections = isOwn ? ((flow.settings.connections ??= {}) as Settings) : flow.repository.connections;
  connections[name] = url;
  return name;
}
