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
