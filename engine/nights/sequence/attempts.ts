// Runs one step: over its items, within its time, again if it fails, and not at all if an earlier run did it.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  amended,
  asRestageError,
  runError,
  stoppedError,
  together,
  withNote,
} from '../../../config/diagnostics.ts';
import type { RunReport, SequenceReport } from '../../contract/events.ts';
import { bind, type Bound } from '../../jobs/bound.ts';
import { definitionFor, innerLevel, withValues } from '../../jobs/steps/levels.ts';
import {
  type Action,
  actionOf,
  isComputed,
  isOrdered,
  itemsOf,
  type StepLevel,
} from '../../jobs/steps/steps.ts';
import { rowCountsOf, runJob } from '../job-run.ts';
import { ActionEntry } from '../ledger/actions.ts';
import type { Outcome } from '../ledger/records.ts';
import {
  evaluateIn,
  extendTrail,
  type RecordedContext,
  type RunContext,
  tell,
  withClock,
} from '../run-context.ts';
import { wallClockMicroseconds } from '../session.ts';
import { type ActiveStep, doCall, doCommand, doVariables, doWait, doWebhook } from './actions.ts';
import { DONE, failed } from './results.ts';

const INVOCATION_CHARACTERS_MAX = 200;

/** A step, with what it needs of the sequence that it is in. */
interface StepRun extends ActiveStep {
  parallel: number;
  /** Those of the steps beside it that have ended. */
  outcomes: ReadonlyMap<string, Outcome>;
  runSequence(context: RunContext, bound: Bound, above: StepLevel['above']): Promise<SequenceReport>;
  runLevel(context: RecordedContext, level: StepLevel, parallel: number): Promise<SequenceReport>;
}

function outcomeOfSteps(report: SequenceReport): Outcome {
  const done = Object.values(report.steps).filter(({ status }) => status !== 'not run');
  const resumed = done.length > 0 && done.every((step) => step.resumed);
  return { report: { ...report, resumed } };
}

/** Its expressions are told the same time as in an earlier run of the night, so that it stays the same step. */
function withFixedClock(run: StepRun): StepRun {
  const { night, position } = run.context;
  return { ...run, context: withClock(run.context, night.clockOf(position) ?? wallClockMicroseconds()) };
}

async function doJob({ context, level, step, runSequence }: StepRun, action: Action): Promise<Outcome> {
  const given = new Map(level.passed);
  for (const [name, value] of Object.entries(action.params)) {
    const path = [...step.path, 'params', name, 'expr'];
    given.set(name, isComputed(value) ? await evaluateIn(context, level, value.expr, path) : value);
  }
  const definition = definitionFor(level, action.job!);
  const bound = bind(definition, given, context.session.secrets);
  const results = ({ userStatus = '' }: RunReport) => ({
    $JobName: definition.name,
    $UserStatus: userStatus,
  });
  if (definition.kind === 'sequence') {
    const report = await runSequence(withClock(context, undefined), bound, level.above);
    return { ...outcomeOfSteps(report), results: results(report) };
  }
  const report = await runJob(context, bound);
  return { report, results: { ...results(report), ...Object.fromEntries(rowCountsOf(report.links)) } };
}

async function doAction(run: StepRun): Promise<Outcome> {
  const { context, level, step, parallel, runLevel } = run;
  const action = actionOf(level, step);
  if (action.job !== undefined) return doJob(withFixedClock(run), action);
  if (action.steps)
    return outcomeOfSteps(
      await runLevel(context, innerLevel(level, step, action.steps), step.parallel ?? parallel),
    );
  if (action.terminate !== undefined) throw runError(action.terminate);
  return doOnce(action.variables ? withFixedClock(run) : run, action);
}

/** For a step that is neither a job nor more steps. It is skipped where the ledger has it as done. */
async function doOnce(run: StepRun, action: Action): Promise<Outcome> {
  const { context, level } = run;
  const { night, position, trail, signal } = context;
  const read = [...level.parameters].filter(([name]) =>
    [action.call ?? '', ...Object.values(action.variables ?? {})].some((text) =>
      text.includes(name.replace(/^\$/, '')),
    ),
  );
  const command = action.command && {
    args: action.command,
    folder: level.definition.folder,
    env: action.env,
  };
  const entry = new ActionEntry(night, position, [action, read.sort()], command);
  let outcome = entry.earlier((action.call ?? action.variables) !== undefined);
  if (!outcome) {
    entry.begin();
    const arrived = action.wait === undefined ? [] : await doWait(run, action);
    outcome = DONE;
    if (command) outcome = await doCommand(run, command);
    if (action.webhook !== undefined) outcome = await doWebhook(context, action, run.outcomes);
    if (action.mail) outcome = await (await import('./mail-step.ts')).doMail(run, action.mail, run.outcomes);
    if (action.call !== undefined) outcome = await doCall(run, action);
    if (action.variables) outcome = await doVariables(run, action);
    if (!signal.aborted || !outcome.error) entry.end(outcome, arrived);
  }
  const changesFiles = action.command !== undefined || action.wait !== undefined;
  if (changesFiles && !position.isRepeated) extendTrail(trail, { tick: entry.tick, logs: [] });
  return outcome;
}

