import { accessSync, constants, statSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { runError } from '../../../config/diagnostics.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { identityOf, openFile, withFile, writeWhole } from '../../../partitions/disk/files.ts';
import { hasTrace, type Trace, traceOf } from '../../../partitions/disk/trace.ts';
import type { Target } from '../../contract/target.ts';
import type { Io } from '../io.ts';
import type { FileContent } from '../kind.ts';
import { appendingOnce, type Evidence } from '../state/append-once.ts';
import { refuseEmptying } from '../state/empty-guard.ts';
import { destinationOf } from './destinations.ts';
import type { FileWriteOptions } from './options.ts';

/** Up to this size, a file that is appended to is copied, so that other programs see its new rows all at once. */
const COPIED_BYTES_MAX = 4 * 1024 * 1024;

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Writes the content to a staged file, which takes its place when the job commits. */
export function stageFile(io: Io, content: FileContent, options: FileWriteOptions): void {
  const { rows, isGzipped: isCompressed } = content;
  const { open, begin, extend, deliver, ...destination } = destinationOf(
    io,
    options,
    content.extension + (isCompressed ? '.gz' : ''),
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
    planned: content.planned,
    effect: isAppending ? 'append' : 'replace',
    open: async (commit) => void (staged.path = await open(commit)),
    async begin() {
      const { size, isReplacing } = await begin();
      const { kept, bytes } = await content.opening(isAppending && size > 0 ? { path, size } : undefined);
      old = { size, isReplacing, kept, identity: isAppending ? identityOf(path) : undefined };
      if (kept > COPIED_BYTES_MAX && isWritable(path)) extend!({ kept, size });
      else if (kept > 0) disk.copy(path, staged.path);
      else writeWhole(staged.path, '');
      staged.size = kept;
      add(isCompressed ? gzipSync(bytes) : bytes);
    },
    async prepare() {
      if (options.tablePartition && !isAppending && old.isReplacing && io.rowsOf(rows) === 0)
        refuseEmptying(io, path, options.allowEmpty);
      if (isAppending && identityOf(path) !== old.identity)
        throw runError('another program changed the file while rows were being appended', {
          at: { file: path },
        });
      if (isAppending) trace = traceOf(staged.path, old.kept, staged.size);
      for await (const bytes of content.closing?.() ?? []) add(bytes);
      if (statSync(staged.path).size !== staged.size)
        withFile(openFile(staged.path, 'r+'), (file) => disk.truncate(file, staged.size));
      await deliver?.(staged.path, staged.size);
    },
  };
  const evidence: Evidence<Trace> = { trace: () => trace, isThere: (own) => hasTrace(path, old.size, own) };
  io.write(rows, appendingOnce(io, rows, target, evidence), content.sink(staged));
}
