// What the jobs of one run share: their nodes, their threads and their budget.
import { availableParallelism, totalmem } from 'node:os';
import { basename } from 'node:path';
import { asRestageError, jobError } from '../../config/diagnostics.ts';
import { settingsIn } from '../../config/document.ts';
import { formatBytes, limits, parseBytes } from '../../config/limits.ts';
import { type Configuration, loadConfiguration, type NodeChoice, ownFoldersIn } from '../../config/nodes.ts';
import type { Parameters } from '../../config/parameters.ts';
import { secretArgumentError, Secrets } from '../../config/secrets.ts';
import type { SparkSettings } from '../../config/spark.ts';
import { quotesUnknown } from '../../config/unknown.ts';
import { RunFolders } from '../../partitions/disk/run-folders.ts';
import type { JobReport, RunEvent } from '../contract/events.ts';
import type { JobContext, Look, Tuning } from '../contract/job.ts';
import type { Night } from '../contract/night.ts';
import { openUserModules } from '../expression/user/module.ts';
import type { Definition } from '../jobs/definition.ts';
import { planJob } from '../jobs/plan-job.ts';
import { STAGE_TYPES } from '../jobs/stage-list.ts';
import { type CommitHooks, conduct } from '../runtime/conductor.ts';
import { ThreadPool } from '../runtime/executor.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import { INLINE_BYTES_MAX } from '../runtime/phase-runner.ts';
import type { Cluster } from '../runtime/spark/cluster.ts';
import type { StageDefinition } from '../stages/stage.ts';

export interface SessionOptions extends NodeChoice {
  /** The budget of all threads together: bytes, or text such as `512M`. */
  memory?: number | string;
  /** Takes a `before` that does not exist as empty, and creates the key domains that the run needs. */
  firstLoad?: boolean;
  signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
  /** Takes what a job writes to `/dev/stdout`. */
  stdout?: NodeJS.WritableStream;
  /** The most rows that each `read` gives. */
  rowsMax?: number;
  /** Fails a job, before it publishes, that has this many warnings and rejected rows. */
  warningsMax?: number;
  /** Puts the counts so far into every `progress` event. */
  isWatched?: boolean;
  /** @internal */
  cluster?: SparkSettings & { name: string };
  /** @internal */
  tuning?: Tuning;
  /** @internal Stages of the library's own. One takes the place of the usual one of its type. */
  stageTypes?: StageDefinition[];
  /** @internal In place of any other choice of nodes. */
  configuration?: Configuration;
}

export type ServerDigest = { place: string; digest?: string };

interface JobHooks {
  signal?: AbortSignal;
  emit?(event: RunEvent): void;
  night?: Night;
  look?: Look;
  firstLoad?: boolean;
  planned?(plan: JobPlan): CommitHooks | void;
}

function budgetOf(memory: SessionOptions['memory'], nodes: number): number {
  if (memory === undefined)
    return Math.min(
      Math.max(limits.defaultMemoryBytes, nodes * limits.nodeMemoryBytes),
      Math.min(totalmem(), process.constrainedMemory() || Infinity) / 4,
    );
  const bytes = typeof memory === 'string' ? parseBytes(memory) : memory;
  if (bytes !== undefined && bytes >= limits.memoryBytesMin) return bytes;
  throw jobError(
    `the memory budget is a size such as 512M, and at least ${formatBytes(limits.memoryBytesMin)}`,
  );
}

export function wallClockMicroseconds(): number {
  const now = new Date();
  return (now.getTime() - now.getTimezoneOffset() * 60_000) * 1000;
}

export class Session {
  readonly secrets = new Secrets();
  readonly configuration: Configuration;
  /** What the jobs checked so far will write. */
  readonly #plannedFiles: JobContext['plannedFiles'] = new Map();
  readonly #options: SessionOptions;
  readonly #memoryBytes: number;
  readonly #pool: ThreadPool;
  readonly #types: readonly StageDefinition[];
  #cluster?: Cluster;

  constructor(options: SessionOptions, ownFolders: [disk: string, scratch: string]) {
    this.#options = options;
    this.configuration = options.configuration ?? loadConfiguration(options, ownFolders);
    const { length } = this.configuration.nodes;
    const { cluster, memory = cluster && length * limits.nodeMemoryBytes } = options;
    this.#pool = new ThreadPool(cluster ? Math.min(length, availableParallelism()) : length);
    this.#memoryBytes = Math.min(limits.threadMemoryBytesMax, Math.floor(budgetOf(memory, length) / length));
    this.#types = [...(options.stageTypes ?? []), ...STAGE_TYPES];
  }

  static inProject({ project: { stateFolder } }: Definition, options: SessionOptions): Session {
    return new Session(options, ownFoldersIn(stateFolder));
  }

