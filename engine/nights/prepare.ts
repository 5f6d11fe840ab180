// From a file and a command's options to a job or a sequence that is ready to run.
import type { Clock } from '../../config/clock.ts';
import {
  asRestageError,
  jobError,
  type RestageError,
  showPosition,
  together,
} from '../../config/diagnostics.ts';
import {
  isDeclared,
  mergeDeclarations,
  type ParameterValue,
  readParameterFile,
  referencesIn,
  refuseUndeclared,
} from '../../config/parameters.ts';
import { scheduleExpressionsIn, withScheduleValues } from '../../config/schedule-parameters.ts';
import type { Secrets } from '../../config/secrets.ts';
import { bind, type Bound } from '../jobs/bound.ts';
import { clockFor } from '../jobs/cron.ts';
import { type Definition, loadDefinition } from '../jobs/definition.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import { SequenceWalk } from '../jobs/steps/walk.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import { clockDate, ownDate } from './ledger/dates.ts';
import { isScheduled, type RunOptions } from './run-options.ts';
import type { Session } from './session.ts';

type Given = [name: string, value: ParameterValue | number][];

export interface Prepared extends Bound {
  /** The jobs that can be checked beforehand. */
  jobs: Bound[];
  warnings: string[];
  /** The values passed that some job declares, with secrets hidden. Absent for a run that cannot start. */
  given?: Record<string, ParameterValue>;
}

export function definitionAt(job: string | object, { folder, env, ...moment }: RunOptions): Definition {
  const definition = loadDefinition(job, folder, { env });
  return { ...definition, clock: clockFor(definition, moment) };
}

export function givenBy({ paramFile = [], offered = [], params = {} }: RunOptions, clock: Clock): Given {
  const lines = [paramFile].flat().flatMap((file) => [...readParameterFile(file, clock.warn)]);
  return [...lines, ...offered, ...Object.entries(params)];
}

function bindGiven(definition: Definition, given: Given, secrets: Secrets): Bound {
  const declared = mergeDeclarations(definition.parameters);
  const declarationOf = (name: string) => declared.get(name) ?? declared.get(`$${name}`);
  const bindAll = (isLiteral: (name: string, text: string) => boolean): Bound => {
    const values = given.map(([name, value]): [string, ParameterValue] => {
      const dated = (text: string): string =>
        declarationOf(name)?.secret || isLiteral(name, text)
          ? text
          : withScheduleValues(text, definition.clock);
      return [name, Array.isArray(value) ? value.map(String).map(dated) : dated(String(value))];
    });
    return bind(definition, new Map(values), secrets);
  };
  // Only a sequence's jobs can tell whether a value that it merely hands on is a secret.
  // A real mistake comes up again when the run is prepared.
  const isHandedOn = (name: string): boolean => !declarationOf(name);
  if (given.some(([name, value]) => isHandedOn(name) && String(value).includes('$')))
    orUndefined(() => new SequenceWalk(bindAll(isHandedOn), secrets));
  return bindAll((_, text) => secrets.isIn(text));
}

/** The parameter that `businessDate` names and the run's time must agree: whichever of them is given sets the other. */
function bindDated(definition: Definition, given: Given, options: RunOptions, secrets: Secrets): Bound {
  const [name, other] = referencesIn(definition.settings.businessDate);
  if (name === undefined || other !== undefined) return bindGiven(definition, given, secrets);
  const today = clockDate(definition.clock);
  const value = given.findLast(([own]) => own === name)?.[1];
  const usual = mergeDeclarations(definition.parameters).get(name)?.value ?? undefined;
  const followsClock = scheduleExpressionsIn(String(value ?? usual)).length > 0;
  const takesDate = value === undefined && !followsClock && (usual === undefined || isScheduled(options));
  const spelt = /^\d{4}-/.test(String(usual)) ? today.replace(/(\d\d)(\d\d)$/, '-$1-$2') : today;
  const bound = bindGiven(definition, takesDate ? [...given, [name, spelt]] : given, secrets);
  const date = ownDate(bound)!;
  if (date === today || followsClock || options.restart) return bound;
  if (isScheduled(options))
    throw jobError(`the run is for the business date ${today}, but ${name} is ${date}`, {
      hint: 'Give only one of them.',
    });
  const clock = { ...definition.clock, ...clockFor(definition, { bizdate: date }) };
  return bindGiven({ ...definition, clock }, given, secrets);
}

/** Binds only its own parameters, so it works though its steps have mistakes. */
export function bindAlone(definition: Definition, options: RunOptions, secrets: Secrets): Bound {
  return bindDated(definition, givenBy(options, definition.clock), options, secrets);
}

export function prepare(loaded: Definition, options: RunOptions, secrets: Secrets): Prepared {
  const warnings = new Set<string>();
  const definition: Definition = {
    ...loaded,
    clock: {
      ...loaded.clock,
      warn: (message, at) => warnings.add(at ? `${showPosition(at)}: ${message}` : message),
    },
  };
  const given = givenBy(options, definition.clock);
  const names = Object.keys(options.params ?? {});
  if (definition.kind === 'job') {
    const declared = definition.parameters.map(({ name }) => name);
    refuseUndeclared(names, declared);
    if (options.startAt ?? options.endAt)
      throw jobError(`${definition.name} is a job, and has no steps to start or end at`);
  }
  const bound = bindDated(definition, given, options, secrets);
  const walk = new SequenceWalk(bound, secrets);
  refuseUndeclared(names, [...walk.declared]);
  if (!definition.onUnknown) [bound, ...walk.jobs].forEach(ownDate);
  const inherited = [...bound.parameters].filter(
    ([name]) => name.startsWith('$') && name.slice(1) in process.env,
  );
  const kept = secrets.hideAll([
    ...inherited,
    ...[...bound.passed].filter(([name]) => isDeclared(name, walk.declared)),
  ]);
  for (const [name, earlier] of options.partlyHidden ?? [])
    if (String(kept[name]) !== String(earlier) && !given.some(([own]) => `$${own}` === name || own === name))
      throw jobError(`the earlier value of ${name} held a secret, and so was not stored`, {
        hint: 'Give it again.',
      });
  return { ...bound, jobs: walk.jobs, warnings: [...warnings], given: kept };
}

/**
 * Plans every job. `files`: no data is looked at, since it may yet come. `mistakes`: data is, but only what is wrong in
 * the jobs counts.
 */
export async function checkAll(
  session: Session,
  jobs: Bound[],
  what: 'files' | 'mistakes' | 'all',
): Promise<JobPlan[]> {
  const [plans, errors] = [[] as JobPlan[], [] as RestageError[]];
  let hasFailed = false;
  for (const { definition, parameters } of jobs) {
    try {
      plans.push(await session.check(definition, parameters, what === 'files'));
    } catch (thrown) {
      const error = asRestageError(thrown);
      if (what === 'files' && error.diagnostics.every(({ isAbsent }) => isAbsent)) continue;
      // A later job may lack only what the failed one would have written.
      if (error.kind === 'job' || (what === 'all' && !hasFailed)) errors.push(error);
      hasFailed = true;
    }
  }
  if (errors.length > 0) throw together(errors);
  return plans;
}
