// What the formats that write lines have in common.
import { gzipSync } from 'node:zlib';
import { jobError } from '../../../config/diagnostics.ts';
import { openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import { sharedInScope, u8 } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import type { Io } from '../io.ts';
import type { TakeBytes } from './lines.ts';
import type { FileWriteOptions } from './options.ts';

export function isGzipped(io: Io, { path, compression, tablePartition }: FileWriteOptions): boolean {
  const isNamedSo = !tablePartition && /\.gz$/i.test(path);
  if (compression === undefined || compression === (isNamedSo ? 'gzip' : 'none')) return isNamedSo;
  if (compression === 'gzip' && tablePartition) return true;
  throw jobError('text is compressed by gzip alone, and just where its name ends in .gz', {
    at: io.position(['compression']),
  });
}

/** What a file's last line lacks before another can follow it. */
export function missingLineEnd(path: string, size: number, lineEnd: string): Buffer {
  const last = withFile(openFile(path), (file) => readBytes(file, 1, size - 1));
  return Buffer.from(lineEnd.endsWith(last.toString('latin1')) ? '' : lineEnd);
}

export function compressing(take: TakeBytes): TakeBytes {
  const region = sharedInScope('gzip member', () => new Region());
  return (start, end) => {
    const member = gzipSync(u8.subarray(start, end));
    u8.set(member, region.reserve(member.length));
    take(region.address, region.address + member.length);
  };
}
