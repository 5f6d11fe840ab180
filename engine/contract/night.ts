// What a job's stages know of the night that it runs for, and what they leave in the ledger for later nights.
import { type Diagnostic, type RestageError, runError } from '../../config/diagnostics.ts';
import type { DigestedRange } from '../../partitions/disk/content.ts';
import type { Changes } from './provenance.ts';

/** The words of `--allow`, and what each lets a run do. */
export const ALLOWANCES = {
  again: 'append rows or run SQL, though this night has done so',
  keep: 'keep what this night has appended or read, and take nothing more',
  reuse: "load a night from a file that may be another night's",
  earlier: 'load a date before the latest',
  gap: 'load a date though an earlier one is still to be loaded',
  first: 'take as empty what an earlier night had',
  cut: 'read a delivery that has lost its last line end',
  partial: 'read a window of a topic that may lack messages',
  deletes: 'delete any number of keys',
  empty: 'let an empty delivery empty a table',
  ids: 'pass over the ids in a table that are above all of its domain',
  owner: "take over another job's baseline",
} as const;

export type Allowance = keyof typeof ALLOWANCES;

/** A guard's error. Waiting does not change it, so its step is not retried. */
export function refusal(message: string, details: Omit<Diagnostic, 'message'>): RestageError {
  return runError(message, { ...details, isRefusal: true });
}

/** The latest write to a file, a table or a topic. */
export interface Written {
  tick: number;
  night: string;
  job: string;
  series: string;
  slot?: string;
  /** The first night whose write there is known to have been committed. */
  firstNight?: string;
  /** Of a file that was replaced. */
  size?: number;
  modified?: string;
  /** When its rows were last replaced; and when a run last set out to, which may have died doing so. */
  replacedTick?: number;
  replacingTick?: number;
  changes: Changes[];
  isDiff: boolean;
  isIncrement?: boolean;
  rangeTick?: number;
  ids: Record<string, string>;
  /** For a file with ids and no header, whose readers name its columns anew. */
  columns?: string[];
  /** A digest of the deliveries that its rows came from. */
  delivered: string;
  /** Set where it got no rows because a delivery had none. */
  isEmptied: boolean;
}

/** A rejected row: the checksum of the name of the file that it came from, its offset there and its loose key, as far as each is known. */
export type RejectedRow = [file: string | null, offset: number, key: number | null];

/** A column of a table that holds the ids of a domain. */
export interface IdColumn {
  connection: string;
  table: string;
  column: string;
  isAppended: boolean;
  /** Set where ids were given while the table was out of reach: the first of them, which it must not hold yet. */
  unchecked?: string;
  /** The ids from this one on are none of the domain's. */
  ceiling?: string;
}

export interface UnknownLoad {
  slot: string;
  /** The digest of its deliveries. */
  delivered: string;
}

/** How far a read has come in a table. Values are spelt as the database spells them. */
export interface Watermark {
  column: string;
  /** All rows below this have been sent. */
  low?: string;
  /** The greatest value that has been sent. */
  top?: string;
  /** The rows from `low` on that have been sent: the checksum of their digests, how many fields they had, and a checksum of what selected them. */
  sent?: { checksum: string; fields: number; query: string };
}

/** What one night has read of a table. */
export interface WatermarkWindow {
  /** The night's slot, or its id. */
  night: string;
  slot?: string;
  tick: number;
  start?: Watermark;
  end?: Watermark;
  /** The tick of the run that chose the end. */
  rangeTick: number;
  /** Set where a later night had read its rows. */
  isOvertaken?: boolean;
}

/** How far a job's `sql` has come. */
export interface SqlProgress {
  /** Of the run that began it. */
  tick: number;
  /** The digests of the statements that have run. */
  before: string[];
  after: string[];
  /** The first words of one of those that must not run twice. */
  once?: string;
  /** Set where the last of them may or may not have taken effect. */
  doubt?: { moment: 'before' | 'after'; from: number };
}

/** Each kind of note, by what it is named after. */
export interface Notes {
  /** A place. */
  written: Written;
  /** A job's series and a place: the latest night to have changed it. */
  latest: { slot?: string; tick: number; work?: string; isPublished?: boolean };
  /** A job's series and a table, whatever the partition: its latest load. */
  loadOfTable: Notes['latest'];
  /** A series of marks: the tick of the latest, and that of the latest that is known to have been committed. */
  marked: { tick: number; floor: number };
  /** A job, a place that all its nights read, and a digest: the slots of the nights that have had that content there. */
  delivery: { first: string; last: string };
  /** A file that a command has written, with the other files that it named. */
  copied: { night: string; tick: number; identity: string; from: string[] };
  /** A change log: where its changes have been appended, until their night has succeeded. */
  appended: { night: string; place: string } | null;
  /** A watermark: the latest night whose rows have been appended somewhere. */
  lastAppended: string;
  /** A place: the latest night to have read it. */
  had: string;
  /** A job's series and a stage that a first load may leave without rows: the slot of its first night. */
  first: string;
  /** A job's series and a stage: whether the delivery ended with a line end. */
  ended: boolean;
  /** A topic: for each partition, offsets before which no message has had the time `ms` or a later one. */
  milestones: Record<number, { ms: number; offset: number }[]>;
  /** A change log: the latest attempt that reached all its targets. */
  loaded: number;
  /** A change log: the changes that each job rejected. `true` stands for rows that cannot be named. Those of `earlier` runs count until the night is loaded. */
  rejected: {
    attempt: number;
    byStage: Record<string, RejectedRow[] | true>;
    earlier: (RejectedRow[] | true)[];
  };
  /** A file's identity: its digest, for a night that finds the file's rows in the cache and does not read it. */
  content: DigestedRange[];
  /** A watermark's log: its latest window. And that log with a night: the night's own. */
  watermark: WatermarkWindow;
  window: WatermarkWindow;
  /** A job's series and a read with no schema: the columns that it first had. */
  columns: string[];
  /** A baseline. */
  owner: { job: string; stage: string; sequence?: string };
  /** A key domain. `born` is the night that made it, and `seen` its identity after the latest load. */
  domain: { holders: IdColumn[]; born?: string; seen?: string };
  /** A series and a table: its last load before an older state was restored, until that night has been loaded again. */
  unknown: UnknownLoad | null;
  /** A column of a table: the domains whose ids it holds. */
  domains: string[];
  /** A work. */
  sql: SqlProgress;
  /** A work and a table: the rows that each run's `sql` has deleted ahead of its stages. */
  deleted: { tick: number; rows: number }[];
  /** A job's series: the work that last ran its SQL. */
  latestSql: string;
  /** A night, a step and a call in it: the id that the call was given. */
  nextKey: string;
  /** No name: set in a project that version 0.2.0 has run. */
  upgraded: true;
  /** A mark in a database: the rows that it refused, and those of them that went to a table of exceptions. */
  refused: Record<'refusals' | 'exceptions', [row: number, column: string, reason: string][]>;
}

