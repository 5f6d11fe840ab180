// The places that a written file can go to: a folder, a device, a bucket.
import { createReadStream, createWriteStream, existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, posix, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { jobError, runError } from '../../../config/diagnostics.ts';
import type { Claim, Commit } from '../../../partitions/disk/commit.ts';
import type { Extension } from '../../../partitions/disk/extension.ts';
import { isStandardStream } from '../../../partitions/disk/files.ts';
import { type Target, TURNS } from '../../contract/target.ts';
import type { Io } from '../io.ts';
import type { Bucket, Upload } from '../s3/bucket.ts';
import { bucketOf, isObjectPath, keyOf } from '../s3/object-path.ts';
import { existingFile } from './existing.ts';
import { matching } from './find.ts';
import { scratchFile } from './inputs.ts';
import type { FileWriteOptions } from './options.ts';
import { displaced, partitionFile } from './partition-files.ts';

const STDOUT = '/dev/stdout';

interface Destination extends Pick<Target, 'path' | 'isShared' | 'remote' | 'close' | 'growingFiles'> {
  /** Gives the file to fill. */
  open(commit: Commit): Promise<string>;
  /** Gives the size of the file that is there, and whether any rows are to go. */
  begin(): Promise<{ size: number; isReplacing: boolean }>;
  /** Has the staged bytes go into that file, where that is possible. */
  extend?(extension: Extension): void;
  deliver?(staged: string, size: number): Promise<void>;
}

function inFolder(path: string, options: FileWriteOptions, own?: string): Destination {
  let claim: Claim;
  return {
    path,
    open: async (commit) => (claim = await commit.claim(path)).staged,
    async begin() {
      const existing = existingFile(path, options.mode);
      if (own) {
        const table = path.slice(0, -own.length);
        const names = (await matching('*=*/**/*', table)).map((file) => relative(table, file));
        // Where names ignore letter case, or through a link, another name may be our own file's.
        claim.obsolete = displaced(dirname(path), names, own, options)
          .map((name) => join(table, name))
          .filter((file) => !existing || realpathSync.native(file) !== realpathSync.native(path));
      }
      const size = existing?.size ?? 0;
      return { size, isReplacing: size > 0 || claim.obsolete.length > 0 };
    },
    extend: (extension) => void (claim.extension = extension),
    growingFiles: () => [claim.staged],
  };
}

/** Renaming a file over /dev/null or a pipe would destroy it. */
function toDevice(io: Io, path: string): Destination {
  return {
    path,
    isShared: true,
    open: () => scratchFile(io),
    begin: async () => ({ size: 0, isReplacing: false }),
    deliver: (staged) =>
      path === STDOUT
        ? pipeline(createReadStream(staged), io.job.stdout ?? process.stdout, { end: false })
        : pipeline(createReadStream(staged), createWriteStream(path, { flags: 'a' })),
  };
}

function inBucket(io: Io, path: string, options: FileWriteOptions, own?: string): Destination {
  const key = keyOf(path);
  if (options.mode === 'append')
    throw jobError('an object cannot be appended to', {
      at: io.position(['mode']),
      hint: 'Give each run a name or a partition of its own.',
    });
  if (/(^|\/)$/.test(key)) throw jobError('this path names no object', { at: io.position(['path']) });
  if (options.connection !== undefined) io.connection(options.connection);
  let bucket: Bucket;
  let upload: Upload | undefined;
  let obsolete: string[] = [];
  return {
    path,
    open: () => scratchFile(io),
    async begin() {
      bucket = await bucketOf(io, path, options.connection);
      if (own) {
        const table = key.slice(0, -own.length);
        const names = (await bucket.list(table)).map((object) => object.key.slice(table.length));
        obsolete = displaced(posix.dirname(path), names, own, options).map((name) => table + name);
        return { size: 0, isReplacing: obsolete.length > 0 || names.includes(own) };
      }
      if (options.mode === 'create' && (await bucket.find(key)))
        throw runError('the object already exists', {
          at: { file: path },
          hint: 'To write over it, set mode: replace',
        });
      return { size: 0, isReplacing: false };
    },
    deliver: async (staged, size) =>
      void (upload = await bucket.upload(staged, size, key, options.mode === 'create')),
    remote: {
      turn: TURNS.object,
      async publish() {
        await upload!.complete();
        upload = undefined;
        await bucket.remove(obsolete);
      },
    },
    async close() {
      await upload?.abort();
      bucket?.close();
    },
  };
}

export function destinationOf(io: Io, options: FileWriteOptions, extension: string): Destination {
  const own = options.tablePartition && partitionFile(io, options, extension);
  const given = own ? `${options.path.replace(/\/$/, '')}/${own}` : options.path;
  if (isObjectPath(given)) return inBucket(io, given, options, own);
  const path = io.path(given);
  const stats = existsSync(path) ? statSync(path) : undefined;
  const isDevice = isStandardStream(path) || (stats && !stats.isFile() && !stats.isDirectory());
  return isDevice ? toDevice(io, path) : inFolder(path, options, own);
}
