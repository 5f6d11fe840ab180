// What the run history holds, and under which keys. An instance is a job, or JOB.INVOCATION.
//   count, batch                  the last batch number
//   run, BATCH                    a RunRecord
//   progress, BATCH               its RunProgress
//   files, BATCH                  its list of RecordedFile
//   last, INSTANCE                its latest RunRecord, which outlasts retention
//   of, JOB, BATCH                true
//   log, INSTANCE, ID             a LogEntry
//   logged, BATCH                 the id of its last LogEntry
//   watched, BATCH                for a run whose end has not been noticed: a Watched, of notify/ended-runs.ts
//   late, JOB                     how far its scheduled times have been looked at, by notify/late-nights.ts
//   notice, NUMBER                a notice that waits in notify/outbox.ts
//   count, notice                 the last such number
// The ledger of nights is in the same store: see ledger/records.ts.
import type { ParameterValue } from '../../../config/parameters.ts';
import type { RunEvent } from '../../contract/events.ts';
import type { FileUse } from '../../contract/job.ts';

export const STATUSES = [
  'running',
  'ok',
  'warning',
  'failed',
  'stopped',
  'crashed',
  'reset',
  'valid',
  'invalid',
] as const;

export type RunStatus = (typeof STATUSES)[number];

export interface RunRecord {
  batch: number;
  job: string;
  invocation?: string;
  kind: 'job' | 'sequence';
  /** Counts the instance's runs. */
  wave: number;
  /** The batch and the name of the sequence that it is a step of. */
  parent?: number;
  controller?: string;
  /** That step's name. One within another is OUTER/INNER. */
  step?: string;
  /** The job's file, from the project's folder. */
  file?: string;
  /** Names the lock that its process holds. */
  lock: string;
  user: string;
  host: string;
  pid: number;
  env?: string;
  params: Record<string, ParameterValue>;
  /** For a run that is no step: the values that a restart is given again. */
  given?: Record<string, ParameterValue>;
  /** The scheduled time that it is for, and whether it was told that time. */
  atMs: number;
  isScheduled: boolean;
  /** For a run that is no step: the name, the slot and the id of its night. */
  night?: [name: string, slot: string, id: string];
  /** That of its business date. Unset: the project's. */
  zone?: string;
  startMs: number;
  endMs?: number;
  lastSuccessMs?: number;
  status: RunStatus;
  userStatus?: string;
  /** Rows by link, and each stage's counters. */
  links?: Record<string, number>;
  stages?: Record<string, Record<string, number>>;
  /** By its `write` stages, or those of its steps, without those that write rejects. */
  rowsWritten?: number;
  /** How each of a sequence's steps ended. */
  steps?: Record<string, string>;
  error?: string;
  failedStages?: string[];
  /** The id of its first log entry. */
  firstEntry: number;
}

export type NodeStatus = RunStatus | 'waiting' | 'not run';

/** What was last known of a run. It is kept apart, so that lists of runs need not read it. */
export interface RunProgress {
  fraction?: number;
  label?: string;
  links?: Record<string, number>;
  partitions?: Record<string, number[]>;
  /** By stage, or by step. */
  nodes?: Record<string, NodeStatus>;
}

/** Its path is from the project's folder, where it lies in it. */
export interface RecordedFile extends FileUse {
  stage: string;
  takesRejects?: boolean;
}

export const ENTRY_TYPES = [
  'INFO',
  'WARNING',
  'FATAL',
  'REJECT',
  'STARTED',
  'RESET',
  'BATCH',
  'OTHER',
] as const;

export interface LogEntry {
  id: number;
  batch: number;
  timeMs: number;
  type: (typeof ENTRY_TYPES)[number];
  message: string;
}

export function instanceOf({ job, invocation }: Pick<RunRecord, 'job' | 'invocation'>): string {
  return invocation === undefined ? job : `${job}.${invocation}`;
}

export const isUnfinished = (status?: string): boolean =>
  status === 'failed' || status === 'stopped' || status === 'crashed';

export const hasSucceeded = (status?: string): boolean => status === 'ok' || status === 'warning';

export type ChangeCounts = Record<'inserts' | 'updates' | 'deletes', number>;

/** Of stages' counters. Undefined where none is a compare's. */
export function sumOfChanges(all: (Partial<ChangeCounts> | undefined)[]): ChangeCounts | undefined {
  const compares = all.filter((own) => own?.inserts !== undefined);
  if (compares.length === 0) return undefined;
  const sum = (counter: keyof ChangeCounts): number =>
    compares.reduce((total, own) => total + (own![counter] ?? 0), 0);
  return { inserts: sum('inserts'), updates: sum('updates'), deletes: sum('deletes') };
}

export type StatusEvent = RunEvent & { type: 'status' };

export function statusEventOf(run: RunRecord, status: StatusEvent['status']): StatusEvent {
  const { job, invocation, batch, lastSuccessMs, startMs, endMs = startMs } = run;
  return { type: 'status', job, invocation, batch, status, lastSuccessMs, seconds: (endMs - startMs) / 1000 };
}
