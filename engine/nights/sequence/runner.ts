// Starts each step of a sequence when its triggers have fired.
import {
  asRestageError,
  type RestageError,
  stoppedError,
  together,
  withNote,
} from '../../../config/diagnostics.ts';
import type { Path } from '../../../config/document.ts';
import { count } from '../../../config/options.ts';
import type { SequenceReport, StepReport } from '../../contract/events.ts';
import { type Bound, parseSettings } from '../../jobs/bound.ts';
import { withoutYaml } from '../../jobs/definition.ts';
import { levelOf, levelWithin, withValues } from '../../jobs/steps/levels.ts';
import {
  actionOf,
  type Step,
  stepId,
  type StepLevel,
  stepsOf,
  withFollowers,
} from '../../jobs/steps/steps.ts';
import { SequenceWalk } from '../../jobs/steps/walk.ts';
import { hasSucceeded, type NodeStatus } from '../history/records.ts';
import type { Outcome } from '../ledger/records.ts';
import { checkAll } from '../prepare.ts';
import { evaluateIn, type RecordedContext, recordRun, type RunContext, tell } from '../run-context.ts';
import { doVariables } from './actions.ts';
import { runStep } from './attempts.ts';
import { failed, JOB_STATUS, named, NOT_RUN, resultsOf, withBlanks } from './results.ts';
import { leftOut, type StepRange } from './step-range.ts';
import { Trails } from './trails.ts';

const PARALLEL_STEPS = 4;

/** Whether the step and its job files have no mistake. */
async function isSound({ session }: RunContext, level: StepLevel, step: Step): Promise<boolean> {
  const jobs = SequenceWalk.ofStep(level, step, session.secrets)?.jobs;
  return jobs !== undefined && (await checkAll(session, jobs, 'files').catch(() => undefined)) !== undefined;
}

class LevelRun {
  readonly outcomes = new Map<string, Outcome>();
  /** The steps whose failures a handler has forgiven. */
  readonly forgiven = new Set<string>();
  level: StepLevel;
  readonly #context: RecordedContext;
  readonly #steps: Step[];
  readonly #parallel: number;
  readonly #terminating = new AbortController();
  readonly #running = new Map<string, Promise<void>>();
  /** For each step that has ended, the steps whose triggers on it have fired. */
  readonly #fired = new Map<string, Set<string>>();
  readonly #trails: Trails;
  readonly #unhandled: [step: string, error: RestageError][] = [];

