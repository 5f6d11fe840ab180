// The context in which a job or a step runs, and what both do with it: log, evaluate, run a command, record a run.
import { asRestageError, stoppedError, withNote } from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import { type Command, type CommandResult, runCommand } from '../../partitions/disk/command.ts';
import type { RunEvent, RunReport } from '../contract/events.ts';
import { evaluate } from '../expression/evaluate.ts';
import type { Bound, ParameterScope } from '../jobs/bound.ts';
import type { Recorder, Recording } from './history/recorder.ts';
import { instanceOf, type RunRecord, type StatusEvent, statusEventOf } from './history/records.ts';
import { conclusionOf } from './ledger/conclusion.ts';
import type { NightRun, StepPosition } from './ledger/night-run.ts';
import type { Session } from './session.ts';

/** What the steps before this point have done, in this run or an earlier one: when the last of them ran, and the change logs they wrote. */
export interface Trail {
  tick: number;
  logs: Set<string>;
}

export function extendTrail(trail: Trail, { tick, logs }: { tick: number; logs: Iterable<string> }): void {
  trail.tick = Math.max(trail.tick, tick);
  for (const log of logs) trail.logs.add(log);
}

export interface RunContext {
  session: Session;
  recorder: Recorder;
  signal: AbortSignal;
  emit(event: RunEvent): void;
  /** The run that this is a part of. Unset until the outermost run has begun. */
  recording?: Recording;
  invocation?: string;
  /** The step of that run that it is for. */
  step?: string;
  night: NightRun;
  position: StepPosition;
  /** Starts as the trail of the steps before this one, which then adds its own work. */
  trail: Trail;
  /** Is called in the transaction that begins the outermost run. */
  onBegin?(run: RunRecord): void;
}

/** The context inside a run, once the history has that run. */
export type RecordedContext = RunContext & { recording: Recording };

/** The context with another time for its expressions. Undefined: the present. */
export function withClock(context: RecordedContext, clock: number | undefined): RecordedContext {
  return { ...context, position: { ...context.position, clock } };
}

/** Goes into the log, and to whoever watches. */
export function tell({ recording, emit }: RecordedContext, type: 'note' | 'warning', message: string): void {
  recording.log(type === 'note' ? 'INFO' : 'WARNING', message);
  emit({ type, job: recording.run.job, invocation: recording.run.invocation, message });
}

/** Evaluates an expression that is written at `path` in a job file. */
export async function evaluateIn(
  context: RecordedContext,
  { definition, parameters }: ParameterScope,
  text: string,
  path: Path,
  isTest = false,
): Promise<string> {
  const job = await context.session.contextFor(definition, false);
  const surroundings = {
    job: { ...job, startedAt: context.position.clock ?? job.startedAt },
    parameters,
    dialect: definition.dialect,
    routines: definition.routines,
    position: definition.document.position,
    warn: () => undefined,
    nextKey: async (domain: string, number: number) =>
      (await import('./next-key.ts')).nextKey(context, domain, [path, number]),
  };
  return evaluate(surroundings, text, path, isTest);
}

export async function runCommandIn(context: RecordedContext, command: Command): Promise<CommandResult> {
  context.session.refuseSecrets(command.args);
  const result = await runCommand({ ...command, isTied: true }, context.signal);
  const written = (result.output + result.messages).trimEnd();
  if (written !== '') tell(context, 'note', `${command.args[0]}: ${written}`);
  return result;
}

/** Ends the night, where it is the outermost run that has succeeded. */
function conclude(context: RecordedContext): Pick<RunReport, 'alreadyLoaded'> {
  const { night } = context;
  night.conclusion = conclusionOf(night);
  for (const warning of night.conclusion.warnings) tell(context, 'warning', warning);
  if (!night.isLoaded) return {};
  tell(
    context,
    'note',
    `${night.title} is already loaded, from the same inputs. To run it all the same, add --fresh.`,
  );
  return { alreadyLoaded: true };
}

/**
 * Does a job's or a sequence's work as a run of the history. However it ends, `summary` gives what is kept of it, and
 * `save` writes the ledger in the same transaction.
 */
export async function recordRun<Report extends RunReport>(
  outer: RunContext,
  bound: Bound,
  work: (context: RecordedContext) => Promise<Report>,
  summary: () => Partial<RunRecord>,
  save?: () => void,
): Promise<Report> {
  const { invocation, recorder, session, step } = outer;
  const night = outer.recording ? undefined : outer.night;
  const { definition, parameters } = night?.root ?? bound;
  const recording = recorder.begin(definition, parameters, {
    ...{ invocation, step, parent: outer.recording?.run },
    onBegin(own) {
      night?.begun(own);
      if (night) outer.onBegin?.(own);
    },
  });
  const { run } = recording;
  const announce = (status: StatusEvent['status']): void => outer.emit(statusEventOf(run, status));
  const end = (ending: Pick<RunRecord, 'status'> & Partial<RunRecord>): void =>
    recording.end({ ...summary(), ...ending }, () => {
      save?.();
      night?.ended(run);
    });
  const signal = AbortSignal.any([outer.signal, recording.stopped]);
  const context = { ...outer, recording, signal };
  let report: Report;
  try {
    announce('running');
    report = { ...(await work(context)), ...(night && conclude(context)) };
  } catch (thrown) {
    const error = session.secrets.hideInError(signal.aborted ? stoppedError() : asRestageError(thrown));
    const status = error.kind === 'stopped' ? 'stopped' : 'failed';
    recording.log('FATAL', error.message);
    recording.log('STARTED', `Job ${instanceOf(run)} aborted.`);
    try {
      end({
        status,
        error: error.message,
        failedStages: error.diagnostics.flatMap(({ stage }) => stage?.name ?? []),
      });
    } catch {
      // The first fault is the one to tell. The run shows as crashed.
    }
    announce(status);
    throw error;
  }
  const userStatus = report.userStatus && session.secrets.hide(report.userStatus);
  recording.log('STARTED', `Finished Job ${instanceOf(run)}.`);
  try {
    end({ status: report.status, userStatus });
  } catch (error) {
    announce('failed');
    throw withNote(
      asRestageError(error),
      'The outputs are in place, but the night is unfinished. Running it again loads nothing twice.',
    );
  }
  announce(report.status);
  return { ...report, batch: run.batch, userStatus };
}
