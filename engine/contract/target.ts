import type { Commit } from '../../partitions/disk/commit.ts';
import type { PlannedFile } from './job.ts';

/** An output that appears with the job's others, or not at all. */
export interface Target {
  /** Absolute for a file on this machine. */
  path: string;
  /** Set where several stages of a job may write to it. */
  isShared?: boolean;
  planned: PlannedFile;
  /** What becomes of the rows that are there: they go, those of some keys change, or they stay. */
  effect: 'replace' | 'merge' | 'append';
  /** Set for an append by the user's SQL that changes the rows that are there, so that the order of the nights matters. */
  isOrdered?: boolean;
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
