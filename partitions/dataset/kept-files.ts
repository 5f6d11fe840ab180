// Keeps files readable though a writer removes them. The first are held open. Where the limit on open files does not
// allow that, each gets a second name in a private folder on its disk; or, failing that, a temporary copy.
import { constants, copyFileSync, linkSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { OpenFile } from '../disk/disk.ts';
import { closeFile, openFile } from '../disk/files.ts';
import { procText } from '../disk/proc-text.ts';
import { RunFolders } from '../disk/run-folders.ts';
import { uniqueId } from '../disk/unique-id.ts';

/** Where the system does not say. */
const USUAL_OPEN_FILES_MAX = 1024;
/** Shares of that limit: up to which files are held open at all, and up to which that is better than a copy. */
const [HELD_SHARE, HELD_SHARE_MAX] = [0.25, 0.75];

/** Plain JSON, for any thread of this process. With only a path, it is opened as it is now. */
export interface KeptFile {
  path: string;
  descriptor?: number;
  standIn?: string;
}

export function openKept({ path, descriptor, standIn = path }: KeptFile): OpenFile & { close(): void } {
  if (descriptor !== undefined) return { path, descriptor, close: () => undefined };
  const file = openFile(standIn);
  return { ...file, path, close: () => closeFile(file) };
}

/** One set for all the datasets that are open at a time. */
let shared = { folders: new RunFolders(), users: 0 };

export class KeptFiles {
  readonly files = new Map<string, KeptFile>();
  readonly #openFilesMax = Number(
    /^Max open files +(\d+)/m.exec(procText('self/limits') ?? '')?.[1] ?? USUAL_OPEN_FILES_MAX,
  );
  #hasFolders = false;

  /** The system gives the lowest free descriptor, so its number says how many the whole process has open. */
  async keep(path: string): Promise<void> {
    if (this.files.has(path)) return;
    const file = openFile(path);
    this.files.set(path, file);
    const share = file.descriptor / this.#openFilesMax;
    if (share < HELD_SHARE) return;
    let standIn = await this.#standIn(dirname(path), (name) => linkSync(path, name)).catch(() => undefined);
    if (!standIn && share < HELD_SHARE_MAX) return;
    standIn ??= await this.#standIn(tmpdir(), (name) => copyFileSync(path, name, constants.COPYFILE_FICLONE));
    closeFile(file);
    this.files.set(path, { path, standIn });
  }

  /** Never fails: a later run clears away what is left. */
  async close(): Promise<void> {
    const [kept, own] = [[...this.files.values()], shared];
    const isLast = this.#hasFolders && --own.users === 0;
    if (isLast) shared = { folders: new RunFolders(), users: 0 };
    this.#hasFolders = false;
    this.files.clear();
    await Promise.allSettled(
      kept.map(async (file) => (file.standIn ? rmSync(file.standIn) : closeFile(file as OpenFile))),
    );
    if (isLast) await own.folders.remove().catch(() => undefined);
  }

  async #standIn(parent: string, make: (name: string) => void): Promise<string> {
    if (!this.#hasFolders) shared.users++;
    this.#hasFolders = true;
    const name = join(await shared.folders.under(parent), uniqueId());
    make(name);
    return name;
  }
}