async function tryOnce(run: StepRun): Promise<Outcome> {
  const { context, step } = run;
  const late = new AbortController();
  const timer = step.timeout === undefined ? undefined : setTimeout(() => late.abort(), step.timeout);
  try {
    const signal = AbortSignal.any([context.signal, late.signal]);
    return await doAction({ ...run, context: { ...context, signal } });
  } catch (thrown) {
    let error = asRestageError(thrown);
    if (context.signal.aborted) error = stoppedError();
    else if (late.signal.aborted) error = runError(`it had not ended after ${step.timeout! / 1000} s`);
    else if (error.kind === 'stopped') error = runError('it was stopped on request', { isRefusal: true });
    return failed(error);
  } finally {
    clearTimeout(timer);
  }
}

async function tryWithRetries(run: StepRun, label: string): Promise<Outcome> {
  const { context, step } = run;
  for (let tries = 0; ; tries++) {
    const outcome = await tryOnce(run);
    const error = outcome.error && amended(outcome.error, ({ at }) => ({ at: at ?? step.position() }));
    // Another try would fix neither a mistake in a job file nor a refusal by a guard.
    const isFinal =
      error?.kind !== 'run' || outcome.report.resumed || error.diagnostics.some(({ isRefusal }) => isRefusal);
    if (isFinal || tries === step.retries || step.action.terminate) return { ...outcome, error };
    tell(
      context,
      'warning',
      `${label} failed, and is tried again in ${step.retryDelay / 1000} s: ${error.diagnostics[0].message}`,
    );
    await sleep(step.retryDelay, undefined, { signal: context.signal }).catch(() => undefined);
  }
}

/** A list's items are independent, and a failure leaves the others to run. In a loop that goes in order, it is the end. */
async function runLoop(run: StepRun): Promise<Outcome> {
  const { context, level, step } = run;
  const startedMs = performance.now();
  const items = itemsOf(level, step);
  const isInOrder = isOrdered(step);
  const kept = isInOrder ? new Map<string, string>() : undefined;
  const lanes = Math.min(items.length, step.parallel ?? (isInOrder ? 1 : run.parallel));
  const outcomes: Outcome[] = [];
  let [next, isCutShort] = [0, false];
  const lane = async (): Promise<void> => {
    while (next < items.length && !context.signal.aborted && !(isInOrder && isCutShort)) {
      const index = next++;
      const name = context.session.secrets.hide(items[index][0]);
      const label = `${step.name}.${items[index][0]}`;
      const invocation = [context.invocation, name]
        .filter((part) => part !== undefined)
        .join('_')
        .slice(0, INVOCATION_CHARACTERS_MAX);
      const { path, follows } = context.position;
      const position = {
        ...context.position,
        path: [...path, name],
        follows: isInOrder && lanes === 1 ? context.trail.tick : follows,
      };
      const pass = { ...withValues(level, [...(kept ?? []), ...items[index][1]]), kept };
      const own = { ...run, level: pass, context: { ...context, invocation, position } };
      const { error, ...outcome } = await tryWithRetries(own, label);
      context.recording.log(
        'INFO',
        `${label} ${outcome.report.resumed ? 'skipped' : `finished, status=${outcome.report.status}`}`,
      );
      outcomes[index] = { ...outcome, error: error && withNote(error, `That was the item ${name}.`) };
      const last = step.through && (outcome.report as SequenceReport).steps?.[step.through];
      isCutShort ||= error !== undefined || (last ? last.status === 'not run' : false);
    }
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  const steps = Object.fromEntries(
    items.map(([name], index) => [
      context.session.secrets.hide(name),
      outcomes[index]?.report ?? { status: 'not run' as const },
    ]),
  );
  const errors = [
    ...outcomes.flatMap(({ error }) => error ?? []),
    ...(context.signal.aborted ? [stoppedError()] : []),
  ];
  const status = Object.values(steps).some((report) => report.status === 'warning') ? 'warning' : 'ok';
  const seconds = (performance.now() - startedMs) / 1000;
  const outcome = {
    ...outcomeOfSteps({ sequence: step.name, status, seconds, steps }),
    results: { $Completed: isCutShort ? '0' : '1' },
    variables: Object.fromEntries(kept ?? []),
  };
  return errors.length === 0
    ? outcome
    : { ...outcome, report: { ...outcome.report, status: 'failed' }, error: together(errors) };
}

/** It never rejects. */
export async function runStep(run: StepRun): Promise<Outcome> {
  try {
    return await (run.step.forEach === undefined ? tryWithRetries(run, run.step.name) : runLoop(run));
  } catch (error) {
    return failed(error);
  }
}