/** What a `read` takes its rows from: a path or a pattern on this machine, or a place on a server. */
export interface SourcePlace {
  place: string;
  /** The files that the path stands for. */
  files?: string[];
  /** Set where those are only some of a folder's. */
  isPart?: boolean;
  /** For a server: a digest of what it gave, or '' for nothing. Undefined where it was not asked again. */
  digest?(): string | undefined;
  /** For a query, whose tables only its text tells. */
  query?: string;
}

export interface LegacyRun {
  /** Whether a run of it succeeded. */
  isDone: boolean;
  /** Where its last run was cut short: the mark that it gave its commits, and whether it committed its files. */
  mark?: string;
  isCommitted?: boolean;
}

export interface Night {
  /** Names the night. */
  readonly id: string;
  /** Names the job. */
  readonly job: string;
  /** Names this job with this date and these parameters, however it was started. */
  readonly work: string;
  /** Names this job with these parameters, on any date. */
  readonly series: string;
  /** For a dated run: the business date, as 20260301; then, where a date has several runs, a dash and the time. */
  readonly slot?: string;
  /** Grows with each run of a job. */
  readonly tick: number;
  /** Whether the job is a step of a sequence. */
  readonly isStep: boolean;
  /** Whether an earlier night has been loaded since this one was, so that it must be loaded again. */
  readonly isReplay: boolean;
  /** The tick at which its night was last started over, as by `--fresh`. */
  readonly freshTick: number;
  /** Whether it may be loaded though later nights have been. */
  readonly mayGoBack: boolean;
  /** Whether a command or a job's `sql` has run before it in this run. */
  readonly followsCommand: boolean;
  /** For how long the project keeps what it knows of a night. */
  readonly historyDays: number;
  /** For a dated run: what to tell an operator who would load it after a later night. */
  readonly earlierAdvice?: string;
  /** Whether a wrong delivery would do lasting harm. It is known once the job is planned. */
  readonly isLoad: boolean;
  /** Set where an earlier run of this work had the same job files and inputs, and may have committed from this tick on. */
  readonly sameAs?: { tick: number; isUnfinished: boolean };
  /** What format 1 of the history tells of this work. It is known once the job is planned. */
  readonly legacy?: LegacyRun;

  allows(word: Allowance): boolean;
  /** The name that the ledger has for a file. */
  placeOf(path: string): string;
  /** The same for each night's file of one name. */
  lastingPlaceOf(path: string): string;
  /** Of an input, once it has been read. Empty where that is not known. */
  digestOf(path: string): string;
  /** For each of a source's files, or of its tables that this night has loaded: how restage wrote it, if it did. */
  writesOf(source: SourcePlace): (Written | undefined)[];
  /** The targets to which this night has appended rows. */
  appendedTo(): string[];
  recall<Kind extends keyof Notes>(kind: Kind, name: string): Notes[Kind] | undefined;
  /** Unsets `sameAs`, for a read that may give more rows than it gave the earlier run. */
  readsMore(): void;
  /** Is written just before the job commits. */
  note<Kind extends keyof Notes>(kind: Kind, name: string, update: (old?: Notes[Kind]) => Notes[Kind]): void;
  /** Keeps other runs off a baseline until this one ends. It throws if the baseline is another job's. */
  claimBaseline(name: string, stage: string): Promise<void>;
  /** The same for a watermark, by the name of its log. */
  claimWatermark(log: string): Promise<void>;
  /** Tells of nights to load again, since a table and the ledger disagree about them. It throws unless they are being replayed. */
  discover(slots: string[], cause: string, place: string, last: [name: string, UnknownLoad]): void;
  /** Clean-up for the moment when the whole night has succeeded. */
  onLoaded(work: () => void | Promise<void>): void;
}

export const WATERMARKS = 'watermarks/';

/** Throws if `--first-load` would take as empty something that an earlier night had. */
export function refuseFirstLoad(
  night: Pick<Night, 'allows'> | undefined,
  what: string,
  file: string,
  remedy: string,
): void {
  if (night && !night.allows('first'))
    throw refusal(`there is no ${what}, though an earlier night had one`, {
      at: { file },
      hint: `${remedy} To start from nothing all the same, run with --first-load --allow first.`,
    });
}
