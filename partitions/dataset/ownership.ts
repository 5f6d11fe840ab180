// A data file's name says which descriptor it was written for. Only that descriptor, at that path, may delete it.
import { basename } from 'node:path';
import { checksumOf } from '../kernels/checksum.ts';
import { filesOf, type Segment } from './descriptor.ts';

const DATA_FILE = /\.([\da-f]{16})\.[\da-f]{12}\.\d+\.\d+(-\d+)?\.arrow$/;

/** How the names start of the files that one commit writes for a descriptor, given by its real path. */
export function dataFilePrefix(target: string, commitId: string): string {
  const name = basename(target).replace(/[^\w.-]/g, '_');
  return `${name.slice(0, 100)}.${checksumOf(target)}.${commitId.slice(0, 12)}.`;
}

/** `nth` counts a writer's files of one partition. */
export function dataFileName(prefix: string, partition: number, writer: number, nth: number): string {
  return `${prefix}${partition}.${writer}${nth === 0 ? '' : `-${nth}`}.arrow`;
}

export function isDataFileName(path: string): boolean {
  return DATA_FILE.test(path);
}

export function ownFiles(target: string, segments: readonly Segment[]): string[] {
  const owner = checksumOf(target);
  return filesOf(segments)
    .map(({ path }) => path)
    .filter((path) => DATA_FILE.exec(path)?.[1] === owner);
}
