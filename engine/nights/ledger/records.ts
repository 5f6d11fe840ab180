// What the ledger of nights holds. Its words:
//   night    all the runs of a job or a sequence for one business date and one set of parameters
//   slot     a night's date; with its time too, where a date has several nights
//   series   the nights of one job or sequence whose parameters differ only in their dates
//   work     what one job did for a date and its parameters, whichever night it ran in
//   tick     a number that grows with each step that runs, and so says which of two ran later
//   place    the ledger's name for a file, a table or a topic
// Its keys in the history's store, where NAME is a job's or a sequence's:
//   night, NAME, SLOT, ID         a NightRecord. An undated night has an empty slot
//   open, HASH                    the id of the unfinished undated night with these parameters
//   step, ID, HASH                a StepRecord of that night, by its StepPosition
//   work, HASH                    a WorkRecord: what a job did for a date and its parameters
//   stale, NAME, SERIES, SLOT     the scheduled time of a night that must be loaded again
//   member, HASH                  the sequence that a job is a step of
//   note, KIND, HASH              one of the Notes of contract/night.ts
//   scheduled, NAME, TIME         the slot and the id of the night that the scheduler ran for a time
//   cursor, NAME                  the scheduled time up to which the scheduler is done
//   count, tick                   the last tick
//   expiry, DAY, KEY              says that the record under KEY was written on that day
//   legacy, ...                   see legacy/
import type { Diagnostic, RestageError } from '../../../config/diagnostics.ts';
import type { ParameterValue } from '../../../config/parameters.ts';
import type { DigestedRange } from '../../../partitions/disk/content.ts';
import type { JobReport, StepReport } from '../../contract/events.ts';
import type { Allowance } from '../../contract/night.ts';
import type { Target } from '../../contract/target.ts';
import { type ChangeCounts, isUnfinished, type RunStatus } from '../history/records.ts';

/**
 * `held`: it has succeeded, but some changes did not reach their targets. `incomplete`: some of its steps are still to
 * run. `stale`: an earlier night has been loaded since.
 */
export type NightState =
  'running' | 'loaded' | 'held' | 'incomplete' | 'failed' | 'stopped' | 'crashed' | 'stale';

export interface NightRecord {
  id: string;
  /** Names its lock. The undated nights with the same parameters share it, and a dated one has it for its id. */
  key: string;
  name: string;
  /** Its file, from the project's folder. */
  job: string;
  invocation?: string;
  /** The same for the other nights of this job or sequence with these parameters. */
  series: string;
  slot?: string;
  /** The scheduled time, and whether it was given. */
  atMs: number;
  isScheduled: boolean;
  zone?: string;
  params: Record<string, ParameterValue>;
  /** What a restart is given again. Absent where no run of it could start. */
  given?: Record<string, ParameterValue>;
  /** Those of them that the operator gave, and that hold dates. */
  dateOptions?: string[];
  firstLoad?: boolean;
  allowed: { word: Allowance; user: string; batch: number }[];
  state: NightState;
  /** Why it is held or incomplete. */
  reason?: string;
  /** Its latest run, and their number. A run that changes nothing leaves the state as it is. */
  batch: number;
  status: RunStatus;
  runs: number;
  /** What its steps did before this tick does not count. */
  freshTick: number;
  /** The names of its jobs, and what their compares found. */
  jobs: string[];
  changes?: ChangeCounts;
  /** Set once it has changed something that other nights change too. */
  isOrdered?: boolean;
  /** Set where it ran before its date had ended, so that its scheduled run does it all again. */
  isEarly?: boolean;
  /** Set where its run was stopped only because its scheduler was. */
  wasInterrupted?: boolean;
  /** Set where a job that had failed in it has since been run by hand. */
  wasFixedByHand?: boolean;
  /** The baselines that it has used, and the series of the night with one of them that has made it stale. */
  baselines?: string[];
  staleIn?: string;
  /** Set where a handler has forgiven a failure in it. */
  isForgiven?: boolean;
  /** Set where it is a sequence's job that was run by hand before the sequence was. */
  isStep?: boolean;
  /** Set where it was made from format 1 of the history; and, once it has run again, the run that loaded it then. */
  isLegacy?: boolean;
  legacyBatch?: number;
}

export const hasEnded = (state?: NightState): boolean => state === 'loaded' || state === 'held';

/** Even a loaded night can be resumed, where a run that was to correct it has failed. */
export const canResume = ({ given, state, status, isForgiven }: NightRecord): boolean =>
  given !== undefined &&
  status !== 'reset' &&
  (isUnfinished(status) || (status !== 'running' && (state === 'incomplete' || isForgiven === true)));

export interface FileState {
  identity: string;
  content?: DigestedRange[];
  /** Set where it came while the run was going, and where it had gone by the run's end. */
  isMade?: boolean;
  isGone?: boolean;
}

/** Files by their places. */
export type FileStates = Record<string, FileState>;

export interface InputRecord {
  place: string;
  /** For files. `isClosed` says that no other file can belong to it. */
  files?: FileStates;
  isClosed?: boolean;
  /** Set for a schema file, a container or the like; and where its name, or its query, is this night's own. */
  isSetting?: boolean;
  isDated?: boolean;
  /** For a server. */
  digest?: string;
  query?: string;
}

export interface OutputRecord extends Pick<Target, 'effect'> {
  table?: { connection: string; name: string };
  /** For a table, with its partition. */
  place: string;
  /** For a file on this machine. Null once a step has moved it away. */
  identity?: string | null;
  rows: number;
}

export interface WorkRecord {
  job: string;
  slot?: string;
  /** Tells this ledger from a restored copy of it, in which every file has another identity. */
  ledger?: string;
  /** The ticks of this run, of the first since its inputs last changed, and of the first of all. */
  tick: number;
  sinceTick: number;
  firstTick: number;
  /** `published`: its `after` command is still to succeed. */
  state: 'committing' | 'published' | 'done';
  /** A digest of what its job file says. */
  definition: string;
  /** And one of its `after` command, once that has succeeded. */
  after?: string;
  inputs: InputRecord[];
  outputs: OutputRecord[];
  /** The change logs in which it made an attempt. `isOrdered` is false for a compare that is only a report. */
  logs: { name: string; isOrdered: boolean }[];
  /** The outputs that hold a compare's changes for another step to take, with their logs. */
  carriers: [place: string, log: string][];
  /** Set where its rows also depend on what restage keeps for it. */
  hasState: boolean;
  /** Set where an earlier night's run of its SQL could take this one's back. */
  hasOrderedSql?: boolean;
  printsRows: boolean;
  report: JobReport;
}

/** How a step ended. */
export interface Outcome {
  report: StepReport;
  /** What later steps read as STEP.NAME; and the variables that it sets. */
  results?: Record<string, string>;
  variables?: Record<string, string>;
  error?: RestageError;
}

/** A step that runs a job refers to its work, and any other keeps its own outcome. `clock` is the time that its expressions saw. */
export type StepRecord =
  | { work: string; clock?: number }
  | {
      settings: string;
      tick: number;
      outcome: Omit<Outcome, 'error'>;
      failure?: Diagnostic[];
      files: FileStates;
      clock?: number;
    };

export interface Membership {
  /** The outermost sequence: its name, its file from the project's folder, and its series. */
  name: string;
  file: string;
  series: string;
  isTimed: boolean;
  /** The job's parameter that held the night's date. */
  dateParameter?: string;
}
