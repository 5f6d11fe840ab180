// Finds data files that no descriptor owns. Whenever it cannot tell, the file counts as live.
import { lstatSync, readSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Message } from 'apache-arrow/ipc/metadata/message';
import type { Schema } from 'apache-arrow/schema';
import { OWNER_KEY } from '../../../partitions/dataset/arrow-layout.ts';
import { filesOf, isDescriptor, readDescriptor } from '../../../partitions/dataset/descriptor.ts';
import { isDataFileName } from '../../../partitions/dataset/ownership.ts';
import { settle } from '../../../partitions/disk/commit.ts';
import { namesIn, openFile, withFile } from '../../../partitions/disk/files.ts';
import { sideFolderOf } from '../../../partitions/disk/journal.ts';
import { findHolder } from '../../../partitions/disk/lock.ts';

/** A file with no header yet is being created, unless it is older than this. */
const NEWBORN_MS = 3_600_000;
/** Before a message's metadata: the magic, its padding, a continuation mark and the metadata's size. */
const HEADER_AT = 16;
const HEADER_BYTES_MAX = 16 * 1024 * 1024;

export interface Garbage {
  path: string;
  bytes: number;
  /** The descriptor that it was written for. */
  owner?: string;
}

function ownerOf(path: string): string | undefined {
  try {
    return withFile(openFile(path), ({ descriptor }) => {
      const start = Buffer.alloc(HEADER_AT);
      readSync(descriptor, start, 0, HEADER_AT, 0);
      const header = Buffer.alloc(Math.min(start.readUInt32LE(HEADER_AT - 4), HEADER_BYTES_MAX));
      readSync(descriptor, header, 0, header.length, HEADER_AT);
      return (Message.decode(header).header() as Schema).metadata.get(OWNER_KEY);
    });
  } catch {
    return undefined;
  }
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

export async function findGarbage(disks: string[], folders: string[] = []): Promise<Garbage[]> {
  const files = disks.flatMap((disk) =>
    namesIn(disk)
      .filter(isDataFileName)
      .flatMap((name) => {
        const stats = lstatSync(join(disk, name), { throwIfNoEntry: false });
        const owner = stats?.isFile() ? ownerOf(join(disk, name)) : undefined;
        return stats?.isFile() && (owner || Date.now() - stats.mtimeMs > NEWBORN_MS)
          ? { path: join(disk, name), bytes: stats.size, owner }
          : [];
      }),
  );
  // The files are listed before the locks are tried, and the descriptors are read after. So whatever a run writes
  // meanwhile is either not listed, or under its lock, or in its descriptor.
  const owners = [...new Set(files.flatMap(({ owner }) => owner ?? []))];
  const doubtful = new Set<string | undefined>();
  for (const owner of owners) {
    if (await findHolder(sideFolderOf(owner))) doubtful.add(owner);
    else await settle(owner);
  }
  const live = new Set<string>();
  for (const path of await descriptorsNear(owners, folders)) {
    try {
      for (const file of filesOf(readDescriptor(path).segments)) live.add(basename(file.path));
    } catch {
      doubtful.add(path);
    }
  }
  // A folder that is gone may be a disk that is not mounted.
  const isOutOfReach = (owner?: string): boolean =>
    owner !== undefined && folders.length === 0 && !lstatSync(dirname(owner), { throwIfNoEntry: false });
  return files.filter(
    ({ path, owner }) =>
      !live.has(basename(path)) &&
      !doubtful.has(owner) &&
      !isOutOfReach(owner) &&
      lstatSync(path, { throwIfNoEntry: false }),
  );
}
