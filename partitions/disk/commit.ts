import { existsSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { asRestageError, runError } from '../../config/diagnostics.ts';
import { disk, PUBLIC } from './disk.ts';
import type { Extension } from './extension.ts';
import { closeFile, copyAccess, makeFolders, removeIfEmpty, writeWhole } from './files.ts';
import { commitsAt, finishCommit, recover, rollBack, sideFile, sideFolderOf, writePaths } from './journal.ts';
import { findHolder, heldError, Lock } from './lock.ts';
import { uniqueId } from './unique-id.ts';

/** Long enough to outlast another program's recovery, and short enough for a prompt refusal. */
const PATIENCE_MS = 1000;
const LIVE_COMMIT_WAIT_MS = 30_000;

/** The one name of a file that may not exist yet: links are followed, so that a rename does not replace them. */
export function realPathOf(path: string, hops = 0): string {
  if (existsSync(path)) return realpathSync(path);
  const inRealFolder = join(realPathOf(dirname(path)), basename(path));
  try {
    return hops > 40
      ? inRealFolder
      : realPathOf(resolve(dirname(inRealFolder), readlinkSync(inRealFolder)), hops + 1);
  } catch {
    return inRealFolder;
  }
}

/** Call before reading a file that restage may have written: it waits for a live commit, and finishes a dead one. */
export async function settle(path: string): Promise<void> {
  const target = realPathOf(path);
  const start = performance.now();
  while (commitsAt(target, 'intent').length > 0) {
    const lock = new Lock(sideFolderOf(target));
    const holder = (await findHolder(lock.folder)) ?? (await lock.take(0));
    if (!holder) {
      try {
        return recover(target);
      } finally {
        await lock.release();
      }
    }
    if (performance.now() - start > LIVE_COMMIT_WAIT_MS) throw heldError(target, holder);
    await sleep(10);
  }
}

/** One file of a commit. */
export interface Claim {
  target: string;
  /** An empty file, to be filled with the new contents. */
  staged: string;
  /** Records the path prefixes of new data files, which are removed unless the commit happens. */
  willCreate(prefixes: string[]): void;
  /** Files to remove once it has happened. */
  obsolete: string[];
  /** Set where the staged bytes are appended to the existing file, in place. */
  extension?: Extension;
}

/** `added` are bits of the mode that the file needs meanwhile. */
function inheritAccess({ target, staged }: Claim, added = 0): void {
  const old = statSync(target, { throwIfNoEntry: false });
  if (old?.isFile()) copyAccess(staged, old, old.mode | added);
}

/** Replaces some files together or not at all: stage, sync, journal, rename. */
export class Commit {
  readonly id = uniqueId();
  readonly #mode: number;
  readonly #claims = new Set<Claim>();
  readonly #locks: Lock[] = [];
  readonly #madeFolders: string[] = [];
  #isDecided = false;

  /** `mode` is that of the files and folders that are new. One that is replaced keeps its own. */
  constructor(mode = PUBLIC) {
    this.#mode = mode;
  }

  /** Locks a target, and clears up after any dead run there. */
  async claim(path: string, mode = this.#mode): Promise<Claim> {
    const target = realPathOf(path);
    this.#madeFolders.unshift(...makeFolders(dirname(target), mode));
    const lock = new Lock(sideFolderOf(target));
    this.#locks.push(lock);
    const holder = await lock.take(PATIENCE_MS);
    if (holder) throw heldError(target, holder);
    recover(target);
    const claim: Claim = {
      target,
      staged: sideFile(target, 'staged', this.id),
      willCreate: (prefixes) => writePaths(sideFile(target, 'fresh', this.id), { prefixes }),
      obsolete: [],
    };
    this.#claims.add(claim);
    closeFile(disk.create(claim.staged, mode));
    inheritAccess(claim, 0o600);
    return claim;
  }

  /** Leaves a target as it is. */
  withdraw(path: string): void {
    const target = realPathOf(path);
    rollBack(target, this.id);
    for (const claim of this.#claims) if (claim.target === target) this.#claims.delete(claim);
  }

  publish(): void {
    const claims = [...this.#claims];
    const targets = claims.map(({ target }) => target);
    if (targets.length === 0) return;
    const journal = sideFile(targets[0], 'journal', this.id);
    for (const claim of claims) {
      const { target, staged, obsolete, extension } = claim;
      disk.sync(staged);
      inheritAccess(claim);
      const intent = sideFile(target, 'intent', this.id);
      const known = target === targets[0] ? targets : [targets[0], target];
      writePaths(intent, { journal: [journal], targets: known, obsolete }, extension);
      disk.sync(intent);
      disk.sync(sideFolderOf(target));
    }
    for (const folder of new Set(targets.map(dirname))) disk.sync(folder);

    this.#isDecided = true;
    try {
      writeWhole(journal, '');
      disk.sync(dirname(journal));
      finishCommit(this.id, journal, targets);
    } catch (error) {
      const [{ message, at }] = asRestageError(error).diagnostics;
      this.#isDecided = existsSync(journal) || !existsSync(claims[0].staged);
      if (!this.#isDecided) throw error;
      throw runError(message, {
        at,
        hint: 'The outputs are safe. The next run, or reader, finishes publishing them.',
      });
    }
  }

  get isDecided(): boolean {
    return this.#isDecided;
  }

  /** Undoes what was not published, and gives up the locks. */
  async close(): Promise<void> {
    try {
      if (!this.#isDecided) for (const { target } of this.#claims) rollBack(target, this.id);
    } finally {
      for (const lock of this.#locks) await lock.release();
      if (!this.#isDecided) this.#madeFolders.forEach(removeIfEmpty);
    }
  }
}
