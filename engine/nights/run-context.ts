// What a job or a step runs within, and the things that both do.
import { asRestageError, stoppedError, withNote } from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import type { Parameters } from '../../config/parameters.ts';
import { type Command, type CommandResult, runCommand } from '../../partitions/disk/command.ts';
import type { RunEvent, RunReport } from '../contract/events.ts';
import { evaluate } from '../expression/evaluate.ts';
import type { Definition } from '../jobs/definition.ts';
import type { Bound } from '../jobs/bound.ts';
import type { Recorder, Recording } from './history/recorder.ts';
import { instanceOf, type RunRecord, type StatusEvent, statusEventOf } from './history/records.ts';
import type { NightRun, Position } from './ledger/night-run.ts';
import type { Session } from './session.ts';

/** What some steps have done, in this run or an earlier one: the tick of the latest, and their change logs. */
export interface Trail {
  tick: number;
  logs: Set<string>;
}

export function extend(trail: Trail, { tick, logs }: { tick: number; logs: Iterable<string> }): void {
  trail.tick = Math.max(trail.tick, tick);
  for (const log of logs) trail.logs.add(log);
}

export interface Setting {
  session: Session;
  recorder: Recorder;
  signal: AbortSignal;
  emit(event: RunEvent): void;
  /** The run that it is a part of. The outermost has none. */
  recording?: Recording;
  invocation?: string;
  /** The step of that run that it is for. */
  step?: string;
  night: NightRun;
  position: Position;
  /** Starts as that of the steps before it, and takes what it does. */
  trail: Trail;
}

export type Recorded = Setting & { recording: Recording };

/** Goes into the log, and to whoever watches. */
export function tell({ recording, emit }: Recorded, type: 'note' | 'warning', message: string): void {
  recording.log(type === 'note' ? 'INFO' : 'WARNING', message);
  emit({ type, job: recording.run.job, invocation: recording.run.invocation, message });
}

export async function valueIn(
  setting: Recorded,
  definition: Definition,
  parameters: Parameters,
  text: string,
  path: Path,
  isTest = false,
): Promise<string> {
  const context = await setting.session.contextFor(definition, false);
  const surroundings = {
    job: { ...context, startedAt: setting.position.clock ?? context.startedAt },
    parameters,
    dialect: definition.dialect,
    routines: definition.routines,
    position: definition.document.position,
    warn: () => undefined,
  };
  return evaluate(surroundings, text, path, isTest);
}

export async function commandIn(setting: Recorded, command: Command): Promise<CommandResult> {
  setting.session.refuseSecrets(command.args);
  const result = await runCommand({ ...command, isTied: true }, setting.signal);
  const written = (result.output + result.messages).trimEnd();
  if (written !== '') tell(setting, 'note', `${command.args[0]}: ${written}`);
  return result;
}

/** Ends the night, where it is the outermost run that has succeeded. */
function conclude(setting: Recorded): Pick<RunReport, 'alreadyLoaded'> {
  const { night } = setting;
  for (const warning of night.conclude()) tell(setting, 'warning', warning);
  if (!night.isLoaded) return {};
  tell(
    setting,
    'note',
    `${night.title} is already loaded, from the same inputs. To run it all the same, add --fresh.`,
  );
  return { alreadyLoaded: true };
}

/**
 * Does a job's or a sequence's work as a run of the history. However it ends, `summary` gives what is kept of it, and
 * `save` writes the ledger in the same transaction.
 */
export async function recorded<Report extends RunReport>(
  outer: Setting,
  bound: Bound,
  work: (setting: Recorded) => Promise<Report>,
  summary: () => Partial<RunRecord>,
  save?: () => void,
): Promise<Report> {
  const { invocation, recorder, session, step } = outer;
  const night = outer.recording ? undefined : outer.night;
  const { definition, parameters } = night?.root ?? bound;
  const recording = recorder.begin(definition, parameters, {
    ...{ invocation, step, parent: outer.recording?.run },
    onBegin: (own) => night?.begun(own),
  });
  const { run } = recording;
  const announce = (status: StatusEvent['status']): void => outer.emit(statusEventOf(run, status));
  const end = (ending: Pick<RunRecord, 'status'> & Partial<RunRecord>): void =>
    recording.end({ ...summary(), ...ending }, () => {
      save?.();
      night?.ended(run);
    });
  const signal = AbortSignal.any([outer.signal, recording.stopped]);
  const setting = { ...outer, recording, signal };
  let report: Report;
  try {
    announce('running');
    report = { ...(await work(setting)), ...(night && conclude(setting)) };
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
