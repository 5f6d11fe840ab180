import type { Split } from '../../contract/operator.ts';
import type { Io } from '../io.ts';

const MiB = 1024 * 1024;
const SPLITS_MAX = 1024;
const [SPLITS_PER_NODE, NODES_MIN] = [4, 4];

/** Cached digests are those of splits, so up to four nodes cut a file alike, and can use each other's. */
export function splitBytesFor(io: Io, bytes: number): number {
  const wanted = SPLITS_PER_NODE * Math.max(NODES_MIN, io.nodes.length);
  const usual = Math.min(16 * MiB, Math.max(MiB, bytes / wanted));
  return io.job.tuning.splitBytes ?? Math.ceil(Math.max(usual, bytes / SPLITS_MAX));
}

/** The blocks that a sample chooses among. */
export function sampleBlockBytesFor(bytes: number): number {
  return Math.ceil(Math.max(16 * 1024, bytes / SPLITS_MAX));
}

export interface FileRange<File> {
  file: File;
  start: number;
  end: number;
}

/** A split from each offset to the next. */
export function splitsBetween<File>(file: File, offsets: number[]): Split<FileRange<File>>[] {
  return offsets
    .slice(1)
    .map((end, at) => ({ data: { file, start: offsets[at], end }, bytes: end - offsets[at] }));
}
