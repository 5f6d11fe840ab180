// What a stage may ask for while it is planned. Whatever depends on earlier phases is given as a function,
// which is called when the phase starts.
import type { AptNode } from '../../config/apt.ts';
import type { Clock } from '../../config/clock.ts';
import type { Connection } from '../../config/connections.ts';
import type { Position } from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import type { Configuration } from '../../config/nodes.ts';
import type { Parameters } from '../../config/parameters.ts';
import type { Dialect, RoutineText } from '../../config/project.ts';
import type { Schema } from '../../config/schema.ts';
import type { OriginFile } from '../../partitions/dataset/descriptor.ts';
import type { Commit } from '../../partitions/disk/commit.ts';
import type { Stretch } from '../../partitions/disk/content.ts';
import type { RunFolders } from '../../partitions/disk/run-folders.ts';
import type { Link, LinkShape } from './link.ts';
import type { Night } from './night.ts';
import type { Part, Pipe, Split } from './part.ts';
import type { Provenance } from './provenance.ts';

/** Settings that never change a result. Tests turn them to reach, with few rows, what large inputs reach. */
export interface Tuning {
  batchRows?: number;
  splitBytes?: number;
  /** False makes every compare the plain one. */
  digestFilter?: boolean;
  /** Where tasks run. Unset, it goes by the size of the phase. */
  executor?: 'inline' | 'threads';
}

/** What a file that an earlier step of a sequence writes will look like. */
export interface PlannedFile {
  schema: Schema;
  hasHeader: boolean;
}

/** A file that a stage reads or writes, and how to read it again. */
export interface FileUse {
  path: string;
  role: 'input' | 'output';
  format: string;
  /** Those of a `read`. */
  settings: Record<string, unknown>;
  /** `isMasked` is set for one whose cells may be marked as unchanged. */
  columns: { name: string; type: string; isMasked?: boolean }[];
}

export interface JobContext {
  name: string;
  projectName: string;
  /** The URLs of the user's modules of functions: the project's, and then the job's own. */
  functionModules: string[];
  /** What each thread must load for the functions that the job calls. */
  loads: Set<string>;
  stateFolder: string;
  configuration: Configuration;
  /** For each thread. */
  memoryBytes: number;
  /** Set where tasks run on other hosts. */
  isClustered: boolean;
  firstLoad: boolean;
  /** True where the job is only being checked: nothing may be consumed or changed. */
  isDryRun: boolean;
  /** True where the check may look only at job files, because the data may yet be fetched or replaced. */
  isEarlyCheck: boolean;
  /** True where only the reads from servers are planned, to see what they give now. */
  isFetchingOnly?: boolean;
  /** Absent in a check, and in work that is no job of the user's. */
  night?: Night;
  /** As a timestamp of the host's wall clock. */
  startedAt: number;
  tuning: Tuning;
  signal: AbortSignal;
  /** Tells of work to come, so that threads can start while the job is still being planned. */
  expectWork(bytes: number): void;
  /** What `/dev/stdout` means, if not the process's own. */
  stdout?: NodeJS.WritableStream;
  clock: Clock;
  /** The most rows that each `read` gives, and the warnings and rejected rows at which the job fails. */
  rowsMax?: number;
  warningsMax?: number;
  /** Set where someone wants the counts while the job runs. */
  isWatched: boolean;
  /** Throws if any of a command's arguments holds a secret. */
  refuseSecrets(args: string[]): void;
  addSecret(value: string): void;
  /** Tells whoever watches of work that comes before the phases. */
  announce(label: string): void;
  /** Puts a line into the log. */
  tell(message: string): void;
  folders: RunFolders;
  plannedFiles: Map<string, PlannedFile>;
}

/** A part in the plan. */
export interface Step<Receipt = unknown> {
  /** One from each task that has run it, in the tasks' order. */
  receipts: Receipt[];
  /** Steps that must have ended before it starts. Each is a sink, or a source with no outputs. */
  after: Step[];
}

interface StepSpec<Config, SplitData, Receipt> {
  part: Part<Config, SplitData, Receipt>;
  /** What it does, for `explain` and the progress bar. */
  label: string;
  config(): Config;
  after?: Step[];
  /** The splits that one task must take: any that are adjacent, those of a partition, or all. */
  grouping?: 'split' | 'partition' | 'all';
  /** Set where it may run inside another's task: it is synchronous, and needs no `begin`, `end` or hook. */
  isTappable?: boolean;
  /** Set where it is soon sated, so that it has a pass of its own over the source. */
  stopsEarly?: boolean;
  /** Set where its phase must stay on the conductor's host, as one that opens LMDB must. */
  isLocal?: boolean;
  /** Run on the conductor, around each phase that has the step. */
  before?(): Promise<void>;
  finish?(receipts: Receipt[]): void | Promise<void>;
}

export interface SourceSpec<Config, SplitData, Receipt> extends StepSpec<Config, SplitData, Receipt> {
  outputs: LinkShape[];
  splits(): Split<SplitData>[] | Promise<Split<SplitData>[]>;
  /** After a WrongSplit: makes `splits` exact. */
  resplit?(): Promise<void>;
  taps?: Tap[];
}

export interface OperatorSpec<Config, Receipt> extends StepSpec<Config, never, Receipt> {
  input: Link;
  outputs: LinkShape[];
  /** The input's columns that it needs in order to give these of each output; null for an output that nothing reads. */
  reads(wanted: (number[] | null)[]): number[];
}

export interface SinkSpec<Config, Receipt> extends StepSpec<Config, never, Receipt> {
  input: Link;
  reads(): number[];
}

