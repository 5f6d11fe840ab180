import { setMaxListeners } from 'node:events';
import { setImmediate as breathe } from 'node:timers/promises';
import type { AptNode } from '../../config/apt.ts';
import {
  amended,
  asRestageError,
  RestageError,
  runError,
  showCount,
  stoppedError,
} from '../../config/diagnostics.ts';
import { preferredFolders, requireFolder } from '../../config/nodes.ts';
import { uniqueId } from '../../partitions/disk/unique-id.ts';
import { BATCH_ROWS } from '../../partitions/kernels/layout.ts';
import type { Split } from '../contract/operator.ts';
import type { Follower } from '../operators/step.ts';
import { endInlinePhase, runInline, type ThreadPool } from './executor.ts';
import type { StageInfo, StepNode } from './graph.ts';
import type { JobPlan } from './job-plan.ts';
import { actionsBefore, labelOf, lastReadersOf, type Phase, pipelineOf, wavesOf } from './phases.ts';
import type { Cluster } from './spark/cluster.ts';
import { groupSplits } from './split-groups.ts';
import {
  type Retry,
  sharedMemory,
  SPLITS_DONE,
  type StepResult,
  STOP_FROM,
  type TaskResult,
  type TaskSpec,
} from './task.ts';

/** A phase smaller than this is over before threads could start. */
export const INLINE_BYTES_MAX = 16 * 1024 * 1024;
/** Few rows can still make a long task, as in a join, and the conductor's thread must stay free to hear a signal. */
const INLINE_MS_MAX = 500;
/** A larger phase that stops early may be over at once. It is tried for about as long as threads take to start. */
const TRIAL_MS_MAX = 100;
const PROGRESS_MS = 100;
const SCRATCH_POOLS = ['', 'sort', 'buffer'];

/** `ended` gives what the tasks that have ended so far have counted. */
type Report = (phase: Phase, fraction: number, ended: () => StepResult[]) => void;

/** Where a run's tasks go. With a cluster, the threads take only the phases that must stay on this host. */
export interface Workers {
  pool: ThreadPool;
  cluster?: Cluster;
}

interface Watch {
  signal: AbortSignal;
  report: Report;
  /** Called when the last of the phase's tasks has gone to a thread. */
  onHandedOut(): void;
}

type Take = (task: TaskSpec, result: TaskResult) => void;

export async function inStage<Result>(
  { name }: { name: string },
  work: () => Result | Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw amended(asRestageError(error), ({ stage }) => ({ stage: stage ?? { name } }));
  }
}

const isDue = ({ index, control }: TaskSpec): boolean => index < Atomics.load(control, STOP_FROM);
const asFailure = (error: unknown): TaskResult => ({ failure: asRestageError(error) });

export class PhaseRunner {
  readonly #plan: JobPlan;
  readonly #phases: Phase[];
  readonly #report: Report;
  readonly #pool: ThreadPool;
  readonly #cluster?: Cluster;
  readonly #lastReaders: Map<StepNode, Phase>;

  constructor(plan: JobPlan, phases: Phase[], { pool, cluster }: Workers, report: Report) {
    this.#plan = plan;
    this.#phases = phases;
    this.#report = report;
    this.#pool = pool;
    this.#cluster = cluster;
    this.#lastReaders = lastReadersOf(plan.graph, phases);
  }

