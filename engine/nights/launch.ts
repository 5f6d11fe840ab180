// Runs a job or a sequence as one run of its night.
import { asRestageError, jobError, type RestageError, suggest } from '../../config/diagnostics.ts';
import { otherHostsNote } from '../../config/nodes.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import type { Secrets } from '../../config/secrets.ts';
import { sparkFor } from '../../config/spark.ts';
import type { RunEvent, RunReport } from '../contract/events.ts';
import { ALLOWANCES } from '../contract/night.ts';
import { clockFor } from '../jobs/cron.ts';
import type { Definition } from '../jobs/definition.ts';
import { likelyInputBytes } from '../jobs/input-size.ts';
import { History } from './history/history.ts';
import { removeDeadLiveFolders } from './history/live-folders.ts';
import { Recorder } from './history/recorder.ts';
import { runJob } from './job-run.ts';
import { type Member, membershipOf, useOf } from './ledger/membership.ts';
import type { NightRun } from './ledger/night-run.ts';
import { openLedger } from './ledger/open-ledger.ts';
import { openNight } from './ledger/open-night.ts';
import type { OwnRun } from './notify/own-run.ts';
import { bindAlone, checkAll, definitionAt, prepare, type Prepared } from './prepare.ts';
import { recordRun, type RunContext } from './run-context.ts';
import type { RunOptions } from './run-options.ts';
import { runSequence } from './sequence/runner.ts';
import { Session } from './session.ts';

function withoutSecrets(event: RunEvent, secrets: Secrets): RunEvent {
  const hide = (text: string): string => secrets.hide(text);
  if ('message' in event) return { ...event, message: hide(event.message) };
  if ('lines' in event) return { ...event, lines: event.lines.map(hide) };
  return event.type === 'end'
    ? { ...event, report: { ...event.report, warnings: event.report.warnings.map(hide) } }
    : event;
}

function refuseUnknownWords({ allow = [] }: RunOptions): void {
  const words = Object.keys(ALLOWANCES);
  const unknown = allow.find((word) => !words.includes(word));
  if (unknown !== undefined)
    throw jobError(`there is no guard to allow by the word ${unknown}`, {
      hint: suggest(unknown, words) ?? `The words are ${words.join(', ')}.`,
    });
}

/** With a mistake, it is only enough to record a failed run. */
type Preparation = [prepared: Prepared, mistake?: RestageError];

function tryToPrepare(definition: Definition, options: RunOptions, secrets: Secrets): Preparation {
  try {
    return [prepare(definition, options, secrets)];
  } catch (error) {
    const unbound = { definition, parameters: new Map(), passed: new Map(), jobs: [], warnings: [] };
    return [unbound, asRestageError(error)];
  }
}

/** A run that cannot start is recorded as failed too. A sequence's handlers run, if its own parameters have values. */
function fail(context: RunContext, mistake: RestageError): Promise<RunReport> {
  const { root, options, secrets } = context.night;
  const reject = (): Promise<never> => Promise.reject(mistake);
  const isSequence = root.definition.kind === 'sequence';
  const bound = isSequence && orUndefined(() => bindAlone(root.definition, options, secrets));
  return bound ? runSequence(context, bound, [], reject) : recordRun(context, root, reject, () => ({}));
}

function start(context: RunContext, isClustered: boolean): Promise<RunReport> {
  const { session, night, emit } = context;
  const { definition, warnings, jobs } = night.root;
  const job = definition.name;
  const aboutHosts = isClustered ? [] : otherHostsNote(session.configuration);
  for (const message of [...(definition.notes ?? []), ...aboutHosts]) emit({ type: 'note', job, message });
  for (const message of warnings) emit({ type: 'warning', job, message });
  if (definition.kind === 'job') return runJob(context, night.root);
  return runSequence(context, night.root, [], async () => {
    await checkAll(session, jobs, 'files');
    if (!night.isLoaded) night.requireTurn();
  });
}

async function prepareNight(
  history: History,
  loaded: Definition,
  options: RunOptions,
  secrets: Secrets,
): Promise<[NightRun, RestageError?]> {
  await removeDeadLiveFolders(history);
  const ledger = await openLedger(history, secrets);
  const asStepOf = (member?: Member): Preparation => {
    const sequence = loaded.settings.schedule ? undefined : member?.sequence;
    const definition = sequence ? { ...loaded, clock: clockFor(sequence, options) } : loaded;
    return tryToPrepare(definition, options, secrets);
  };
  // Only its parameters tell whether it is the use that a sequence makes of it.
  const likely = loaded.kind === 'job' ? membershipOf(ledger, loaded) : undefined;
  const first = asStepOf(likely);
  const member = likely && membershipOf(ledger, loaded, useOf(first[0], secrets));
  const [prepared, mistake] = member?.file === likely?.file ? first : asStepOf(member);
  return [await openNight(ledger, prepared, options, member), mistake];
}

async function runNight(definition: Definition, options: RunOptions, notifier?: OwnRun): Promise<RunReport> {
  const { invocation, signal = new AbortController().signal, onEvent } = options;
  const spark = sparkFor(definition.project.spark, options.spark);
  const cluster = spark && { ...spark, name: `restage ${definition.name}` };
  const work = async (session: Session, recorder: Recorder): Promise<RunReport> => {
    const [night, mistake] = await prepareNight(recorder.history, definition, options, session.secrets);
    const context: RunContext = {
      ...{ session, recorder, night, signal, invocation },
      emit: (event) => onEvent?.(withoutSecrets(event, session.secrets)),
      position: { path: [], follows: 0 },
      trail: { tick: 0, logs: new Set() },
      onBegin: (run) => notifier?.begun(night, run),
    };
    let [report, error]: [RunReport?, RestageError?] = [];
    try {
      return (report = await (mistake ? fail(context, mistake) : start(context, spark !== undefined)));
    } catch (thrown) {
      throw (error = asRestageError(thrown));
    } finally {
      await night.close(report !== undefined).finally(() => notifier?.ended(report, error));
    }
  };
  return Session.inProject(definition, { ...options, cluster }).serve((session) => {
    session.expectWork(definition, likelyInputBytes(definition, options.params));
    return History.use(definition.project, 'write', (history) =>
      Recorder.use(history, session.secrets, (recorder) => work(session, recorder)),
    );
  });
}

/** As `definitionAt`, but the project's `notify` tells of a file that cannot be read. */
export async function definitionToRun(job: string | object, options: RunOptions): Promise<Definition> {
  try {
    return definitionAt(job, options);
  } catch (error) {
    if (typeof job === 'string') await (await import('./notify/own-run.ts')).tellUnread(job, options, error);
    throw error;
  }
}

export async function launch(definition: Definition, options: RunOptions): Promise<RunReport> {
  refuseUnknownWords(options);
  // A call's failure is its caller's answer.
  if (!definition.project.notify || options.call) return runNight(definition, options);
  const notifier = new (await import('./notify/own-run.ts')).OwnRun(definition, options);
  try {
    return await runNight(definition, options, notifier);
  } catch (error) {
    await notifier.failed(error);
    throw error;
  }
}
