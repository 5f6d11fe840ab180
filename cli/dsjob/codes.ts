// DataStage's numbers and words, which scripts match.
import type { RunStatus } from '../../engine/index.ts';

export const CODES = {
  BADSTATE: -2,
  BADPARAM: -3,
  BADVALUE: -4,
  BADSTAGE: -7,
  BADLINK: -9,
  REPERROR: -99,
  NOMORE: -1001,
  BADPROJECT: -1002,
  OPENFAIL: -1004,
  USAGE: -9999,
};

export class Refusal extends Error {
  readonly reason: keyof typeof CODES;

  constructor(reason: keyof typeof CODES, ...lines: (string | undefined)[]) {
    super(lines.filter((line) => line !== undefined).join('\n'));
    this.reason = reason;
  }
}

export type JobStatus = RunStatus | 'mistaken' | 'unrun';

export const JOB_STATUSES: Record<JobStatus, [code: number, inInfo: string, inReport: string]> = {
  running: [0, 'RUNNING', 'Running'],
  ok: [1, 'RUN OK', 'Finished OK'],
  warning: [2, 'RUN with WARNINGS', 'Finished with warnings'],
  failed: [3, 'RUN FAILED', 'Aborted'],
  valid: [11, 'VALIDATED OK', 'Validated OK'],
  invalid: [13, 'VALIDATION FAILED', 'Failed validation'],
  reset: [21, 'RESET', 'Has been reset'],
  crashed: [96, 'UNKNOWN', 'Crashed'],
  stopped: [97, 'STOPPED', 'Stopped'],
  mistaken: [98, 'NOT COMPILED', 'Not compiled'],
  unrun: [99, 'NOT RUNNING', 'Not running'],
};

export const ABSENT = 'not available';

/** As C's ctime: `Sun Aug  2 04:00:11 2026`. */
export function ctime(ms?: number): string {
  if (ms === undefined) return ABSENT;
  const [weekday, month, day, year, time] = new Date(ms).toString().split(' ');
  return [weekday, month, day.replace(/^0/, ' '), time, year].join(' ');
}

export const oneLine = (text: string): string => text.replace(/\s*[\r\n]\s*/g, ' ');

export function print(lines: string[]): void {
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
}