  /** `onEnd` is called after each phase, in their order. */
  async runAll(onEnd: () => void): Promise<void> {
    for (const wave of wavesOf(this.#phases)) {
      const overlaps = this.#pool.isStarted && !this.#cluster;
      for (const some of overlaps ? [wave] : wave.map((phase) => [phase])) await this.#runWave(some, onEnd);
    }
  }

  /** A phase starts when the one before has handed out its tasks. They end in turn, so the first fault is the one told. */
  async #runWave(wave: Phase[], onEnd: () => void): Promise<void> {
    const [{ signal }, stopping] = [this.#plan.context, new AbortController()];
    const stop = (): void => stopping.abort();
    setMaxListeners(0, stopping.signal);
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    let current = wave[0];
    const report: Report = (phase, ...progress) =>
      void (phase === current && this.#report(phase, ...progress));
    const settling: Promise<unknown>[] = [];
    let allEnded = Promise.resolve();
    try {
      for (const phase of wave) {
        const handedOut = new Promise<void>((onHandedOut) => {
          const running = this.#run(phase, { signal: stopping.signal, report, onHandedOut });
          settling.push(running.catch(() => undefined));
          allEnded = allEnded.then(async () => {
            if (phase !== current) this.#report((current = phase), 0, () => []);
            await this.#finish(phase, await running);
            for (const [node, last] of this.#lastReaders)
              if (last === phase) this.#discardScratch(node, node.results);
            onEnd();
          });
        });
        await Promise.race([handedOut, allEnded]);
      }
      await allEnded;
    } finally {
      stop();
      signal.removeEventListener('abort', stop);
      await Promise.all(settling);
    }
  }

  async #run(phase: Phase, watch: Watch): Promise<StepResult[]> {
    const source = phase.tree.node;
    for (const node of phase.nodes) await inStage(node.stage, () => node.step.before?.());
    for (;;) {
      const splits = await inStage(source.stage, () => source.step.splits!());
      const outcome = await this.#attempt(phase, splits, watch);
      if (Array.isArray(outcome)) return outcome;
      if (outcome.again === 'resplit') await source.step.resplit!(splits[outcome.split].data);
      else if (outcome.again === 'threads') this.#pool.start();
      else await this.#refilter(source, watch);
    }
  }

  async #refilter(source: StepNode, watch: Watch): Promise<void> {
    source.step.refilter!();
    const actions = actionsBefore(source);
    for (const { results } of actions) results.length = 0;
    for (const action of actions) {
      const phase = this.#phases.find(({ tree }) => tree.node === action)!;
      await this.#finish(phase, await this.#run(phase, { ...watch, report: () => undefined }));
    }
  }

  async #finish(phase: Phase, steps: StepResult[]): Promise<void> {
    this.#plan.graph.tally(steps);
    for (const node of phase.nodes) {
      const results = steps.filter((own) => own.node === node.id).map(({ result }) => result);
      node.results.push(...results);
      await inStage(node.stage, () => (this.#requireFewRejects(node.stage), node.step.finish?.(results)));
    }
  }

  #discardScratch({ step }: StepNode, results: unknown[]): void {
    const files = results.flatMap((result) => step.scratchFiles?.(result) ?? []);
    this.#plan.context.folders.discard(new Set(files.map(({ path }) => path)));
  }

  /** A stage's rows may be rejected in several steps and phases, whose tasks cannot count together. */
  #requireFewRejects({ name, maxRejects = Infinity }: StageInfo): void {
    if (this.#plan.countersOf(name).rejected > maxRejects)
      throw runError(`it has more than ${showCount(maxRejects, 'rejected row')}, the stage's maxRejects`);
  }

  async #scratchFolders(node: AptNode, turn: number): Promise<TaskSpec['scratch']> {
    const { configuration, folders } = this.#plan.context;
    const scratch: TaskSpec['scratch'] = {};
    for (const pool of SCRATCH_POOLS) {
      const disks = preferredFolders(node.scratchDisks, pool);
      requireFolder(configuration, disks[turn % disks.length]);
      scratch[pool] = await folders.under(disks[turn % disks.length]);
    }
    return scratch;
  }

