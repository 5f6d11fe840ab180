// Finds a read's objects in a bucket, and copies them to a scratch disk.
import { extname, join } from 'node:path';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import { GLOB, inPartitions, notATable } from '../files/find.ts';
import type { FileReadOptions } from '../files/options.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';
import { ifReachable } from '../reach.ts';
import type { Bucket, StoredObject } from './bucket.ts';
import { bucketOf, keyOf } from './object-path.ts';

async function findObjects(
  io: Io,
  bucket: Bucket,
  { path, tablePartition }: FileReadOptions,
): Promise<(StoredObject & Pick<Found, 'partition'>)[]> {
  const key = keyOf(path);
  const only = /(^|\/)$/.test(key) || tablePartition || GLOB.test(key) ? undefined : await bucket.find(key);
  if (only) return [only];
  if (!GLOB.test(key)) {
    const folder = key.replace(/[^/]$/, '$&/');
    const objects = await bucket.list(folder);
    return inPartitions(io, objects, (object) => object.key.slice(folder.length), tablePartition);
  }
  if (tablePartition) throw notATable(io);
  const matches = (await import('picomatch')).default(key);
  return (await bucket.list(key.split(/[*?[{\\]/)[0])).filter((object) => matches(object.key));
}

/** Undefined where the job is only being checked, and the store cannot be asked. */
export function fetchObjects(io: Io, options: FileReadOptions): Promise<Found[] | undefined> {
  return ifReachable(io, async () => {
    const bucket = await bucketOf(io, options.path, options.connection);
    try {
      io.job.announce(`${io.name}: fetch ${options.path}`);
      const folder = await io.scratchFolder();
      const copies = (await findObjects(io, bucket, options))
        .sort((a, b) => (a.key < b.key ? -1 : 1))
        .map((object) => ({ object, path: join(folder, uniqueId() + extname(object.key).slice(0, 8)) }));
      const { isDryRun } = io.job;
      const fetched = isDryRun ? copies.slice(0, 1) : copies;
      const isWhole = await bucket.download(fetched, isDryRun);
      const isExcerpt = !isWhole || fetched.length < copies.length;
      return fetched.map(({ object: { key, tag, partition }, path }) => {
        const name = bucket.urlOf(key);
        return { path, name, partition, knownAs: `${name} ${tag}`, isPassing: true, isExcerpt };
      });
    } finally {
      bucket.close();
    }
  });
}
