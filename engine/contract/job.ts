// What is known of a job's run, wherever it is planned or carried out.
import type { Clock } from '../../config/clock.ts';
import type { Configuration } from '../../config/nodes.ts';
import type { Schema } from '../../config/schema.ts';
import type { RunFolders } from '../../partitions/disk/run-folders.ts';
import type { Night } from './night.ts';

/** Settings that never change a result. Tests turn them to reach, with few rows, what large inputs reach. */
export interface Tuning {
  batchRows?: number;
  splitBytes?: number;
  /** False makes every compare the plain one, and `bypass` takes it that most rows differ. */
  digestFilter?: boolean | 'bypass';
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

/** A run that only looks at some rows. It writes nothing but scratch files, and gives no key for good. */
export interface Look {
  /** The stage that takes the rows. Only what it needs is planned and run. */
  stage: string;
  /** What the ledger knows, for a compare to find its baseline, and a read its watermark, as a run would. */
  ledger?: Pick<Night, 'slot' | 'series' | 'recall'>;
  /** Set where a source that would be copied whole may stop early. It calls this if it does. */
  onExcerpt?(): void;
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
  /** True for a dry run just ahead of the real one, to which an absent file is an error too. */
  isTrial?: boolean;
  /** True where only the logical plan is wanted. */
  isOnlyLogical?: boolean;
  /** True where only the reads from servers are planned, to see what they give now. */
  isFetchingOnly?: boolean;
  /** Absent in a check, and in work that is no job of the user's. */
  night?: Night;
  look?: Look;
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
  /** Whether a parameter with this value would be shown in the history, since it holds no secret. */
  isShown?(value: string): boolean;
  /** Tells whoever watches of work that comes before the phases. */
  announce(label: string): void;
  /** Puts a line into the log. */
  tell(message: string): void;
  folders: RunFolders;
  plannedFiles: Map<string, PlannedFile>;
}