  async #tasksOf(phase: Phase, splits: Split[], nodes: AptNode[]): Promise<TaskSpec[]> {
    const { tuning, memoryBytes, loads } = this.#plan.context;
    const partitions = splits.reduce(
      (most, { partition = 0 }) => Math.max(most, partition + 1),
      nodes.length,
    );
    const steps = this.#plan.graph.nodes.length;
    const common = {
      phase: uniqueId(),
      pipeline: pipelineOf(phase.tree),
      loads: [...loads],
      partitions,
      memoryBytes,
      steps,
      batchRows: tuning.batchRows ?? BATCH_ROWS,
      digestsInputs: this.#plan.contents.isDue(phase.tree.node.stage.name),
      ...sharedMemory(steps),
    };
    const tasks: TaskSpec[] = [];
    for (const [index, group] of groupSplits(splits, phase, partitions).entries()) {
      const node = phase.grouping === 'split' ? index : group.partition;
      const scratch = await this.#scratchFolders(
        nodes[node % nodes.length],
        Math.floor(index / nodes.length),
      );
      tasks.push({ ...common, ...group, index, scratch });
    }
    return tasks;
  }

  /** Gives the results, or what must change before the phase runs again. */
  async #attempt(
    phase: Phase,
    splits: Split[],
    { signal, report, onHandedOut }: Watch,
  ): Promise<StepResult[] | Retry> {
    const pools = phase.nodes.map(({ stage }) => stage.nodes);
    const nodes = pools.reduce((fewest, own) => (own.length < fewest.length ? own : fewest));
    const tasks = await this.#tasksOf(phase, splits, nodes);
    const [{ control }] = tasks;
    const bytes = splits.reduce((sum, split) => sum + split.bytes, 0);
    const cluster = phase.nodes.some(({ step }) => step.isLocal) ? undefined : this.#cluster;

    const results: TaskResult[] = [];
    const ended = (): StepResult[] => results.flatMap((result) => ('steps' in result ? result.steps : []));
    const followers = this.#followersOf(phase);
    let followed = 0;
    // When a task fails, those after it stop and those before it go on, so the first fault in the input is the one told.
    const take: Take = ({ index, splits: own }, result) => {
      results[index] = result;
      if (cluster) Atomics.add(control, SPLITS_DONE, own.length);
      if ('steps' in result) {
        this.#plan.spilledBytes += result.spilledBytes;
        this.#plan.busySeconds += result.seconds;
      } else Atomics.store(control, STOP_FROM, Math.min(index + 1, Atomics.load(control, STOP_FROM)));
      for (let next; (next = results[followed]) && 'steps' in next; followed++)
        for (const step of next.steps) followers.get(step.node)?.take(step.result);
    };
    control[STOP_FROM] = signal.aborted ? 0 : tasks.length;
    const stop = (): number => Atomics.store(control, STOP_FROM, 0);
    signal.addEventListener('abort', stop);
    const ticker = setInterval(
      () => report(phase, Atomics.load(control, SPLITS_DONE) / (splits.length || 1), ended),
      PROGRESS_MS,
    );
    try {
      report(phase, 0, ended);
      const inlineMs = this.#inlineMs(phase, bytes);
      if (cluster) await cluster.run(labelOf(phase), tasks, bytes, this.#plan.context, take);
      else if (inlineMs > 0) await this.#runInline(tasks, inlineMs, take);
      else await this.#runOnPool(tasks, nodes.length, take, onHandedOut);
    } finally {
      clearInterval(ticker);
      signal.removeEventListener('abort', stop);
    }

    if (signal.aborted) throw stoppedError();
    const failed = results.find((result) => !('steps' in result));
    if (failed && 'failure' in failed)
      throw new RestageError(failed.failure.kind, failed.failure.diagnostics);
    if (failed && 'again' in failed) {
      for (const follower of followers.values()) follower.withdraw();
      for (const { node, result } of ended()) this.#discardScratch(this.#plan.graph.nodes[node], [result]);
      return failed;
    }
    for (const [path, stretches] of results.flatMap((result) => ('steps' in result ? result.contents : [])))
      this.#plan.contents.add(phase.tree.node.stage.name, path, stretches);
    return ended();
  }

  #followersOf(phase: Phase): Map<number, Follower<unknown>> {
    const isOnlyHere = (node: StepNode): boolean =>
      this.#phases.every((other) => other === phase || !other.nodes.includes(node));
    return new Map(
      phase.nodes
        .filter((node) => node.step.follower && isOnlyHere(node))
        .map(({ id, step }) => [id, step.follower!]),
    );
  }

  /** How long each of a phase's tasks may run on the conductor's thread. With 0 they go to the pool. */
  #inlineMs({ nodes }: Phase, bytes: number): number {
    const { executor } = this.#plan.context.tuning;
    if (executor) return executor === 'inline' ? Infinity : 0;
    if (this.#pool.isStarted) return 0;
    const mustFinish = nodes.some(({ step }) => step.commits);
    if (bytes <= INLINE_BYTES_MAX) return mustFinish ? Infinity : INLINE_MS_MAX;
    return !mustFinish && nodes.some(({ step }) => step.stopsEarly) ? TRIAL_MS_MAX : 0;
  }

  async #runInline(tasks: TaskSpec[], limitMs: number, take: Take): Promise<void> {
    try {
      for (const task of tasks) {
        await breathe();
        if (!isDue(task)) return;
        const deadlineMs = performance.now() + limitMs;
        take(task, await runInline({ ...task, deadlineMs }).catch(asFailure));
      }
    } finally {
      await endInlinePhase();
    }
  }

  /** At most `lanes` of the tasks run at once. */
  async #runOnPool(tasks: TaskSpec[], lanes: number, take: Take, onHandedOut: () => void): Promise<void> {
    const running = new Set<Promise<unknown>>();
    await this.#pool.turns.take(async () => {
      for (const task of tasks) {
        if (running.size >= lanes) await Promise.race(running);
        if (!isDue(task)) return;
        const ending: Promise<unknown> = this.#pool
          .run(task)
          .catch(asFailure)
          .then((result) => (take(task, result), running.delete(ending)));
        running.add(ending);
      }
      onHandedOut();
    });
    await Promise.all(running);
  }
}
