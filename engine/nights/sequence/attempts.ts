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
import type { SequenceReport } from '../../contract/events.ts';
import { bind, type Bound } from '../../jobs/bound.ts';
import { runJob } from '../job-run.ts';
import { ActionEntry } from '../ledger/actions.ts';
import { wallClockMicroseconds } from '../session.ts';
import { extend, type Recorded, type Setting, tell, valueIn } from '../run-context.ts';
import { doCall, doCommand, DONE, doVariables, doWait, doWebhook, type Outcome } from './actions.ts';
import { definitionFor, innerLevel, withValues } from '../../jobs/steps/levels.ts';
import { type Action, actionOf, isComputed, isOrdered, itemsOf, type Level, type Step } from '../../jobs/steps/steps.ts';

const INVOCATION_CHARACTERS_MAX = 200;

/** What a step needs of the sequence that it is in. */
export interface Around {
  parallel: number;
  failures(): string[];
  runSequence(setting: Setting, bound: Bound, above: Level['above']): Promise<SequenceReport>;
  runLevel(setting: Recorded, level: Level, parallel: number): Promise<SequenceReport>;
}

function ofSteps(report: SequenceReport): Outcome {
  const done = Object.values(report.steps).filter(({ status }) => status !== 'not run');
  const resumed = done.length > 0 && done.every((step) => step.resumed);
  return { report: { ...report, resumed } };
}

function withClock(setting: Recorded): Recorded {
  const { night, position } = setting;
  return { ...setting, position: { ...position, clock: night.clockOf(position) ?? wallClockMicroseconds() } };
}

async function doJob(
  setting: Recorded,
  level: Level,
  { path }: Step,
  action: Action,
  around: Around,
): Promise<Outcome> {
  const given = new Map(level.passed);
  for (const [name, value] of Object.entries(action.params))
    given.set(
      name,
      isComputed(value)
        ? await valueIn(setting, level.definition, level.parameters, value.expr, [
            ...path,
            'params',
            name,
            'expr',
          ])
        : value,
    );
  const definition = definitionFor(level, action.job!);
  const bound = bind(definition, given, setting.session.secrets);
  if (definition.kind === 'sequence') {
    const report = await around.runSequence(
      { ...setting, position: { ...setting.position, clock: undefined } },
      bound,
      level.above,
    );
    return {
      ...ofSteps(report),
      results: { $JobName: definition.name, $UserStatus: report.userStatus ?? '' },
    };
  }
  const report = await runJob(setting, bound);
  const rows = Object.entries(report.links).map(([link, count]) => [`rows.${link}`, String(count)]);
  return {
    report,
    results: { $JobName: definition.name, $UserStatus: report.userStatus ?? '', ...Object.fromEntries(rows) },
  };
}

async function doAction(setting: Recorded, level: Level, step: Step, around: Around): Promise<Outcome> {
  const action = actionOf(level, step, level.parameters);
  if (action.job !== undefined) return doJob(withClock(setting), level, step, action, around);
  if (action.steps)
    return ofSteps(
      await around.runLevel(setting, innerLevel(level, step, action.steps), step.parallel ?? around.parallel),
    );
  if (action.terminate !== undefined) throw runError(action.terminate);
  return doOnce(action.variables ? withClock(setting) : setting, level, step, action, around);
}

/** For a step that is neither a job nor more steps. */
async function doOnce(
  setting: Recorded,
  level: Level,
  step: Step,
  action: Action,
  around: Around,
): Promise<Outcome> {
  const { night, position, trail, signal } = setting;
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
    const arrived = action.wait === undefined ? [] : await doWait(setting, level, step, action);
    outcome = DONE;
    if (command) outcome = await doCommand(setting, level, step, command);
    if (action.webhook !== undefined) outcome = await doWebhook(setting, action, around.failures());
    if (action.call !== undefined) outcome = await doCall(setting, level, step, action);
    if (action.variables) outcome = await doVariables(setting, level, step, action);
    if (!signal.aborted || !outcome.error) entry.end(outcome, arrived);
  }
  const changesFiles = action.command !== undefined || action.wait !== undefined;
  if (changesFiles && !position.isRepeated) extend(trail, { tick: entry.tick, logs: [] });
  return outcome;
}

