import { accessSync, constants, statSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { jobError, runError } from '../../../config/diagnostics.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { identityOf, openFile, withFile, writeWhole } from '../../../partitions/disk/files.ts';
import { hasTrace, type Trace, traceOf } from '../../../partitions/disk/trace.ts';
import type { Link } from '../../contract/link.ts';
import type { PlannedFile, Planner, Target } from '../../contract/planner.ts';
import { destinationOf } from './destinations.ts';
import { refuseEmptying } from './empty-guard.ts';
import { addTarget } from './once.ts';
import type { FileWriteOptions } from './options.ts';

/** Up to this size, a file that is appended to is copied, so that other programs see its new rows all at once. */
const COPIED_BYTES_MAX = 4 * 1024 * 1024;

/** What a format puts around the bytes that its tasks write. */
export interface Frame {
  extension: string;
  planned: PlannedFile;
  /** Given the file to append to, says how many of its bytes stay; and what comes next. */
  opening(old?: { path: string; size: number }): Promise<{ kept: number; bytes: Uint8Array }>;
  closing?(): Uint8Array;
}

/** Sinks write at its end, and then move that on. */
export interface StagedFile {
  path: string;
  size: number;
}

/** For text and JSON Lines. */
export function isGzipped(
  planner: Planner,
  { path, compression, tablePartition }: FileWriteOptions,
): boolean {
  const isNamedSo = !tablePartition && /\.gz$/i.test(path);
  if (compression === undefined || compression === (isNamedSo ? 'gzip' : 'none')) return isNamedSo;
  if (compression === 'gzip' && tablePartition) return true;
  throw jobError('text is compressed by gzip alone, and just where its name ends in .gz', {
    at: planner.position(['compression']),
  });
}

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

export function stagedFile(
  planner: Planner,
  rows: Link,
  options: FileWriteOptions,
  frame: Frame,
  isCompressed = false,
): StagedFile {
  const { open, begin, extend, deliver, ...destination } = destinationOf(
    planner,
    options,
    frame.extension + (isCompressed ? '.gz' : ''),
  );
  const staged = { path: '', size: 0 };
  const add = (bytes: Uint8Array): void => {
    withFile(openFile(staged.path, 'r+'), (file) => disk.write(file, bytes, staged.size));
    staged.size += bytes.length;
  };
  const { path, isShared } = destination;
  const isAppending = options.mode === 'append' && !isShared;
  let old = { size: 0, isReplacing: false, kept: 0, identity: undefined as string | undefined };
  let trace: Trace;
  const target: Target = {
    ...destination,
    planned: frame.planned,
    effect: isAppending ? 'append' : 'replace',
    open: async (commit) => void (staged.path = await open(commit)),
    async begin() {
      const { size, isReplacing } = await begin();
      const { kept, bytes } = await frame.opening(isAppending && size > 0 ? { path, size } : undefined);
      old = { size, isReplacing, kept, identity: isAppending ? identityOf(path) : undefined };
      if (kept > COPIED_BYTES_MAX && isWritable(path)) extend!({ kept, size });
      else if (kept > 0) disk.copy(path, staged.path);
      else writeWhole(staged.path, '');
      staged.size = kept;
      add(isCompressed ? gzipSync(bytes) : bytes);
    },
    async prepare() {
      if (options.tablePartition && !isAppending && old.isReplacing && planner.rowsOf(rows) === 0)
        refuseEmptying(planner, path, options.allowEmpty);
      if (isAppending && identityOf(path) !== old.identity)
        throw runError('another program changed the file while rows were being appended', {
          at: { file: path },
        });
      if (isAppending) trace = traceOf(staged.path, old.kept, staged.size);
      if (frame.closing) add(frame.closing());
      if (statSync(staged.path).size !== staged.size)
        withFile(openFile(staged.path, 'r+'), (file) => disk.truncate(file, staged.size));
      await deliver?.(staged.path, staged.size);
    },
  };
  addTarget(planner, rows, target, {
    trace: () => trace,
    isThere: (own) => hasTrace(path, old.size, own),
  });
  return staged;
}