  /** Does some work, and then stops the threads and the cluster. Whatever it throws is a RestageError. */
  async serve<Result>(work: (session: this) => Promise<Result>): Promise<Result> {
    const { cluster } = this.#options;
    try {
      if (cluster)
        this.#cluster = new (await import('../runtime/spark/cluster.ts')).Cluster(cluster, cluster.name);
      return await work(this);
    } catch (error) {
      throw this.secrets.hideInError(asRestageError(error));
    } finally {
      await Promise.all([this.#pool.close(), this.#cluster?.close()]);
    }
  }

  /** Plans a job without running it. Jobs checked later take its outputs to exist. `isEarlyCheck`: no data is looked at. */
  async check(definition: Definition, parameters: Parameters, isEarlyCheck = false): Promise<JobPlan> {
    const context = { ...(await this.contextFor(definition, true)), isEarlyCheck };
    const plan = await planJob(definition, parameters, context, this.#types).finally(() =>
      context.folders.remove(),
    );
    await plan.close();
    for (const { path, planned } of plan.targets) this.#plannedFiles.set(path, planned);
    return plan;
  }

  /** Plans a job as it would be run now, and touches nothing. */
  async trial(
    definition: Definition,
    parameters: Parameters,
    { signal, firstLoad }: JobHooks,
  ): Promise<JobPlan> {
    const context = {
      ...(await this.contextFor(definition, true, signal)),
      plannedFiles: new Map(),
      isTrial: true,
    };
    context.firstLoad ||= Boolean(firstLoad);
    const plan = await planJob(definition, parameters, context, this.#types).finally(() =>
      context.folders.remove(),
    );
    await plan.close();
    return plan;
  }

  /** The digests of what a job's reads from servers give now, in the order of its sources. */
  async digestsOfServers(
    definition: Definition,
    parameters: Parameters,
    signal: AbortSignal,
  ): Promise<ServerDigest[]> {
    const context = { ...(await this.contextFor(definition, false, signal)), isFetchingOnly: true };
    try {
      const plan = await planJob(definition, parameters, context, this.#types);
      await plan.close();
      return plan.sources.map((source) => ({ place: source.place, digest: source.digest!() }));
    } finally {
      await context.folders.remove();
    }
  }

  async run(definition: Definition, parameters: Parameters, hooks: JobHooks = {}): Promise<JobReport> {
    const startedMs = performance.now();
    const emit = hooks.emit ?? this.#options.onEvent ?? (() => undefined);
    const job = definition.name;
    const context: JobContext = {
      ...(await this.contextFor(definition, false, hooks.signal)),
      night: hooks.night,
      look: hooks.look,
      // A preview and an evaluation leave no history.
      ...(hooks.look && { isShown: undefined }),
      ...(hooks.firstLoad && { firstLoad: true }),
      tell: (message) => emit({ type: 'note', job, message }),
      announce: (label) => emit({ type: 'progress', job, phase: 1, phases: 1, label, fraction: 0 }),
    };
    emit({ type: 'start', job });
    try {
      const plan = await planJob(definition, parameters, context, this.#types);
      const workers = { pool: this.#pool, cluster: this.#cluster };
      const report = await conduct(plan, workers, emit, startedMs, () => hooks.planned?.(plan) ?? {});
      for (const message of report.warnings) emit({ type: 'warning', job, message });
      emit({ type: 'end', job, report });
      return report;
    } finally {
      await context.folders.remove();
    }
  }

  /** Runs one job that has no parameters and no night, and ends the session. */
  runOnly(definition: Definition, hooks?: JobHooks): Promise<JobReport> {
    return this.serve(() => this.run(definition, new Map(), hooks));
  }

  /** Starts the threads, which takes a while, if a job is to have a phase of this size. */
  expectWork({ members }: Definition, bytes: number): void {
    if (this.#options.tuning?.executor || this.#cluster || bytes <= INLINE_BYTES_MAX) return;
    const used = Object.values(members).map((member) => settingsIn(member).type);
    if (!this.#types.some(({ type, stopsEarly }) => stopsEarly && used.includes(type))) this.#pool.start();
  }

  refuseSecrets(args: string[]): void {
    if (args.some((arg) => this.secrets.isIn(arg))) throw secretArgumentError();
  }

  async contextFor(definition: Definition, isDryRun: boolean, ownSignal?: AbortSignal): Promise<JobContext> {
    const { name, project, functions, clock } = definition;
    const { firstLoad = false, tuning = {}, stdout, rowsMax, warningsMax, isWatched = false } = this.#options;
    const signal = ownSignal ?? this.#options.signal ?? new AbortController().signal;
    return {
      ...{ name, isDryRun, firstLoad, tuning, signal, stdout, clock, rowsMax, warningsMax, isWatched },
      isClustered: this.#cluster !== undefined,
      isEarlyCheck: false,
      refuseSecrets: (args) => this.refuseSecrets(args),
      addSecret: (value) => this.secrets.add(value),
      isShown: (value) => !this.secrets.isIn(value) && !quotesUnknown(value),
      announce: () => undefined,
      tell: () => undefined,
      expectWork: (bytes) => (isDryRun ? undefined : this.expectWork(definition, bytes)),
      projectName: basename(project.folder),
      functionModules: await openUserModules(functions),
      loads: new Set(),
      stateFolder: project.stateFolder,
      configuration: this.configuration,
      memoryBytes: this.#memoryBytes,
      startedAt: wallClockMicroseconds(),
      folders: new RunFolders(),
      plannedFiles: this.#plannedFiles,
    };
  }
}
