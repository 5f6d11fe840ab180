// What an operator does about a run that failed, or before one that must not.
import { asRestageError, jobError, type RestageError } from '../../config/diagnostics.ts';
import { HIDDEN, Secrets } from '../../config/secrets.ts';
import type { Definition } from '../jobs/definition.ts';
import { History } from './history/history.ts';
import { Recorder, type Recording } from './history/recorder.ts';
import { instanceOf, isUnfinished, type LogEntry } from './history/records.ts';
import { clockDate, dateOfSlot } from './ledger/dates.ts';
import { identityOfJob } from './ledger/identity.ts';
import { hashOf, type Ledger } from './ledger/ledger.ts';
import { forgetCheckpoints } from './ledger/legacy/checkpoints.ts';
import { openLedger, withLedger } from './ledger/open-ledger.ts';
import { canResume, type NightRecord } from './ledger/records.ts';
import { definitionAt } from './prepare.ts';
import { isScheduled, type RunOptions } from './run-options.ts';

type StartedWith = Pick<NightRecord, 'given' | 'atMs' | 'isScheduled'> & Partial<NightRecord>;

/** The options with which a night, or a run, was started. The caller's give the secrets. */
export function asStarted(
  { given = {}, atMs, isScheduled: isTold, slot, id, key, isLegacy }: StartedWith,
  options: RunOptions,
): RunOptions {
  const isHidden = ([, value]: [string, unknown]): boolean => String(value).includes(HIDDEN);
  const values = Object.entries(given);
  return {
    ...options,
    params: { ...options.params, ...Object.fromEntries(values.filter((own) => !isHidden(own))) },
    partlyHidden: values.filter((own) => isHidden(own) && String(own[1]) !== HIDDEN),
    ...{ at: new Date(atMs), bizdate: undefined, isScheduled: isTold, restart: true },
    resumes: id && key && !isLegacy ? { slot, id, key } : undefined,
  };
}

/** The latest first. */
async function unfinishedNights(
  ledger: Ledger,
  definition: Definition,
  invocation?: string,
): Promise<NightRecord[]> {
  const { name, file } = definition;
  const isOwn = (night: NightRecord): boolean =>
    night.invocation === invocation && (!file || night.job === identityOfJob(definition));
  const open = [...ledger.nightsBackward(name)].filter(
    (night) => isOwn(night) && (canResume(night) || night.status === 'running'),
  );
  const nights = await Promise.all(open.map((night) => ledger.current(night)));
  return nights.sort((a, b) => b.batch - a.batch);
}

async function startToResume(
  ledger: Ledger,
  definition: Definition,
  options: RunOptions,
): Promise<StartedWith> {
  const { name, clock, file } = definition;
  const instance = instanceOf({ job: name, ...options });
  const { history } = ledger;
  const run = await (options.batch === undefined ? history.latestOf(instance) : history.run(options.batch));
  const isChosen = ({ id, slot, atMs, batch }: NightRecord): boolean => {
    if (options.batch !== undefined) return id === run?.night?.[2] || batch === options.batch;
    if (!isScheduled(options)) return true;
    return (
      slot !== undefined &&
      dateOfSlot(slot) === clockDate(clock) &&
      (options.at === undefined || slot === dateOfSlot(slot) || atMs === clock.atMs)
    );
  };
  const nights = (await unfinishedNights(ledger, definition, options.invocation)).filter(
    (night) => canResume(night) && isChosen(night),
  );
  const agrees = ({ given }: NightRecord): boolean =>
    Object.entries(options.params ?? {}).every(([own, value]) =>
      [String(value), HIDDEN].includes(String(given![own])),
    );
  const night = nights.find(agrees) ?? nights[0];
  const failed =
    isUnfinished(run?.status) && !isScheduled(options) && (!file || run!.file === identityOfJob(definition))
      ? run
      : undefined;
  // A restart that could not even start leaves the night as it was.
  if (
    night &&
    (!failed ||
      failed.batch <= night.batch ||
      failed.atMs === night.atMs ||
      (failed.night?.[0] === name && failed.given))
  )
    return night;
  if (!failed)
    throw jobError(
      `${instance} has no failed run to restart${isScheduled(options) ? ` for ${clockDate(clock)}` : ''}`,
    );
  if (failed.parent) throw jobError(`${instance} failed as a step of ${failed.controller}, so restart that`);
  if (!failed.given) throw jobError(`the failed run of ${instance} never started, so run it afresh`);
  return { given: failed.given, atMs: failed.atMs, isScheduled: failed.isScheduled };
}

/** The options that resume an unfinished night. */
export async function restartOptions(job: string | object, options: RunOptions): Promise<RunOptions> {
  const definition = definitionAt(job, options);
  const start = await withLedger(definition.project, 'read', (ledger) =>
    startToResume(ledger, definition, options),
  );
  const say = (type: 'note' | 'warning', message: string): void =>
    options.onEvent?.({ type, job: definition.name, message });
  if (start.slot) say('note', `resuming ${dateOfSlot(start.slot)}`);
  const now = new Map([...(options.offered ?? []), ...Object.entries(options.params ?? {})]);
  for (const [name, value] of Object.entries(start.given!))
    if (!String(value).includes(HIDDEN) && String(now.get(name) ?? value) !== String(value))
      say('warning', `in a restart, ${name} keeps its earlier value, ${value}`);
  return asStarted(start, options);
}

function record<Result>(
  definition: Definition,
  invocation: string | undefined,
  opening: [LogEntry['type'], string],
  work: (recording: Recording, history: History) => Result | Promise<Result>,
): Promise<Result> {
  return History.use(definition.project, 'write', (history) =>
    Recorder.use(history, new Secrets(), async (recorder) =>
      work(recorder.begin(definition, new Map(), { invocation, opening }), history),
    ),
  );
}

/** Makes the unfinished nights start from their first steps, whatever their parameters were. */
export function reset(definition: Definition, invocation?: string): Promise<void> {
  return record(definition, invocation, ['RESET', 'Resetting'], async (recording, history) => {
    const ledger = await openLedger(history);
    const nights = (await unfinishedNights(ledger, definition, invocation)).filter(canResume);
    recording.end({ status: 'reset' }, () => {
      forgetCheckpoints(history, hashOf(definition.file, invocation));
      for (const night of nights)
        ledger.putNight({
          ...night,
          status: 'reset',
          freshTick: night.state === 'loaded' ? night.freshTick : ledger.nextTick(),
        });
    });
  });
}

/** Records how a check of a job ends, and resolves to what it found wrong. */
export function validate(
  definition: Definition,
  invocation: string | undefined,
  check: () => Promise<string[]>,
): Promise<RestageError | undefined> {
  return record(definition, invocation, ['STARTED', 'Validating'], async ({ log, end }) => {
    const warn = (warnings: string[]): undefined =>
      void warnings.forEach((warning) => log('WARNING', warning));
    const error = await check().then(warn, asRestageError);
    if (error) log('FATAL', error.message);
    end({ status: error ? 'invalid' : 'valid', error: error?.message });
    return error;
  });
}
