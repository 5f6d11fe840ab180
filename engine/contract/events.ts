export interface JobReport {
  job: string;
  status: 'ok' | 'warning';
  seconds: number;
  /** The size of the files and datasets that it read. */
  bytesRead: number;
  /** Rows, by the link's name. A `write` has the rows that it wrote. */
  links: Record<string, number>;
  /** Each stage's counters, such as a compare's `inserts`, `updates` and `deletes`. */
  stages: Record<string, Record<string, number>>;
  warnings: string[];
}

export interface SequenceReport {
  sequence: string;
  status: 'ok' | 'warning';
  seconds: number;
  steps: Record<string, RunReport>;
}

export type RunReport = JobReport | SequenceReport;

/** Everything that a run tells the world. */
export type RunEvent =
  | { type: 'start'; job: string }
  | { type: 'progress'; job: string; phase: number; phases: number; label: string; fraction: number }
  | { type: 'warning'; job: string; message: string }
  | { type: 'peek'; job: string; stage: string; lines: string[] }
  | { type: 'end'; job: string; report: JobReport };
