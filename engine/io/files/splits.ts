import type { Split } from '../../contract/operator.ts';
import type { Io } from '../io.ts';

const MiB = 1024 * 1024;
const SPLITS_MAX = 1024;

/** It goes by the input's size alone, so that cached digests serve any number of nodes. */
export function splitBytesFor(io: Io, bytes: number): number {
  const usual = Math.min(16 * MiB, Math.max(MiB, bytes / 16));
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