async function tryOnce(setting: Recorded, level: Level, step: Step, around: Around): Promise<Outcome> {
  const late = new AbortController();
  const timer = step.timeout === undefined ? undefined : setTimeout(() => late.abort(), step.timeout);
  try {
    return await doAction(
      { ...setting, signal: AbortSignal.any([setting.signal, late.signal]) },
      level,
      step,
      around,
    );
  } catch (thrown) {
    let error = asRestageError(thrown);
    if (setting.signal.aborted) error = stoppedError();
    else if (late.signal.aborted) error = runError(`it had not ended after ${step.timeout! / 1000} s`);
    else if (error.kind === 'stopped') error = runError('it was stopped on request', { isRefusal: true });
    return { report: { status: 'failed' }, error };
  } finally {
    clearTimeout(timer);
  }
}

async function tryHard(
  setting: Recorded,
  level: Level,
  step: Step,
  label: string,
  around: Around,
): Promise<Outcome> {
  for (let tries = 0; ; tries++) {
    const outcome = await tryOnce(setting, level, step, around);
    const error = outcome.error && amended(outcome.error, ({ at }) => ({ at: at ?? step.position() }));
    // Waiting mends neither a mistake in a job file nor what a guard has refused.
    const isFinal =
      error?.kind !== 'run' || outcome.report.resumed || error.diagnostics.some(({ isRefusal }) => isRefusal);
    if (isFinal || tries === step.retries || step.action.terminate) return { ...outcome, error };
    tell(
      setting,
      'warning',
      `${label} failed, and is tried again in ${step.retryDelay / 1000} s: ${error.diagnostics[0].message}`,
    );
    await sleep(step.retryDelay, undefined, { signal: setting.signal }).catch(() => undefined);
  }
}

/** A list's items are independent, and a failure leaves the others to run. In a loop that goes in order, it is the end. */
async function runLoop(setting: Recorded, level: Level, step: Step, around: Around): Promise<Outcome> {
  const startedMs = performance.now();
  const items = itemsOf(step, level.parameters);
  const isInOrder = isOrdered(step);
  const kept = isInOrder ? new Map<string, string>() : undefined;
  const lanes = Math.min(items.length, step.parallel ?? (isInOrder ? 1 : around.parallel));
  const outcomes: Outcome[] = [];
  let [next, isCutShort] = [0, false];
  const lane = async (): Promise<void> => {
    while (next < items.length && !setting.signal.aborted && !(isInOrder && isCutShort)) {
      const index = next++;
      const [name, label] = [
        setting.session.secrets.hide(items[index][0]),
        `${step.name}.${items[index][0]}`,
      ];
      const invocation = [setting.invocation, name]
        .filter((part) => part !== undefined)
        .join('_')
        .slice(0, INVOCATION_CHARACTERS_MAX);
      const { path, follows } = setting.position;
      const position = {
        ...setting.position,
        path: [...path, name],
        follows: isInOrder && lanes === 1 ? setting.trail.tick : follows,
      };
      const own = { ...setting, invocation, position };
      const { error, ...outcome } = await tryHard(
        own,
        { ...withValues(level, [...(kept ?? []), ...items[index][1]]), kept },
        step,
        label,
        around,
      );
      setting.recording.log(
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
      setting.session.secrets.hide(name),
      outcomes[index]?.report ?? { status: 'not run' as const },
    ]),
  );
  const errors = [
    ...outcomes.flatMap(({ error }) => error ?? []),
    ...(setting.signal.aborted ? [stoppedError()] : []),
  ];
  const status = Object.values(steps).some((report) => report.status === 'warning') ? 'warning' : 'ok';
  const outcome = {
    ...ofSteps({
      sequence: step.name,
      status,
      seconds: (performance.now() - startedMs) / 1000,
      steps,
    }),
    results: { $Completed: isCutShort ? '0' : '1' },
    variables: Object.fromEntries(kept ?? []),
  };
  return errors.length === 0
    ? outcome
    : { ...outcome, report: { ...outcome.report, status: 'failed' }, error: together(errors) };
}

/** It never rejects. */
export async function runStep(setting: Recorded, level: Level, step: Step, around: Around): Promise<Outcome> {
  try {
    return await (step.forEach === undefined
      ? tryHard(setting, level, step, step.name, around)
      : runLoop(setting, level, step, around));
  } catch (error) {
    return { report: { status: 'failed' }, error: asRestageError(error) };
  }
}
