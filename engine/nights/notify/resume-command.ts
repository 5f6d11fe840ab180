// The command that goes on with a night, as it can be pasted into a shell on the same host.
import { showMoment } from '../../../config/clock.ts';
import { mergeDeclarations, referencesIn } from '../../../config/parameters.ts';
import { HIDDEN } from '../../../config/secrets.ts';
import type { Definition } from '../../jobs/definition.ts';
import { mayBeHmacKey } from '../../jobs/hmac-keys.ts';
import { clockDate, dateOfSlot, timeOfSlot } from '../ledger/dates.ts';
import type { NightRun } from '../ledger/night-run.ts';
import { commandFor, quoted } from '../ledger/order.ts';
import type { NightRecord } from '../ledger/records.ts';
import { isScheduled, type RunOptions } from '../run-options.ts';
import type { Notice } from './notice.ts';

export type Resumption = Pick<Notice, 'command' | 'needs'>;

type Values = NonNullable<RunOptions['params']>;

/** The values that are known to hold no secret though the job has not been prepared. A sequence may hand any on as one. */
export function plainValues(definition: Definition, { params = {} }: RunOptions): Values {
  const declared = mergeDeclarations(definition.parameters);
  const isPlain = ([name]: [string, unknown]): boolean => {
    const own = declared.get(name) ?? declared.get(`$${name}`);
    return definition.kind === 'job' && own !== undefined && !own.secret && !mayBeHmacKey(definition, name);
  };
  return Object.fromEntries(Object.entries(params).filter(isPlain));
}

/** A command with the operator's own options. `values` has those of its parameters that may be shown. */
export function commandWith(
  { name, file, project, connections }: Definition,
  options: RunOptions,
  values: Values,
  verb: string,
  ...more: string[]
): Resumption {
  if (!file) return {};
  const { params = {}, paramFile, invocation, allow, startAt, endAt, config, nodes, memory } = options;
  // One that goes into a server's address may be its password, though it is not declared a secret.
  const addresses = [connections, project.notify?.map(({ webhook, headers }) => [webhook, headers])];
  const inAddresses = referencesIn(addresses).map((own) => own.replace(/^\$/, ''));
  const isShown = (own: string): boolean =>
    Object.hasOwn(values, own) &&
    !String(values[own]).includes(HIDDEN) &&
    !inAddresses.includes(own.replace(/^\$/, ''));
  const flags = {
    '-p': Object.keys(params).flatMap((own) => (isShown(own) ? `${own}=${values[own]}` : [])),
    ...{ '--param-file': paramFile, '--invocation': invocation, '--env': project.env, '--allow': allow },
    ...{ '--start-at': startAt, '--end-at': endAt, '--config': config, '--nodes': nodes, '--memory': memory },
  };
  const words = Object.entries(flags).flatMap(([flag, given]) =>
    [given ?? []].flat().flatMap((value) => [flag, String(value)]),
  );
  // Relative paths, and the search for config.apt, start in the current folder.
  const command = `cd ${quoted(process.cwd())} && ${commandFor({ name, file, options: more }, verb, ...words)}`;
  const needs = Object.keys(params).filter((own) => !isShown(own));
  return { command, needs: needs.length > 0 ? needs : undefined };
}

/** The options that choose a night among the job's others. */
export function momentOf({ slot, atMs, zone }: NightRecord): string[] {
  if (slot === undefined) return [];
  const date = dateOfSlot(slot);
  const isTimed = timeOfSlot(slot) !== undefined && atMs % 1000 === 0 && clockDate({ atMs, zone }) === date;
  return isTimed ? ['--at', showMoment(atMs, zone)] : ['--bizdate', date];
}

export function resumptionOf({ root: { definition, given }, options, record, start }: NightRun): Resumption {
  const values = given ?? plainValues(definition, options);
  const first = options.firstLoad ? ['--first-load'] : [];
  if (options.backfillTo !== undefined) {
    const [date, to] = [clockDate(definition.clock), options.backfillTo];
    const dates = ['--from', date, '--to', date > to ? date : to];
    // A value such as $bizdate must follow the dates.
    const typed = Object.entries(options.params ?? {}).filter(
      ([name]) => !String(values[name] ?? HIDDEN).includes(HIDDEN),
    );
    return commandWith(
      definition,
      options,
      Object.fromEntries(typed),
      'backfill',
      ...dates,
      ...first,
      ...(options.fresh ? ['--fresh'] : []),
    );
  }
  if (given && start.isStored)
    return commandWith(definition, options, values, 'run', '--restart', ...momentOf(record));
  const { atMs, zone } = definition.clock;
  const moment = isScheduled(options) ? ['--at', showMoment(atMs, zone)] : momentOf(record);
  return commandWith(definition, options, values, 'run', ...moment, ...first);
}