  constructor(context: RecordedContext, level: StepLevel, parallel: number, range: StepRange = {}) {
    this.#context = context;
    this.level = level;
    this.#steps = stepsOf(level);
    this.#trails = new Trails(context, this.#steps);
    this.#parallel = parallel;
    for (const step of this.#steps) this.#show(step, 'waiting');
    if (level.definition.dialect === 'server') this.level = withBlanks(level);
    for (const step of leftOut(this.#steps, range)) {
      const onward = this.#waitingFor(step.name).flatMap(([{ name }, trigger]) =>
        trigger === 'ok' || trigger === 'always' ? name : [],
      );
      this.#settle(step, NOT_RUN, onward);
    }
  }

  /** For a failure before any step has run: only the handlers, and the steps that wait for a failure, run. The steps at fault count as failed. */
  async raise(error: RestageError): Promise<void> {
    const woken = new Set(this.#trails.alarms);
    for (const step of this.#steps) {
      if (woken.has(step.name) || step.after.some(([other]) => woken.has(other))) woken.add(step.name);
      else if (await isSound(this.#context, this.level, step))
        this.#settle(step, await this.#variablesOf(step), []);
      else for (const name of await this.#failUnstarted(step, error)) woken.add(name);
    }
    if (![...this.outcomes.values()].some((outcome) => outcome.error))
      this.#unhandled.push([this.level.definition.name, error]);
    await this.#runAll();
  }

  /** Variables are still computed, since the steps that report the failure may read them. */
  async #variablesOf(step: Step): Promise<Outcome> {
    const compute = async () =>
      doVariables({ context: this.#context, level: this.level, step }, actionOf(this.level, step));
    return step.action.variables ? compute().catch(() => NOT_RUN) : NOT_RUN;
  }

  /** Fails a step without starting it, and gives the steps that this triggers. Its own handlers run first. */
  async #failUnstarted(step: Step, error: RestageError): Promise<string[]> {
    const context = { ...this.#context, ...this.#trails.begin(step) };
    const within = async (): Promise<void> => {
      const level = levelWithin(this.level, step, context.session.secrets);
      if (level) await new LevelRun(context, level, this.#parallel).raise(error);
    };
    await within().catch(() => undefined);
    const outcome = failed(error);
    this.#learnOutcome(step, outcome);
    const fired = await this.#fire({ ...step, tolerate: false }, outcome).catch(() => new Set<string>());
    const woken = this.#waitingFor(step.name).flatMap(([{ name }, trigger]) =>
      fired.has(name) && trigger !== 'always' ? name : [],
    );
    this.#settle(step, outcome, woken);
    return woken;
  }

  async run(): Promise<SequenceReport> {
    const startedMs = performance.now();
    await this.#runAll();
    if (this.#context.signal.aborted) throw stoppedError();
    this.#forgive();
    const errors = this.#steps.flatMap(({ name, tolerate }): RestageError[] => {
      const { error } = this.outcomes.get(name)!;
      return error && error.kind !== 'stopped' && !tolerate && !this.forgiven.has(name)
        ? [withNote(error, `The step ${name} of ${this.level.definition.name} failed.`)]
        : [];
    });
    if (errors.length > 0) throw together(errors);
    this.#context.night.omissions.push(...this.#trails.omissions(this.level, this.outcomes));
    const steps = Object.fromEntries(this.#steps.map(({ name }) => [name, this.outcomes.get(name)!.report]));
    const warns = Object.values(steps).some(({ status }) => status === 'warning' || status === 'failed');
    const seconds = (performance.now() - startedMs) / 1000;
    return { sequence: this.level.definition.name, status: warns ? 'warning' : 'ok', seconds, steps };
  }

  async #runAll(): Promise<void> {
    while (this.#startAll() || this.#running.size > 0)
      if (this.#running.size > 0) await Promise.race(this.#running.values());
  }

  /** A handler with `forgive` excuses every failure but its own and those of the steps after it. */
  #forgive(): void {
    const forgiving = withFollowers(this.#steps, ({ handler, forgive }) => handler && forgive);
    for (const [name, error] of forgiving.size > 0 ? this.#unhandled : []) {
      if (forgiving.has(name) || this.#terminating.signal.aborted) continue;
      this.forgiven.add(name);
      tell(this.#context, 'warning', `${name} failed: ${error.message}`);
    }
  }

  #show(step: Step, status: NodeStatus): void {
    this.#context.recording.setStep(stepId(step), status, this.#context.invocation);
  }

  /** Ends a step that is not started. `fired` are the steps that may start after it all the same. */
  #settle(step: Step, outcome: Outcome, fired: string[]): void {
    this.#show(step, outcome.report.status);
    this.outcomes.set(step.name, outcome);
    this.#fired.set(step.name, new Set(fired));
    this.#learnOutcome(step, outcome);
    this.#trails.end(step, outcome);
  }

  #waitingFor(name: string): [Step, string][] {
    return this.#steps.flatMap((step) =>
      step.after.flatMap(([other, trigger]): [Step, string][] => (other === name ? [[step, trigger]] : [])),
    );
  }

  /** Starts what can start, and gives up on what never can. Says whether it gave up on any. */
  #startAll(): boolean {
    const ended = this.outcomes.size;
    const waiting = this.#steps.filter(({ name }) => !this.outcomes.has(name) && !this.#running.has(name));
    // A handler waits until it is needed, or nothing else is left to do.
    for (const step of waiting.sort((a, b) => Number(a.handler) - Number(b.handler))) {
      const isOver = this.#context.signal.aborted || this.#terminating.signal.aborted;
      const isDue = !isOver && this.#isDue(step, this.#running.size === 0 && this.outcomes.size === ended);
      if (isDue === false) this.#settle(step, NOT_RUN, []);
      else if (isDue && (this.#running.size < this.#parallel || step.action.terminate !== undefined))
        this.#running.set(
          step.name,
          this.#perform(step).finally(() => this.#running.delete(step.name)),
        );
    }
    return this.outcomes.size > ended;
  }

  /** Whether the step is to run. Undefined while the steps that decide that have not ended. */
  #isDue({ name, after, join, handler }: Step, isIdle: boolean): boolean | undefined {
    if (handler) return this.#unhandled.length > 0 || (isIdle ? false : undefined);
    const fired = after.map(([other]) => this.#fired.get(other)?.has(name));
    // One trigger that has fired decides `any`, and one that has not decides `all`.
    const decisive = join === 'any' && after.length > 0;
    return fired.includes(decisive) ? decisive : fired.includes(undefined) ? undefined : !decisive;
  }

  async #holds(text: string, path: Path): Promise<boolean> {
    return (await evaluateIn(this.#context, this.level, text, path, true)) === '1';
  }

  #learn(values: [string, string][]): void {
    this.level = { ...this.level, parameters: new Map([...this.level.parameters, ...values]) };
  }

  #learnOutcome({ name, action }: Step, outcome: Outcome): void {
    const results = resultsOf(name, outcome, action.job);
    this.level = withValues(this.level, Object.entries(outcome.variables ?? {}));
    this.#learn(results);
    if (outcome !== NOT_RUN)
      for (const [own, value] of [...results, ...Object.entries(outcome.variables ?? {})])
        this.level.kept?.set(own, value);
  }

  async #attempt(step: Step): Promise<Outcome> {
    const { name, when, handler, path, action } = step;
    const { recording, signal, session } = this.#context;
    if (handler) {
      const [[source, { kind, message }]] = this.#unhandled;
      this.#learn(
        named(name, {
          $ErrSource: source,
          $ErrNumber: kind === 'job' ? '-1' : '1',
          $ErrMessage: session.secrets.hide(message),
        }),
      );
    }
    if (when && !(await this.#holds(when, [...path, 'when']))) return NOT_RUN;
    recording.log('INFO', `${name}${action.job ? ` (JOB ${withoutYaml(String(action.job))})` : ''} started`);
    this.#show(step, 'running');
    const { position, trail } = this.#trails.begin(step);
    const stopping = AbortSignal.any([signal, this.#terminating.signal]);
    const outcome = await runStep({
      context: { ...this.#context, step: stepId(step), position, trail, signal: stopping },
      level: this.level,
      step,
      parallel: this.#parallel,
      outcomes: this.outcomes,
      runSequence,
      runLevel: (context, level, parallel) => new LevelRun(context, level, parallel).run(),
    });
    this.#trails.end(step, outcome, trail);
    return outcome;
  }

  async #perform(step: Step): Promise<void> {
    let outcome = await this.#attempt(step).catch(failed);
    this.#learnOutcome(step, outcome);
    const fired = await this.#fire(step, outcome).catch((error: unknown) => {
      outcome = outcome.error ? outcome : failed(error);
      this.#unhandled.push([step.name, outcome.error!]);
      return new Set<string>();
    });
    this.outcomes.set(step.name, outcome);
    this.#fired.set(step.name, fired);
    this.#show(step, outcome.error?.kind === 'stopped' ? 'stopped' : outcome.report.status);
    this.#note(step, outcome);
    if (step.action.terminate !== undefined && outcome.error) this.#terminating.abort();
  }

  async #fire(step: Step, { report: { status }, error }: Outcome): Promise<Set<string>> {
    const waiting = status === 'not run' ? [] : this.#waitingFor(step.name);
    const fired = new Set<string>();
    // The last two are decided after the others.
    const known = new Map([
      ['ok', hasSucceeded(status)],
      ['warning', status === 'warning'],
      ['failed', status === 'failed'],
      ['always', false],
      ['otherwise', false],
    ]);
    for (const [{ name, path }, trigger] of waiting) {
      // A job that failed left no counts to test.
      const isUnknowable = error !== undefined && trigger.includes(`${step.name}.rows.`);
      if (
        known.get(trigger) ??
        (!isUnknowable && (await this.#holds(trigger, [...path, 'after', step.name])))
      )
        fired.add(name);
    }
    const fireAll = (wanted: string): void =>
      waiting.forEach(([{ name }, trigger]) => trigger === wanted && fired.add(name));
    if (fired.size === 0) fireAll('otherwise');
    if (error && error.kind !== 'stopped' && fired.size === 0 && !step.tolerate)
      this.#unhandled.push([step.name, error]);
    fireAll('always');
    return fired;
  }

  #note({ name, tolerate }: Step, { report, error }: Outcome): void {
    const context = this.#context;
    const skipped = `${name} skipped: an earlier run did it`;
    if (report.resumed)
      return context.night.isLoaded ? context.recording.log('INFO', skipped) : tell(context, 'note', skipped);
    context.recording.log(
      'INFO',
      report.status === 'not run'
        ? `${name} did not run`
        : `${name} finished, status=${JOB_STATUS[report.status]} (${report.status})`,
    );
    if (error && tolerate) tell(context, 'warning', `${name} failed: ${error.message}`);
  }
}

function flattened(name: string, report: StepReport): [string, string][] {
  const inner = 'steps' in report && report.batch === undefined ? Object.entries(report.steps) : [];
  return [
    [name, report.resumed ? 'skipped' : report.status],
    ...inner.flatMap(([own, step]) => flattened(`${name}.${own}`, step)),
  ];
}

/** A failed step fails the sequence. The steps that do not wait for it still run. `admit` may fail it before any does. */
export function runSequence(
  outer: RunContext,
  bound: Bound,
  above: StepLevel['above'],
  admit?: () => Promise<void>,
): Promise<SequenceReport> {
  const { settings } = bound.definition;
  let run: LevelRun | undefined;
  const work = async (context: RecordedContext): Promise<SequenceReport> => {
    const parallel = parseSettings(count(1), bound, ['parallel'], settings.parallel ?? PARALLEL_STEPS);
    const night = outer.recording ? undefined : outer.night;

    context.recording.log(
      'INFO',
      night?.start.isResuming ? 'Sequence restarted after failure' : 'Sequence started (checkpointing on)',
    );
    const level = levelOf(bound, above);
    await admit?.().catch(async (error: unknown) => {
      // A sequence whose own steps cannot be read has no handlers.
      const raise = async () => (run = new LevelRun(context, level, parallel)).raise(asRestageError(error));
      await raise().catch(() => undefined);
      throw error;
    });
    run = new LevelRun(context, level, parallel, night?.options);
    try {
      const report = await run.run();
      const { userStatus } = settings;
      if (userStatus) report.userStatus = await evaluateIn(context, run.level, userStatus, ['userStatus']);
      if (night) [night.forgiven] = run.forgiven;
      context.recording.log('INFO', 'Sequence finished OK');
      return report;
    } catch (error) {
      context.recording.log('INFO', 'Sequence failed (restartable)');
      throw error;
    }
  };
  return recordRun(outer, bound, work, () => ({
    steps: Object.fromEntries(
      [...(run?.outcomes ?? [])].flatMap(([name, { report }]) => flattened(name, report)),
    ),
  }));
}
