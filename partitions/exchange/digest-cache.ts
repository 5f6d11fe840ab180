// A file of digests is its pages, then an index in JSON, then the index's size and checksum. The cache is a folder of
// such files. Nothing depends on it: a file that fails any check is removed, and its digests are made again.
import { fstatSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { limits } from '../../config/limits.ts';
import { disk, type OpenFile } from '../disk/disk.ts';
import { namesIn, openFile, readBytes, readInto, withFile } from '../disk/files.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { withScope } from '../kernels/heap.ts';
import { Region } from '../kernels/region.ts';
import { type DigestPage, pageChecksum } from './digests.ts';

export const DIGEST_VERSION = 1;
export const CACHE_FOLDER = 'restage-digests';
const SIZE_DIGITS = 10;
const TRAILER_BYTES = SIZE_DIGITS + 16;
const DAY_MS = 86_400_000;

export interface DigestIndex {
  pages: DigestPage[];
  /** Where in the text each page starts, and the last one ends. */
  bases: number[];
  passedOver: number;
}

export function writeDigestIndex(file: OpenFile, index: DigestIndex, position: number): void {
  const json = JSON.stringify(index);
  const size = String(Buffer.byteLength(json)).padStart(SIZE_DIGITS, '0');
  disk.write(file, Buffer.from(json + size + checksumOf(json)), position);
}

function verifiedIndex(file: OpenFile): DigestIndex | undefined {
  const jsonEnd = fstatSync(file.descriptor).size - TRAILER_BYTES;
  if (jsonEnd < 0) return undefined;
  const trailer = readBytes(file, TRAILER_BYTES, jsonEnd).toString();
  const size = parseInt(trailer.slice(0, SIZE_DIGITS));
  if (!(size >= 0 && size <= jsonEnd)) return undefined;
  const json = readBytes(file, size, jsonEnd - size).toString();
  if (checksumOf(json) !== trailer.slice(SIZE_DIGITS)) return undefined;
  const index = JSON.parse(json) as DigestIndex;
  const buffer = new Region();
  const isWhole = index.pages.every(({ start, end, checksum }) => {
    if (end > jsonEnd) return false;
    readInto(file, buffer.reserve(end - start), end - start, start);
    return pageChecksum(buffer.address, buffer.address + end - start) === checksum;
  });
  return isWhole ? { ...index, pages: index.pages.map((page) => ({ ...page, path: file.path })) } : undefined;
}

/** Checks a run's link to a cached file. */
export function readDigestIndex(path: string, cached: string): DigestIndex | undefined {
  const index = withScope(() => withFile(openFile(path), verifiedIndex));
  if (!index) rmSync(cached, { force: true });
  return index;
}

/** Removes what has long been idle, and then the least recently used beyond the limit. */
export function trimCache(folder: string, inUse: ReadonlySet<string>): void {
  const files = namesIn(folder).flatMap((name) => {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    return stats ? { path: join(folder, name), size: stats.size, usedMs: stats.mtimeMs } : [];
  });
  let bytes = 0;
  for (const { path, size, usedMs } of files.sort((a, b) => b.usedMs - a.usedMs)) {
    bytes += size;
    const isIdle = Date.now() - usedMs > limits.digestCacheIdleDaysMax * DAY_MS;
    if (!inUse.has(path) && (isIdle || bytes > limits.digestCacheBytesMax)) rmSync(path, { force: true });
  }
}
