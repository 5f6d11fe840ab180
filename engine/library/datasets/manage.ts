// Empties, deletes and verifies datasets.
import { existsSync, lstatSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import {
  asRestageError,
  type RestageError,
  runError,
  showPath,
  together,
} from '../../../config/diagnostics.ts';
import { allColumns } from '../../../config/schema.ts';
import { ArrowFile } from '../../../partitions/dataset/arrow-file.ts';
import {
  DamagedDescriptor,
  type Descriptor,
  descriptorText,
  filesOf,
  readDescriptor,
  type Segment,
  validSegments,
} from '../../../partitions/dataset/descriptor.ts';
import { batchesOf } from '../../../partitions/dataset/open-dataset.ts';
import { ownFiles } from '../../../partitions/dataset/ownership.ts';
import { checkDigests } from '../../../partitions/dataset/stored-digests.ts';
import { type Claim, Commit, settle } from '../../../partitions/disk/commit.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { openFile, withFile, writeWhole } from '../../../partitions/disk/files.ts';
import { withScope } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { type DiskChoice, disksFor } from './disks.ts';

export interface ManageOptions extends DiskChoice {
  /** Goes on past a node folder that is missing, or a damaged descriptor, and leaves what cannot be reached. */
  force?: boolean;
}

export async function settledDescriptor(path: string, disks?: string[]): Promise<Descriptor> {
  await settle(resolve(path));
  return readDescriptor(resolve(path), disks);
}

async function holding<Result>(
  path: string,
  work: (claim: Claim, commit: Commit) => Result,
): Promise<Result> {
  await settle(resolve(path));
  statSync(path);
  const commit = new Commit();
  try {
    return work(await commit.claim(resolve(path)), commit);
  } finally {
    await commit.close();
  }
}

/** The files of some segments that this descriptor may delete, and how many it may not. */
function deletable(
  target: string,
  segments: Segment[],
  force?: boolean,
): { files: string[]; foreign: number } {
  const files = ownFiles(target, segments);
  const unreachable = files.find((file) => !existsSync(dirname(file)));
  if (unreachable && !force) {
    throw runError(`the node folder ${showPath(dirname(unreachable))} does not exist`, {
      at: { file: target },
      hint: 'Mount the disk; or use -x if the data is now on the disks in use, or -f to go on without it.',
    });
  }
  return { files, foreign: filesOf(segments).length - files.length };
}

/** This and `truncateDataset` resolve to the number of data files that were left, because they were written for another descriptor. */
export async function deleteDataset(path: string, options: ManageOptions = {}): Promise<number> {
  const [{ force }, disks] = [options, disksFor(options)];
  const foreign = await holding(path, ({ target }) => {
    let segments: Segment[] = [];
    try {
      ({ segments } = readDescriptor(target, disks));
    } catch (error) {
      if (!force || !(error instanceof DamagedDescriptor)) throw error;
    }
    const data = deletable(target, segments, force);
    // The descriptor goes first, and for good, so that no crash leaves one without its data.
    disk.remove(target);
    disk.sync(dirname(target));
    for (const file of data.files) disk.remove(file);
    return data.foreign;
  });
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) disk.remove(path);
  return foreign;
}

export function truncateDataset(path: string, kept = 0, options: ManageOptions = {}): Promise<number> {
  const [{ force }, disks] = [options, disksFor(options)];
  return holding(path, (claim, commit) => {
    const descriptor = readDescriptor(claim.target, disks);
    const { files, foreign } = deletable(claim.target, descriptor.segments.splice(kept), force);
    const stillListed = new Set(filesOf(descriptor.segments).map((file) => file.path));
    claim.obsolete = files.filter((file) => !stillListed.has(file));
    writeWhole(claim.staged, descriptorText(descriptor, claim.target));
    commit.publish();
    return foreign;
  });
}

/** Reads every byte of a dataset, and reports all its damaged files together. Resolves to its number of rows. */
export async function verifyDataset(path: string, options: DiskChoice = {}): Promise<number> {
  const descriptor = await settledDescriptor(path, disksFor(options));
  const errors: RestageError[] = [];
  let total = 0;
  for (const segment of validSegments(descriptor)) {
    for (const data of segment.files) {
      try {
        const alone = {
          descriptor: { ...descriptor, segments: [{ ...segment, files: [data] }] },
          files: new Map([[data.path, { path: data.path }]]),
        };
        for (const { count } of batchesOf(alone, data.partition, allColumns(descriptor.schema)))
          total += count;
        withFile(openFile(data.path), (file) => {
          const source = new ArrowFile(file, data);
          for (const page of data.digests ?? []) withScope(() => checkDigests(source, page, new Region()));
        });
      } catch (error) {
        errors.push(asRestageError(error));
      }
    }
  }
  if (errors.length > 0) throw together(errors);
  return total;
}
