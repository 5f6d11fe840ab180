/** Starts the name of the counter of a rule's breaches. The rule's own name follows. */
export const BREACHES = 'broke ';

export const breachesIn = (counters: Record<string, number> = {}): [rule: string, rows: number][] =>
  Object.entries(counters).flatMap(([name, rows]) =>
    name.startsWith(BREACHES) ? [[name.slice(BREACHES.length), rows]] : [],
  );

export interface Counts {
  /** The size of the files and datasets that it read. */
  bytesRead: number;
  /** What went to the scratch disks. */
  spilledBytes: number;
  /** Its tasks' time together, and the threads that they had. */
  busySeconds: number;
  threads: number;
  /** Rows, by the link's name. A `write` has the rows that it wrote. */
  links: Record<string, number>;
  /** The rows that flowed in each partition. Records that a compare passes over unparsed are not among them. */
  partitions: Record<string, number[]>;
  /** Each stage's counters, such as a compare's `inserts`, `updates` and `deletes`. */
  stages: Record<string, Record<string, number>>;
}

export interface JobReport extends Counts {
  job: string;
  status: 'ok' | 'warning';
  seconds: number;
  warnings: string[];
  /** Its number in the run history. */
  batch?: number;
  userStatus?: string;
  /** Set where the night was loaded before, so that the counts are an earlier run's. */
  alreadyLoaded?: boolean;
}

export interface SequenceReport {
  sequence: string;
  status: 'ok' | 'warning';
  seconds: number;
  steps: Record<string, StepReport>;
  batch?: number;
  userStatus?: string;
  alreadyLoaded?: boolean;
}

export type RunReport = JobReport | SequenceReport;

/** `resumed` says that an earlier run did the step. */
export type StepReport = (RunReport | { status: 'ok' | 'warning' | 'failed' | 'not run' }) & {
  resumed?: boolean;
};

export type Ending = 'ok' | 'warning' | 'failed' | 'stopped';

/** Everything that a run tells the world. `job` names a job or a sequence, and `invocation` one of several runs of it. */
export type RunEvent = { job: string; invocation?: string } & (
  | { type: 'start' }
  | {
      type: 'progress';
      phase: number;
      phases: number;
      label: string;
      fraction: number;
      /** About twice a second, or always where the run is watched. */
      counts?: Counts;
      /** With the counts: the stages that have work in this phase, and in later ones. */
      stages?: { now: string[]; later: string[] };
    }
  | { type: 'warning' | 'note'; message: string }
  | { type: 'peek'; stage: string; lines: string[] }
  /** All the rows have flowed, but nothing will be written. */
  | { type: 'checkFailed'; counts: Counts }
  | { type: 'end'; report: JobReport }
  /** Around a job or a sequence that the history records, however it ends. */
  | { type: 'status'; batch: number; status: 'running' | Ending; seconds: number; lastSuccessMs?: number }
);
