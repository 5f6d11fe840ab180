// Which night a run is for, and which work a job does in it.
import { relative, resolve } from 'node:path';
import { businessDate, type Clock, parseMoment } from '../../../config/clock.ts';
import { placing } from '../../../config/diagnostics.ts';
import { mergeDeclarations, type ParameterValue, substitute } from '../../../config/parameters.ts';
import { scheduleExpressionsIn, tellsTime } from '../../../config/schedule-parameters.ts';
import type { Secrets } from '../../../config/secrets.ts';
import { readSettingsFile } from '../../../config/settings-file.ts';
import type { Definition } from '../../plan/definition.ts';
import { containersUsedBy } from '../../plan/missing.ts';
import type { Bound } from '../bound.ts';
import { slotsOf } from '../cron.ts';
import { hashOf } from './ledger.ts';

const DATE_FORMAT = 'yyyyMMdd';
const DATE = /^((?:19|20)\d\d)-?(0[1-9]|1[0-2])-?([0-3]\d)$/;
/** Also a month, and a time. */
const DATES_IN_TEXT = /(?<!\d)(19|20)\d\d[-/_]?(0[1-9]|1[0-2])([-/_]?\d\d([ T_]?\d\d(:?\d\d){0,2})?)?(?!\d)/g;
const BUSINESS_DATE = /^(\$bizdate|\$\{yyyy-?mm-?dd\})$/;

export const clockDate = (clock: Clock): string => businessDate(clock).toFormat(DATE_FORMAT);

/** As 20260301, if it is a date. */
export const asDate = (value: unknown): string | undefined => DATE.exec(String(value))?.slice(1).join('');

export const hasDate = (value: unknown): boolean => String(value).search(DATES_IN_TEXT) >= 0;

export const dateOfSlot = (slot: string): string => slot.slice(0, DATE_FORMAT.length);

export const slotOf = (date: string, atMs?: number): string =>
  atMs === undefined ? date : `${date}-${String(Math.floor(atMs / 1000)).padStart(10, '0')}`;

/** A file by its path from the project's folder; an object by its members and where they read and write. */
export function identityOfJob({ file, project, members }: Definition): string {
  if (file) return relative(project.folder, file);
  const places = Object.entries(members).map(([name, own]) => {
    const { path, table, topic, job } = Object(own) as Record<string, unknown>;
    return [name, path, table, topic, job];
  });
  return `@${hashOf(places)}`;
}

/** The date that its parameters give it, if any does. */
export function ownDate({ definition, parameters }: Bound): string | undefined {
  const { settings, document, clock } = definition;
  if (settings.businessDate !== undefined) {
    const at = () => document.position(['businessDate']);
    const text = String(substitute(settings.businessDate, parameters, at));
    return placing(at, () => parseMoment(text, clock.zone).toFormat(DATE_FORMAT));
  }
  const dates = usedDeclarations(definition).flatMap(({ name, value }) =>
    BUSINESS_DATE.test(String(value)) ? (asDate(parameters.get(name)) ?? []) : [],
  );
  return dates.sort().at(-1);
}

function textOf({ document, folder }: Definition): string {
  const containers = containersUsedBy(document.value).map((use) => {
    try {
      return readSettingsFile(resolve(folder, use), 'container');
    } catch {
      // Planning reports it.
      return '';
    }
  });
  return JSON.stringify(document.value) + containers.join();
}

/** All but those of the project's that follow the clock and that it does not name. */
function usedDeclarations(definition: Definition) {
  const all = [...mergeDeclarations(definition.parameters).values()];
  const clockwise = all.filter(
    ({ shared, value }) => shared && scheduleExpressionsIn(String(value)).length > 0,
  );
  if (clockwise.length === 0) return all;
  let text = textOf(definition);
  const isNamed = (name: string): boolean =>
    new RegExp(`(?<!\\w)${name.replace(/^\$/, '').replace(/\W/g, '\\$&')}(?!\\w)`).test(text);
  for (const { name, value } of [...all, ...all.toReversed()]) if (isNamed(name)) text += ` ${value}`;
  return all.filter((own) => !clockwise.includes(own) || isNamed(own.name));
}