/** A link that a source reads for itself, in its own tasks, through `Task.pull`. */
export interface Tap {
  step: Step;
  pipe(): Pipe;
  splits(): Promise<Split[]>;
}

/** What a `read` takes its rows from: a path or a pattern on this machine, or a place on a server. */
export interface Source {
  place: string;
  /** The files that the path stands for. */
  files?: string[];
  /** Set where those are only some of a folder's. */
  isPart?: boolean;
  /** For a server: a digest of what it gave, or '' for nothing. */
  digest?(): string;
  /** For a query, whose tables only its text tells. */
  query?: string;
}

/** An output that appears with the job's others, or not at all. */
export interface Target {
  /** Absolute for a file on this machine. */
  path: string;
  /** Set where several stages of a job may write to it. */
  isShared?: boolean;
  planned: PlannedFile;
  /** What becomes of the rows that are there: they go, those of some keys change, or they stay. */
  effect: 'replace' | 'merge' | 'append';
  /** Set for restage's own account of what the other targets receive, which is committed before them. */
  isState?: boolean;
  /** For the manifest of a change log: its name. */
  log?: string;
  /** For a table. The effect is confined to the partition. */
  table?: { connection: string; name: string; partition?: Record<string, string> };
  /** Takes the target's lock. */
  open?(commit: Commit): Promise<void>;
  /** Looks at what is there and readies what is staged, before any task runs. */
  begin?(): Promise<void>;
  /** Files that tasks are filling, which may as well be on their way to the disk. */
  growingFiles?(): string[];
  /** Completes what is staged, after the last task. */
  prepare?(): Promise<void>;
  /** For a target on a server, once all have prepared and before the files appear. Lower turns go first. */
  remote?: { turn: number; publish(): Promise<void> };
  /** Undoes what was not published, however the run ends. */
  close?(): Promise<void>;
}

/** Databases go first, for only they can tell a second run that they are done. */
export const TURNS = { database: 0, object: 1, topic: 2 } as const;

export interface Planner {
  /** The stage's name. */
  name: string;
  job: JobContext;
  parameters: Parameters;
  dialect: Dialect;
  routines: RoutineText[];
  /** The nodes of the stage's pool. */
  nodes: AptNode[];
  /** That of its inputs together. What the stage makes of it goes to its outputs and its targets. */
  provenance: Provenance;

  input(link: string): Link;
  /** How many stages read one of this stage's outputs. '' is its main one. */
  readersOf(output: string): number;
  /** Whether the stage's rows go only where a first load may have none. */
  mayBeAbsent(): boolean;
  /** The columns of a link that anything reads. It is known once all stages are planned. */
  wanted(link: Link): number[];

  path(relative: string): string;
  connection(name: string): Connection;
  /** Builds something once, for all the stages of the job that ask by this name. */
  shared<Value>(name: string, build: () => Value): Value;
  position(setting: Path, offset?: number): Position | undefined;
  /** Runs a check, and blames any mistake on a setting. */
  at<Value>(setting: Path, check: () => Value): Value;
  /** Runs a check for each item, and reports their mistakes together. */
  each<Item, Value>(items: readonly Item[], check: (item: Item, index: number) => Value): Value[];
  warn(message: string, at?: Position): void;
  /** Shows rows to whoever watches the run. */
  show(lines: string[]): void;

  source<Config, SplitData, Receipt>(
    spec: SourceSpec<Config, SplitData, Receipt>,
  ): Step<Receipt> & { links: Link[] };
  operator<Config, Receipt>(spec: OperatorSpec<Config, Receipt>): Step<Receipt> & { links: Link[] };
  sink<Config, Receipt>(spec: SinkSpec<Config, Receipt>): Step<Receipt>;
  isTappable(link: Link): boolean;
  /** The number of ways by which rows reach a link. A sink takes a phase for each. */
  waysTo(link: Link): number;
  tap(link: Link, reads: () => number[]): Tap;
  target(target: Target): void;
  /** Tells of files for the history to keep. Without `paths`, they are the stage's targets. */
  usesFiles(use: Omit<FileUse, 'path'>, paths?: string[]): void;

  /** Gives origins to the rows of a file, and returns the first. */
  addOrigin(file: Omit<OriginFile, 'base'>): number;
  origins(): OriginFile[];
  readsFrom(source: Source): void;
  /** Declares an input by its identity, with a check that it has not changed by the end of the run. */
  dependsOn(identity: string | (() => string), verify?: () => void): void;
  /** Gives the digest of one of the job's input files, once its rows have flowed. */
  contentOf(path: string): Stretch[];
  /** A check that runs when all the rows have flowed. */
  beforePublishing(check: () => void): void;
  rowsOf(link: Link): number;
  /** A planner for work of the stage's that its report leaves out. */
  inner(name: string, neighbours: Partial<Pick<Planner, 'readersOf'>>): Planner;
  /** Work that starts, after the stage's earlier such work and beside other stages', before the first phase. */
  onStart(work: () => Promise<void>): void;
  /** A check that runs after each phase in which the stage has a step. */
  afterEachPhase(check: () => void): void;
  /** Clean-up that runs however the job ends. */
  onEnd(work: () => void | Promise<void>): void;
  /** A private folder of the run, on a scratch disk. */
  scratchFolder(): Promise<string>;

  /** Adds to one of the stage's counters, as its tasks do; and gives the sum so far. */
  count(counter: string, amount: number): void;
  counted(counter: string): number;
  countBytesRead(bytes: number): void;
  /** For a stage with no output: the link whose rows the report gives under the stage's name. */
  reportRows(link: Link): void;
}
