import type { ParameterValue } from '../../config/parameters.ts';
import type { SparkChoice } from '../../config/spark.ts';
import type { Allowance } from '../contract/night.ts';
import type { Moment } from '../jobs/cron.ts';
import type { MetricsOptions } from './metrics/publishing.ts';
import type { StepRange } from './sequence/step-range.ts';
import type { SessionOptions } from './session.ts';

export interface RunOptions extends SessionOptions, Moment, StepRange, MetricsOptions {
  params?: Record<string, string | number | string[]>;
  /** Files of NAME=VALUE lines. `params` wins over them, and names that the job does not declare are passed over. */
  paramFile?: string | string[];
  /** Where a relative path of the job starts: the file's own, or those in an object. Unset: the current folder. */
  folder?: string;
  /** One of the project's environments. Unset: $RESTAGE_ENV. */
  env?: string;
  /** Runs every step, though an earlier run of this night did some or all of them. */
  fresh?: boolean;
  /** Keeps this run's status and its night apart from those of the job's others. */
  invocation?: string;
  /** Resumes the latest unfinished night, or that of `bizdate` or `at`, as it was started. Secrets must be given again. */
  restart?: boolean;
  /** The guards that this run overrules. */
  allow?: Allowance[];
  /** A Spark master, or settings that go over the project's. False runs on this machine. Unset: the project's. */
  spark?: SparkChoice;
  /** @internal Rejects a job that has mistakes before its run begins, so that the history has no failed run of it. */
  checksFirst?: boolean;
  /** @internal */
  isScheduled?: boolean;
  /** @internal */
  byScheduler?: boolean;
  /** @internal */
  isBackfill?: boolean;
  /** @internal The last business date of a backfill, as 20260301. */
  backfillTo?: string;
  /** @internal Set for each time of a backfill but its last. */
  precedesOthers?: boolean;
  /** @internal For a restart: a run of the night to resume, and then that night. */
  batch?: number;
  /** @internal */
  resumes?: { slot?: string; id: string; key: string };
  /** @internal For a call: the file that takes its answer, and whether that is in place of one of the job's writes. */
  call?: { answer: string; skipsWrite: boolean };
  /** @internal Values that count as the lines of a parameter file do. */
  offered?: [name: string, value: ParameterValue][];
  /** @internal For a restart: the earlier values that had a secret within them, with that hidden. */
  partlyHidden?: [name: string, value: ParameterValue][];
}

/** Whether the run was given its time, and does not take the present. */
export const isScheduled = (options: RunOptions): boolean =>
  options.isScheduled ?? (options.at ?? options.bizdate) !== undefined;
