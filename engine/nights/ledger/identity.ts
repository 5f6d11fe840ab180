// What tells one job, one night and one series from another.
import { relative } from 'node:path';
import type { Declaration, ParameterValue } from '../../../config/parameters.ts';
import type { Secrets } from '../../../config/secrets.ts';
import { type Bound, connectionOf } from '../../jobs/bound.ts';
import type { Definition } from '../../jobs/definition.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { withoutDates } from './dates.ts';
import { followsClock, usedDeclarations } from './declarations.ts';
import { hashOf } from './ledger.ts';

export type Values = Record<string, ParameterValue>;

/** A file by its path from the project's folder; an object by its members and where they read and write. */
export function identityOfJob({ file, project, members }: Definition): string {
  if (file) return relative(project.folder, file);
  const places = Object.entries(members).map(([name, own]) => {
    const { path, table, topic, job } = Object(own) as Record<string, unknown>;
    return [name, path, table, topic, job];
  });
  return `@${hashOf(places)}`;
}

/** The parameters that it uses, with secrets hidden. */
export function valuesOf({ definition, parameters }: Bound, secrets: Secrets): Values {
  const names = usedDeclarations(definition)
    .map(({ name }) => name)
    .filter((name) => parameters.has(name));
  return secrets.hideAll(names.sort().map((name) => [name, parameters.get(name)!]));
}

/** The values without their dates. */
export function lastingValues(values: Values, slot: string | undefined): string[][] {
  const entries = Object.entries(values).map(([name, value]) => [name, withoutDates(value, slot)]);
  return entries.filter(([, rest]) => rest !== '').sort();
}

/**
 * Digests of the values that tell one night from another, and one series from another. A default is a part of the job:
 * to edit it does not make a new night.
 */
export function identityOfValues(
  { definition, passed }: Bound,
  values: Values,
  slot: string | undefined,
): { night: string; series: string } {
  const declared = new Map(usedDeclarations(definition).map((own) => [own.name, own]));
  const isDefault = (own: Declaration): boolean => {
    const isSet =
      passed.has(own.name) ||
      (own.name.startsWith('$') && (passed.has(own.name.slice(1)) || own.name.slice(1) in process.env));
    return !followsClock(own) && (!isSet || String(values[own.name]) === String(own.value));
  };
  const without = (isLeftOut: (own: Declaration) => boolean): [string, ParameterValue][] =>
    Object.entries(values)
      .filter(([name]) => !declared.has(name) || !isLeftOut(declared.get(name)!))
      .sort();
  const lasting = Object.fromEntries(without((own) => isDefault(own) || followsClock(own)));
  return { night: hashOf(without(isDefault)), series: hashOf(lastingValues(lasting, slot)) };
}

/** Names a job with its parameters, on any date. */
export const seriesOf = (bound: Bound, secrets: Secrets, slot: string | undefined): string =>
  hashOf(identityOfJob(bound.definition), identityOfValues(bound, valuesOf(bound, secrets), slot).series);

/** Where a connection leads, without its user and password. */
function serversOf(bound: Bound, name: string, secrets: Secrets): string[] {
  // The job reports a failure, if it needs that server.
  const addresses = orUndefined(() => connectionOf(bound, name, secrets).addresses()) ?? [];
  return addresses.map(({ url }) => secrets.hide(url.replace(/\/\/[^/@]*@/, '//')));
}

export function digestOfAfter({ definition: { settings } }: Bound): string | undefined {
  const parts = [settings.after, settings.sql?.after].filter((own) => own !== undefined);
  return parts.length === 0 ? undefined : hashOf(...parts);
}

/** A digest of all that decides its rows, but for its inputs and the files that it names. */
export function digestOfDefinition(bound: Bound, secrets: Secrets): string {
  const { settings, connections, routines } = bound.definition;
  const text = JSON.stringify({
    ...settings,
    description: undefined,
    schedule: undefined,
    after: undefined,
    sql: settings.sql?.before,
    params: undefined,
  });
  const servers = Object.keys(connections)
    .filter((name) => text.includes(name))
    .map((name) => serversOf(bound, name, secrets));
  const bodies = routines.map(({ head, body, variables }) => [
    head,
    body,
    variables.map((own) => [own.name, own.body]),
  ]);
  return hashOf(text, bodies, servers, valuesOf(bound, secrets));
}
