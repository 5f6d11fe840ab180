import type { Io } from '../io.ts';
import type { Bucket } from './bucket.ts';

const OBJECT_PATH = /^s3:\/\/([^/]*)\/?([^]*)$/i;

export const isObjectPath = (path: string): boolean => OBJECT_PATH.test(path);

export const keyOf = (path: string): string => OBJECT_PATH.exec(path)![2];

/** The caller closes it. The SDK takes a while to load, so only jobs that use it do. */
export async function bucketOf(io: Io, path: string, connection?: string): Promise<Bucket> {
  const { Bucket } = await import('./bucket.ts');
  const server = connection === undefined ? undefined : io.connection(connection);
  return new Bucket(OBJECT_PATH.exec(path)![1], server, io.job.signal);
}
