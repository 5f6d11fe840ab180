// Runs a planned job: claims its targets, runs its phases, and commits.
import { asRestageError, runError, showCount, stoppedError, withNote } from '../../config/diagnostics.ts';
import { Commit } from '../../partitions/disk/commit.ts';
import { PRIVATE } from '../../partitions/disk/disk.ts';
import type { Counts, JobReport, RunEvent } from '../contract/events.ts';
import { startFlushing } from './flusher.ts';
import type { JobPlan } from './job-plan.ts';
import { located } from './locate.ts';
import { inStage, PhaseRunner, type Workers } from './phase-runner.ts';
import { labelOf, phasesOf } from './phases.ts';

type Emit = (event: RunEvent) => void;

/** The moments at which a run's record is kept. */
export interface CommitHooks {
  /** All the rows have flowed, and a check has failed. It gives what to tell of it. */
  checkFailed?(counts: Counts): string | undefined;
  /** Says whether restage's own account of the run is to be kept. */
  keepsState?(): boolean;
  /** That account is durable, and no output has changed yet. */
  committing?(report: JobReport): void;
  published?(report: JobReport): void;
}

const COUNTS_MS = 380;

/** Waits for all the work, so that none is still going on during the clean-up after a failure. */
async function allOf(work: Promise<unknown>[]): Promise<void> {
  const failed = (await Promise.allSettled(work)).find((outcome) => outcome.status === 'rejected');
  if (failed) throw failed.reason;
}

async function runPhases(plan: JobPlan, workers: Workers, emit: Emit): Promise<void> {
  const { targets, context } = plan;
  await workers.cluster?.ready(context, (message) => emit({ type: 'note', job: context.name, message }));
  for (const target of targets) await inStage(target.stage, () => target.begin?.());
  const starting = new Map<string, Promise<void>>();
  for (const { stage, work } of plan.starters)
    starting.set(
      stage.name,
      (starting.get(stage.name) ?? Promise.resolve()).then(() => inStage(stage, work)),
    );
  await allOf([...starting.values()]);

  const phases = phasesOf(plan.graph);
  const stopFlushing = startFlushing(() =>
    workers.cluster || workers.pool.isStarted
      ? targets.flatMap((target) => target.growingFiles?.() ?? [])
      : [],
  );
  const stagesIn = (some: typeof phases): string[] => [
    ...new Set(some.flatMap(({ nodes }) => nodes.map(({ stage }) => stage.name))),
  ];
  let countedMs = performance.now();
  const runner = new PhaseRunner(plan, phases, workers, (phase, fraction, ended) => {
    const index = phases.indexOf(phase);
    const progress = { job: context.name, phase: index + 1, phases: phases.length, label: labelOf(phase) };
    if (!context.isWatched && performance.now() - countedMs < COUNTS_MS)
      return emit({ type: 'progress', ...progress, fraction });
    countedMs = performance.now();
    const counts = plan.graph.withTallied(ended(), () => countsOf(plan));
    const stages = { now: stagesIn([phase]), later: stagesIn(phases.slice(index + 1)) };
    emit({ type: 'progress', ...progress, fraction, counts, stages });
  });
  try {
    await runner.runAll(() => {
      for (const shown of plan.shown.splice(0)) emit({ type: 'peek', job: context.name, ...shown });
    });
  } finally {
    await stopFlushing();
  }
  for (const { verify } of plan.inputs) verify?.();
}

function runChecks(plan: JobPlan, hooks: CommitHooks, emit: Emit): void {
  try {
    for (const check of plan.checks) check();
    refuseManyWarnings(plan);
  } catch (error) {
    const counts = countsOf(plan);
    emit({ type: 'checkFailed', job: plan.context.name, counts });
    const note = hooks.checkFailed?.(counts);
    throw note ? withNote(asRestageError(error), note) : error;
  }
}

function countsOf(plan: JobPlan): Counts {
  const { links, graph, bytesRead, spilledBytes, busySeconds } = plan;
  const counted = [...plan.stages.keys()].map((name) => [name, plan.countersOf(name)] as const);
  return {
    ...{ bytesRead, spilledBytes, busySeconds, threads: plan.context.configuration.nodes.length },
    links: Object.fromEntries([...links.keys()].map((name) => [name, plan.rowsOf(name)])),
    partitions: Object.fromEntries([...links].map(([name, link]) => [name, graph.partitionsOf(link)])),
    stages: Object.fromEntries(counted.filter(([, counters]) => Object.keys(counters).length > 0)),
  };
}

function refuseManyWarnings(plan: JobPlan): void {
  const { warningsMax } = plan.context;
  if (!warningsMax) return;
  const count = [...plan.stages.keys()].reduce(
    (sum, name) => sum + (plan.countersOf(name).rejected ?? 0),
    plan.warnings.size,
  );
  if (count >= warningsMax)
    throw runError(
      `the job has ${showCount(count)} warnings and rejected rows, and was to stop at ${showCount(warningsMax)}`,
    );
}

function reportOf(plan: JobPlan, seconds: number): JobReport {
  const counts = countsOf(plan);
  for (const [name, { rejected }] of Object.entries(counts.stages)) {
    if (rejected > 0) plan.warn(`${name} rejected ${showCount(rejected, 'row')}`);
  }
  const status = plan.warnings.size > 0 ? 'warning' : 'ok';
  return { job: plan.context.name, status, seconds, ...counts, warnings: [...plan.warnings] };
}

/** `admit` may refuse the job before anything is claimed. */
export async function conduct(
  plan: JobPlan,
  workers: Workers,
  emit: Emit,
  startedMs: number,
  admit: () => CommitHooks,
): Promise<JobReport> {
  const report = (): JobReport => reportOf(plan, (performance.now() - startedMs) / 1000);
  const { targets, context } = plan;
  const [state, outputs] = [new Commit(PRIVATE), new Commit()];
  const remotes = targets.filter(({ remote }) => remote).sort((a, b) => a.remote!.turn - b.remote!.turn);
  let note = 'Nothing was written.';
  try {
    const hooks = admit();
    for (const target of targets.toSorted((a, b) => (a.path < b.path ? -1 : 1)))
      await inStage(target.stage, () => target.open?.(target.isState ? state : outputs));
    await runPhases(plan, workers, emit);
    runChecks(plan, hooks, emit);
    for (const target of targets) await inStage(target.stage, () => target.prepare?.());
    if (context.signal.aborted) throw stoppedError();
    if (hooks.keepsState?.() ?? true) state.publish();
    hooks.committing?.(report());
    for (const { stage, remote } of remotes) {
      note = 'Running the job again completes it, and loads no database twice.';
      await inStage(stage, remote!.publish);
    }
    await plan.close();
    await context.folders.remove();
    outputs.publish();
    hooks.published?.(report());
  } catch (thrown) {
    const error = located(asRestageError(thrown), plan);
    throw outputs.isDecided ? error : withNote(error, note);
  } finally {
    await Promise.allSettled(targets.map(async (target) => target.close?.()));
    await plan.close();
    await outputs.close().finally(() => state.close());
  }
  return report();
}
