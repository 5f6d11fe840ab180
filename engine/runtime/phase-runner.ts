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
import { endInlinePhase, runInline, type ThreadPool } from './executor.ts';
import type { StageInfo } from './graph.ts';
import type { JobPlan } from './job-plan.ts';
import { labelOf, type Phase, pipelineOf } from './phases.ts';
import type { Cluster } from './spark/cluster.ts';
import {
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
const PROGRESS_MS = 100;
/** Small splits share a task up to this size, as long as each partition still has so many tasks. */
const [SHARED_TASK_BYTES_MAX, TASKS_PER_PARTITION] = [2 * 1024 * 1024, 16];
/** A long task may have a little more than an even share, since splits are not cut to fit. */
const [LONG_TASK_BYTES_MAX, LONG_TASK_SLACK] = [1024 * 1024 * 1024, 1.25];
const SCRATCH_POOLS = ['', 'sort', 'buffer'];

/** `ended` gives what the tasks that have ended so far have counted. */
type Report = (fraction: number, ended: () => StepResult[]) => void;

/** Where a run's tasks go. With a cluster, the threads take only the phases that must stay on this host. */
export interface Workers {
  pool: ThreadPool;
  cluster?: Cluster;
}

type Take = (task: TaskSpec, result: TaskResult) => void;

type Group = Pick<TaskSpec, 'splits' | 'partition'>;

/** Splits that name no partition are shared out in stretches, so that the partitions in turn keep their order. */
function groupSplits(splits: Split[], { grouping, hasLongTasks }: Phase, partitions: number): Group[] {
  const total = splits.reduce((sum, { bytes }) => sum + bytes, 0);
  const taskBytes = hasLongTasks
    ? Math.min(LONG_TASK_BYTES_MAX, (LONG_TASK_SLACK * total) / partitions)
    : Math.min(SHARED_TASK_BYTES_MAX, total / (TASKS_PER_PARTITION * partitions));
  const groups = new Map<number, Group>();
  let before = 0;
  let task = { index: 0, partition: -1, start: 0 };
  splits.forEach(({ data, bytes, partition: own }, index) => {
    const share = total === 0 ? 0 : Math.floor((partitions * (before + bytes / 2)) / total);
    const partition =
      grouping === 'all' || splits.length === 1 ? (own ?? 0) : (own ?? Math.min(share, partitions - 1));
    if (partition !== task.partition || before + bytes - task.start >= taskBytes)
      task = { index, partition, start: before };
    const key = grouping === 'split' ? task.index : grouping === 'all' ? 0 : partition;
    if (!groups.has(key)) groups.set(key, { splits: [], partition });
    groups.get(key)!.splits.push({ data, index });
    before += bytes;
  });
  const ordered = [...groups].sort(([a], [b]) => a - b).map(([, group]) => group);
  // Sinks have work to do even when no row comes.
  return ordered.length > 0 ? ordered : [{ splits: [], partition: 0 }];
}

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

export class PhaseRunner {
  readonly #plan: JobPlan;
  readonly #pool: ThreadPool;
  readonly #cluster?: Cluster;

  constructor(plan: JobPlan, { pool, cluster }: Workers) {
    this.#plan = plan;
    this.#pool = pool;
    this.#cluster = cluster;
  }

  async run(phase: Phase, report: Report): Promise<void> {
    const source = phase.tree.node;
    for (const node of phase.nodes) await inStage(node.stage, () => node.step.before?.());
    const attempt = async () =>
      this.#attempt(phase, await inStage(source.stage, () => source.step.splits!()), report);
    let steps = await attempt();
    for (let isExact = false; !Array.isArray(steps); steps = await attempt()) {
      if (steps === 'threads') this.#pool.start();
      else if (isExact) throw new Error('a split that was cut exactly does not end at a record');
      else await source.step.resplit!();
      isExact ||= steps === 'resplit';
    }
    this.#plan.graph.tally(steps);
    for (const node of phase.nodes) {
      const results = steps.filter((own) => own.node === node.id).map(({ result }) => result);
      node.results.push(...results);
      await inStage(node.stage, () => (this.#requireFewRejects(node.stage), node.step.finish?.(results)));
    }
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
    report: Report,
  ): Promise<StepResult[] | 'resplit' | 'threads'> {
    const { signal } = this.#plan.context;
    const pools = phase.nodes.map(({ stage }) => stage.nodes);
    const nodes = pools.reduce((fewest, own) => (own.length < fewest.length ? own : fewest));
    const tasks = await this.#tasksOf(phase, splits, nodes);
    const [{ control }] = tasks;
    const bytes = splits.reduce((sum, split) => sum + split.bytes, 0);
    const cluster = phase.nodes.some(({ step }) => step.isLocal) ? undefined : this.#cluster;

    const results: TaskResult[] = [];
    const ended = (): StepResult[] => results.flatMap((result) => ('steps' in result ? result.steps : []));
    // When a task fails, those after it stop and those before it go on, so the first fault in the input is the one told.
    const take: Take = ({ index, splits: own }, result) => {
      results[index] = result;
      if (cluster) Atomics.add(control, SPLITS_DONE, own.length);
      if ('steps' in result) {
        this.#plan.spilledBytes += result.spilledBytes;
        this.#plan.busySeconds += result.seconds;
      } else Atomics.store(control, STOP_FROM, Math.min(index + 1, Atomics.load(control, STOP_FROM)));
    };
    control[STOP_FROM] = signal.aborted ? 0 : tasks.length;
    const stop = (): number => Atomics.store(control, STOP_FROM, 0);
    signal.addEventListener('abort', stop);
    const ticker = setInterval(
      () => report(Atomics.load(control, SPLITS_DONE) / (splits.length || 1), ended),
      PROGRESS_MS,
    );
    try {
      report(0, ended);
      if (cluster) await cluster.run(labelOf(phase), tasks, bytes, this.#plan.context, take);
      else await this.#runHere(phase, tasks, bytes, nodes.length, take);
    } finally {
      clearInterval(ticker);
      signal.removeEventListener('abort', stop);
    }

    if (signal.aborted) throw stoppedError();
    const failed = results.find((result) => !('steps' in result));
    if (failed && 'failure' in failed)
      throw new RestageError(failed.failure.kind, failed.failure.diagnostics);
    if (failed && 'again' in failed) return failed.again;
    for (const [path, stretches] of results.flatMap((result) => ('steps' in result ? result.contents : [])))
      this.#plan.contents.add(phase.tree.node.stage.name, path, stretches);
    return ended();
  }

  async #runHere(phase: Phase, tasks: TaskSpec[], bytes: number, lanes: number, take: Take): Promise<void> {
    const { executor } = this.#plan.context.tuning;
    const isInline = executor ? executor === 'inline' : bytes <= INLINE_BYTES_MAX && !this.#pool.isStarted;
    const mustFinish = executor || phase.nodes.some(({ step }) => step.commits);
    const run = async (task: TaskSpec): Promise<TaskResult> => {
      if (!isInline) return this.#pool.run(task);
      await breathe();
      return runInline({ ...task, deadlineMs: mustFinish ? undefined : performance.now() + INLINE_MS_MAX });
    };
    let next = 0;
    const lane = async (): Promise<void> => {
      while (next < Atomics.load(tasks[0].control, STOP_FROM)) {
        const task = tasks[next++];
        take(task, await run(task).catch((error: unknown) => ({ failure: asRestageError(error) })));
      }
    };
    if (isInline) await lane().finally(endInlinePhase);
    else await this.#pool.turns.take(() => Promise.all(Array.from({ length: lanes }, lane)));
  }
}
