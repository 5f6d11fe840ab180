import type { Connection } from '../../config/connections.ts';
import type { OriginFile } from '../../partitions/dataset/descriptor.ts';
import type { DigestedRange } from '../../partitions/disk/content.ts';
import type { FileUse, JobContext } from '../contract/job.ts';
import type { SourcePlace } from '../contract/night.ts';
import type { Target } from '../contract/target.ts';
import type { Link, LinkShape } from '../logical/link.ts';
import type { Planner } from '../logical/planner.ts';
import type { Source } from '../operators/scan.ts';
import type { StageRun, Step, StepFor, Stream } from '../operators/step.ts';

/** A node that has been added, for others to wait for; and what its tasks give, in their order. */
export interface Added<Result> {
  links: Link[];
  results: Result[];
  /** Its inputs as the optimiser has arranged them. They are known once the job is planned. */
  inputs(): Stream[];
}

/** A step that takes rows. */
export type Sink<Config = unknown, Result = unknown> = Omit<Step<Config, unknown, Result>, 'role'>;

/** Checks that a sink and its operator agree. */
export const defineSink = <Config, Result>(sink: Sink<Config, Result>): Sink => sink;

/** What a stage reads and writes with. It puts sources and targets into the catalog, and their nodes into the plan. */
export interface Io extends Planner, StageRun {
  job: JobContext;
  path(relative: string): string;
  connection(name: string): Connection;
  /** Whether the stage's rows go only where a first load may have none. */
  mayBeAbsent(): boolean;
  /** Whether a stage before or after it has `drift: add`, so that a new column is meant to pass through. */
  addsColumns(): boolean;
  /** A private folder of the run, on a scratch disk. */
  scratchFolder(): Promise<string>;

  scan<Config, SplitData>(source: Source<Config, SplitData>, after?: Link[]): Link[];
  sourceOf(link: Link): Source | undefined;
  write<Config, Result>(rows: Link, target: Target, sink: Sink<Config, Result> | StepFor): Added<Result>;
  /** For a target that takes no rows. */
  target(target: Target): void;
  /** Any other step that a format needs. Without `outputs`, it gives no rows, and runs though nothing reads it. */
  custom<Config, SplitData, Result>(
    inputs: Link[],
    step: Step<Config, SplitData, Result>,
    outputs?: LinkShape[],
  ): Added<Result>;

  /** Gives origins to the rows of a file, and returns the first. */
  addOrigin(file: Omit<OriginFile, 'base'>): number;
  origins(): OriginFile[];
  readsFrom(place: SourcePlace): void;
  /** Declares an input by its identity, with a check that it has not changed by the end of the run. */
  dependsOn(identity: string | (() => string), verify?: () => void): void;
  /** Gives the digest of one of the job's input files, once its rows have flowed. */
  contentOf(path: string): DigestedRange[];
  /** Tells of files for the history to keep. Without `paths`, they are the stage's targets. */
  usesFiles(use: Omit<FileUse, 'path'>, paths?: string[]): void;
  countBytesRead(bytes: number): void;
  /** For a stage with no output: the link whose rows the report gives under its name, less those that it `lost`. */
  reportRows(link: Link, lost?: () => number): void;
  /** Work that starts, after the stage's earlier such work and beside other stages', before the first phase. */
  onStart(work: () => Promise<void>): void;
  /** A check that runs when all the rows have flowed. */
  beforePublishing(check: () => void): void;
}