function stepParameters(members: unknown): unknown[] {
  return Object.values(
    Object(members) as Record<string, { params?: unknown; steps?: unknown } | null>,
  ).flatMap((step) => [step?.params, ...stepParameters(step?.steps)]);
}

/** The schedule expressions that its parameters, and those of its steps, are made from. */
export function expressionsOf(definition: Definition): string[] {
  const steps = definition.kind === 'sequence' ? stepParameters(definition.members) : [];
  const values = usedDeclarations(definition).flatMap(({ value, secret }) => (secret ? [] : value));
  return [...values, ...steps.flatMap((own) => Object.values(own ?? {}))].flatMap((value) =>
    scheduleExpressionsIn(String(value)),
  );
}

export const usesTime = (definition: Definition): boolean => expressionsOf(definition).some(tellsTime);

/** Whether its schedule has several times for the date. */
export function runsOften(definition: Definition, date: string): boolean {
  return definition.settings.schedule !== undefined && slotsOf(definition, date, 2).length > 1;
}

/** Whether two runs of a job can go on at once with nothing doubled: it only prints rows, or puts whole tables in place. */
export function mayOverlap({ kind, members, settings }: Definition): boolean {
  const isHarmless = (stage: unknown): boolean => {
    const { type, path, table, mode, baseline, before, after } = Object(stage) as Record<string, unknown>;
    if (type !== 'write') return !baseline && !['container', 'hashfile', 'scd'].includes(String(type));
    return table
      ? (mode === 'replace' || mode === 'upsert') && !before && !after
      : String(path).startsWith('/dev/std');
  };
  return kind === 'job' && !settings.before && !settings.after && Object.values(members).every(isHarmless);
}

type Values = Record<string, ParameterValue>;

export function withoutDates(values: Values, omitted: string[] = []): unknown {
  const kept = Object.entries(values).filter(([name]) => !omitted.includes(name));
  return kept
    .map(([name, value]) => [name, String(value).replace(DATES_IN_TEXT, '')])
    .filter(([, rest]) => rest !== '')
    .sort();
}

/** The values that tell one night from another, and those of them that tell one series from another. */
export function valuesOf(
  { definition, parameters }: Bound,
  secrets: Secrets,
  given: Values = {},
): { all: Values; lasting: unknown } {
  const used = usedDeclarations(definition);
  const own = used.flatMap(({ name }): [string, ParameterValue][] =>
    parameters.has(name) ? [[name, parameters.get(name)!]] : [],
  );
  const all = Object.fromEntries(Object.entries({ ...given, ...secrets.hideAll(own) }).sort());
  const clockwise = used.filter(({ value }) => scheduleExpressionsIn(String(value)).length > 0);
  return {
    all,
    lasting: withoutDates(
      all,
      clockwise.map(({ name }) => name),
    ),
  };
}

/** A digest of all that decides its rows, but for its inputs and the files that it names. */
export function digestOfDefinition({ definition, parameters }: Bound, secrets: Secrets): string {
  const {
    description: _description,
    schedule: _schedule,
    after: _after,
    params: _params,
    ...settings
  } = definition.settings;
  const text = JSON.stringify(settings);
  const used = new Set(usedDeclarations(definition).map(({ name }) => name));
  const connections = Object.entries(definition.connections).flatMap(([name, { urls }]) =>
    text.includes(name) ? [urls.map((url) => url.replace(/\/\/[^/@]*@/, '//'))] : [],
  );
  const routines = definition.routines.map(({ head, body, variables }) => [
    head,
    body,
    variables.map((own) => [own.name, own.body]),
  ]);
  return hashOf(
    text,
    routines,
    connections,
    secrets.hideAll([...parameters].filter(([name]) => used.has(name))),
  );
}
