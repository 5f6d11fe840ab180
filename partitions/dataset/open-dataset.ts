import { errorCode, runError } from '../../config/diagnostics.ts';
import type { Batch } from '../batch/batch.ts';
import { settle } from '../disk/commit.ts';
import { identityOf } from '../disk/files.ts';
import { inScope, releaseScope, type Scope } from '../kernels/heap.ts';
import { BATCH_ROWS } from '../kernels/layout.ts';
import { ArrowFile } from './arrow-file.ts';
import { layoutOf } from './arrow-layout.ts';
import { ArrowReader } from './arrow-reader.ts';
import { type Descriptor, filesOf, readDescriptor, validSegments } from './descriptor.ts';
import { type KeptFile, KeptFiles, openKept } from './kept-files.ts';

/** One version of a dataset. Its data files stay readable when a writer replaces it. */
export interface OpenDataset {
  descriptor: Descriptor;
  identity: string;
  files: Map<string, KeptFile>;
  close(): Promise<void>;
}

/** `disks` are other folders in which to look for its data files. */
export async function openDatasetFiles(path: string, disks: string[] = []): Promise<OpenDataset> {
  for (;;) {
    await settle(path);
    const identity = identityOf(path)!;
    const descriptor = readDescriptor(path, disks);
    const kept = new KeptFiles();
    // The largest come first, so that only the smallest are ever copied.
    const bySize = filesOf(validSegments(descriptor)).sort((a, b) => b.bytes - a.bytes);
    try {
      for (const file of bySize) await kept.keep(file.path);
      return { descriptor, identity, files: kept.files, close: () => kept.close() };
    } catch (error) {
      await kept.close();
      if (errorCode(error) !== 'ENOENT') throw error;
      if (identityOf(path) !== identity) continue;
      throw runError(`its data file ${(error as NodeJS.ErrnoException).path} is missing`, {
        at: { file: path },
        hint: "Mount the node's disk, or run the job that wrote the dataset again.",
      });
    }
  }
}

/** The rows of one partition, segment after segment. `skips` says whether to skip a file or a block of so many rows. */
export function* batchesOf(
  { descriptor, files }: Pick<OpenDataset, 'descriptor' | 'files'>,
  partition: number,
  columns: number[],
  skips?: (rows: number) => boolean,
): Generator<Batch> {
  for (const segment of validSegments(descriptor)) {
    const scope: Scope = new Set();
    try {
      const reader = inScope(
        scope,
        () => new ArrowReader({ schema: descriptor.schema, ...layoutOf(segment) }, columns, BATCH_ROWS),
      );
      for (const data of segment.files.filter((file) => file.partition === partition)) {
        if (skips?.(data.rows)) continue;
        const file = openKept(files.get(data.path)!);
        try {
          const source = new ArrowFile(file, data);
          for (let block = 0; block < data.blocks; block++) {
            const rows = reader.seek(source, block);
            if (!skips?.(rows)) yield* reader.batches({ ordinalBase: 0, originBase: 0 });
          }
        } finally {
          file.close();
        }
      }
    } finally {
      releaseScope(scope);
    }
  }
}
