// Finds data files that no known descriptor lists. A descriptor that was moved or copied elsewhere leaves the same
// traces as one that was removed, so a file is garbage only if no descriptor can ever have listed it.
import { existsSync, fstatSync, lstatSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { Message } from 'apache-arrow/ipc/metadata/message';
import type { Schema } from 'apache-arrow/schema';
import { OWNER_KEY } from '../../../partitions/dataset/arrow-layout.ts';
import { filesOf, isDescriptor, readDescriptor } from '../../../partitions/dataset/descriptor.ts';
import { dataFilePrefix, isDataFileName } from '../../../partitions/dataset/ownership.ts';
import { ARROW_MAGIC } from '../../../partitions/dataset/record-batch.ts';
import { realPathOf, settle } from '../../../partitions/disk/commit.ts';
import { disk, type OpenFile } from '../../../partitions/disk/disk.ts';
import { namesIn, openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import { commitsAt, sideFolderOf } from '../../../partitions/disk/journal.ts';
import { findHolder } from '../../../partitions/disk/lock.ts';
import { removeDeadRunFolders } from '../../../partitions/disk/run-folders.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { currentDisks } from './disks.ts';

/** A file with no end yet is being written, unless it has not changed for this long. */
const UNFINISHED_MS = 3_600_000;
/** Before a message's metadata: the magic, its padding, a continuation mark and the metadata's size. */
const HEADER_AT = 16;
const HEADER_BYTES_MAX = 16 * 1024 * 1024;

export interface StrayFile {
  path: string;
  bytes: number;
  /** The descriptor that it was written for. */
  owner?: string;
  /** Otherwise a descriptor somewhere else may still list it. */
  isGarbage: boolean;
}

interface FoundFile extends Omit<StrayFile, 'isGarbage'> {
  isFinished: boolean;
  isOld: boolean;
}

function ownerOf(file: OpenFile): string | undefined {
  const bytes = Math.min(readBytes(file, 4, HEADER_AT - 4).readUInt32LE(), HEADER_BYTES_MAX);
  return (Message.decode(readBytes(file, bytes, HEADER_AT)).header() as Schema).metadata.get(OWNER_KEY);
}

/** It throws for a file that is gone, or cannot be read. */
function inspect(path: string): FoundFile | undefined {
  if (!lstatSync(path).isFile()) return undefined;
  return withFile(openFile(path), (file) => {
    const { size, mtimeMs } = fstatSync(file.descriptor);
    const { length } = ARROW_MAGIC;
    const isFinished = size > HEADER_AT && readBytes(file, length, size - length).equals(ARROW_MAGIC);
    const owner = orUndefined(() => ownerOf(file));
    return { path, bytes: size, owner, isFinished, isOld: Date.now() - mtimeMs > UNFINISHED_MS };
  });
}

/** Descriptors may have been moved or copied, so they are looked for around where they were, and in the given folders. */
async function descriptorsNear(owners: string[], folders: string[]): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  const search = (cwd: string, pattern: string, deep?: number): Promise<string[]> =>
    glob(pattern, {
      cwd,
      deep,
      absolute: true,
      dot: true,
      followSymbolicLinks: false,
      ignore: ['**/node_modules', '**/.git', 'proc', 'sys'],
    });
  const homes = [...new Set(owners.map((owner) => dirname(owner)))];
  const found = await Promise.all([
    ...folders.map((folder) => search(resolve(folder), '**')),
    ...[process.cwd(), ...homes].flatMap((folder) => [search(folder, '*'), search(folder, '**/*.ds*', 6)]),
    ...homes.map((home) => search(dirname(home), '**/*.ds*', 3)),
  ]);
  return [...new Set(found.flat())].filter(
    (path) => lstatSync(path, { throwIfNoEntry: false })?.isFile() && isDescriptor(path),
  );
}

async function findStrayFiles(disks: string[], folders: string[]): Promise<StrayFile[]> {
  const files = disks.flatMap((folder) =>
    namesIn(folder)
      .filter(isDataFileName)
      .flatMap((name) => orUndefined(() => inspect(join(folder, name))) ?? []),
  );
  // The files are listed before the locks are tried, and the descriptors are read after. So whatever a run writes
  // meanwhile is either not listed, or under its lock, or in its descriptor.
  const owners = [...new Set(files.flatMap(({ owner }) => owner ?? []))];
  /** The descriptors that a run is writing, or that cannot be read. Their files are left alone. */
  const inDoubt = new Set<string | undefined>();
  /** How the names start of the files of runs that died with their descriptors still staged. */
  const uncommitted: string[] = [];
  for (const owner of owners) {
    if (await findHolder(sideFolderOf(owner))) inDoubt.add(owner);
    else {
      await settle(owner);
      uncommitted.push(...commitsAt(owner, 'staged').map((id) => dataFilePrefix(owner, id)));
    }
  }
  const live = new Set<string>();
  for (const path of await descriptorsNear(owners, folders)) {
    try {
      for (const file of filesOf(readDescriptor(path).segments)) live.add(basename(file.path));
    } catch {
      inDoubt.add(path);
    }
  }
  return files.flatMap(({ path, bytes, owner, isFinished, isOld }) => {
    if (live.has(basename(path)) || inDoubt.has(owner) || !existsSync(path)) return [];
    if (uncommitted.some((prefix) => basename(path).startsWith(prefix)))
      return { path, bytes, owner, isGarbage: true };
    if (!owner && !isFinished && !isOld) return [];
    // Where the owner's folder is out of reach, so is the lock of a run that may still be writing.
    return { path, bytes, owner, isGarbage: !isFinished && isOld && (!owner || existsSync(dirname(owner))) };
  });
}

export interface GarbageOptions {
  /** More folders in which to look for descriptors. */
  folders: string[];
  deletesGarbage: boolean;
  /** Deletes the files that were written for a descriptor at one of these paths, or in a folder there. */
  forget: string[];
  onDeleted(file: StrayFile): void;
}

/** Resolves to the stray files that it has not deleted. */
export async function collectGarbage(options: GarbageOptions): Promise<StrayFile[]> {
  const { folders, deletesGarbage, forget, onDeleted } = options;
  const disks = currentDisks();
  const strays = await findStrayFiles(disks, folders);
  const starts = forget.map((path) => join(realPathOf(resolve(path)), sep));
  const mustGo = ({ owner, isGarbage }: StrayFile): boolean =>
    (deletesGarbage && isGarbage) ||
    (owner !== undefined && starts.some((start) => (owner + sep).startsWith(start)));
  for (const file of strays.filter(mustGo)) {
    disk.remove(file.path);
    onDeleted(file);
  }
  if (deletesGarbage) for (const folder of disks) await removeDeadRunFolders(folder);
  return strays.filter((file) => !mustGo(file));
}
