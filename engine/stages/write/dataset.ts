import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type AptNode, DEFAULT_POOL, formatApt, parseApt } from '../../../config/apt.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { foldersIn, preferredFolders, requireFolder } from '../../../config/nodes.ts';
import { allColumns } from '../../../config/schema.ts';
import type { FileShape } from '../../../partitions/dataset/arrow-layout.ts';
import {
  DamagedDescriptor,
  type DataFile,
  type Descriptor,
  descriptorText,
  readDescriptor,
  type Segment,
} from '../../../partitions/dataset/descriptor.ts';
import { dataFilePrefix, ownFiles } from '../../../partitions/dataset/ownership.ts';
import type { Claim } from '../../../partitions/disk/commit.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { copyAccess, makeFolders, namesIn, writeWhole } from '../../../partitions/disk/files.ts';
import type { Link } from '../../contract/link.ts';
import type { Planner, Step, Target } from '../../contract/planner.ts';
import type { CommonOptions } from '../../contract/stage.ts';
import { type Dealing, dealing } from '../../flow/repartition.ts';
import { schemaOfBoth } from '../read/dataset.ts';
import { datasetSink } from './dataset-sink.ts';
import { existingFile } from './existing.ts';
import { addTarget } from './once.ts';
import type { FileWriteOptions } from './options.ts';

/** The nodes that an existing dataset lies on. */
export function nodesOf({ config, nodes }: Descriptor, path: string): AptNode[] {
  const all = parseApt(config, path);
  return nodes.map((name) => all.find((node) => node.name === name)!);
}

/** Without a partitioning of its own, a write keeps the one that an earlier stage asked for. */
function dealingFor(
  planner: Planner,
  input: Link,
  { partitioning }: CommonOptions,
  count: () => number,
): Dealing | undefined {
  if (partitioning !== undefined && partitioning !== 'same')
    return dealing(planner, input, partitioning, count);
  const had = input.partitioning;
  if (!had || (!had.asked && partitioning !== 'same') || had.method === 'auto' || had.method === 'entire')
    return undefined;
  const names = had.key.map((index) => input.schema[index].name);
  const { method } = had;
  const again =
    method === 'hash'
      ? { hash: names }
      : method === 'range'
        ? { range: names }
        : method === 'modulus'
          ? { modulus: names[0] }
          : method;
  return dealing(planner, input, again, count);
}

export function planDatasetWrite(
  planner: Planner,
  input: Link,
  options: FileWriteOptions & CommonOptions,
  isState = false,
): void {
  const { schema } = input;
  const path = planner.path(options.path);
  const shape: FileShape = {
    schema,
    masked: allColumns(schema).filter((index) => schema[index].mask),
    branched: input.branched,
  };
  const { diskPool = DEFAULT_POOL } = options;
  let nodes = planner.nodes.filter((node) => foldersIn(node.disks, diskPool).length > 0);
  if (nodes.length === 0)
    throw jobError(`no node has a disk in the pool "${diskPool}"`, { at: planner.position(['diskPool']) });
  let claim: Claim;
  let old: Descriptor | undefined;
  let prefix = '';
  const created = new Date().toISOString();
  /** For each partition, the folders that its files go to in turn. */
  let folders: string[][] = [];
  const deal = dealingFor(planner, input, options, () => nodes.length);
  const isAppending = (): boolean => options.mode === 'append' && old !== undefined;
  const freshFiles = (list = namesIn): string[] =>
    [...new Set(folders.flat())].flatMap((folder) =>
      list(folder)
        .filter((name) => name.startsWith(prefix))
        .map((name) => join(folder, name)),
    );

  const step: Step<DataFile[]> = planner.sink({
    part: datasetSink,
    label: deal ? `write the dataset, partitioned by ${deal.method}` : 'write the dataset',
    input,
    after: deal?.after,
    grouping: 'partition',
    reads: () => allColumns(schema),
    config: () => ({
      shape,
      owner: claim.target,
      prefix,
      folders,
      firstWriter: step.receipts.length,
      firstDisk: isAppending() ? old!.segments.length : 0,
      rule: deal?.rule(),
      isEntire: deal?.method === 'entire',
    }),
  });

  const describe = (): Descriptor => {
    const files = step.receipts.flat();
    const ordered =
      input.ordered && (!deal || nodes.length === 1 || deal.method === 'single' || deal.method === 'entire');
    const origins = planner.origins();
    const segment: Segment = {
      created,
      valid: true,
      masked: shape.masked,
      branched: shape.branched,
      span: input.span,
      ordered,
      origins,
      files,
    };
    const partitioning = {
      method: deal?.method ?? 'auto',
      key: deal?.key.columns.map((index) => schema[index].name) ?? [],
    };
    const sortedBy = input.ordered ? (input.sortedBy ?? []) : [];
    const config = formatApt(planner.job.configuration.nodes);
    if (!isAppending()) {
      return {
        created,
        schema,
        config,
        nodes: nodes.map(({ name }) => name),
        partitioning,
        preserve: deal !== undefined,
        sortedBy,
        segments: [segment],
      };
    }
    const isAlike = (a: unknown, b: unknown): boolean =>
      old!.segments.length === 0 || JSON.stringify(a) === JSON.stringify(b);
    // Each run chooses its own ranges, so two segments' ranges need not agree.
    const keepsPartitioning =
      isAlike(old!.partitioning, partitioning) && isAlike(partitioning.method === 'range', false);
    return {
      ...old!,
      schema: schemaOfBoth(old!.schema, schema, path, 'in the rows to append'),
      partitioning: keepsPartitioning ? partitioning : { method: 'auto', key: [] },
      preserve: keepsPartitioning && deal !== undefined,
      sortedBy: isAlike(old!.sortedBy, sortedBy) ? sortedBy : [],
      segments: [...old!.segments, segment],
    };
  };

  const target: Target = {
    path,
    isState,
    planned: { schema, hasHeader: true },
    effect: options.mode === 'append' ? 'append' : 'replace',
    async open(commit) {
      claim = await commit.claim(path);
      prefix = dataFilePrefix(claim.target, commit.id);
    },
    async begin() {
      old = existingFile(path, options.mode) && readReplaceable(path, options.mode);
      if (isAppending()) {
        nodes = nodesOf(old!, path);
        schemaOfBoth(old!.schema, schema, path, 'in the rows to append');
      } else claim.obsolete = ownFiles(claim.target, old?.segments ?? []);
      folders = nodes.map((node) => preferredFolders(node.disks, diskPool));
      for (const folder of folders.flat()) {
        requireFolder(planner.job.configuration, folder);
        makeFolders(folder);
        if (planner.job.isClustered) await planner.job.folders.under(folder);
      }
      claim.willCreate([...new Set(folders.flat())].map((folder) => join(folder, prefix)));
    },
    growingFiles: freshFiles,
    async prepare() {
      const written = new Set(step.receipts.flat().map((file) => file.path));
      // The phases have run, so one listing of a disk serves all of the job's datasets.
      const listed = (folder: string): string[] =>
        planner.shared(`names in ${folder}`, () => namesIn(folder));
      for (const file of freshFiles(listed)) (written.has(file) ? disk.sync : disk.remove)(file);
      // Data files are as open as their descriptor, but never to others.
      const access = statSync(claim.staged);
      for (const file of old ? written : []) copyAccess(file, access, access.mode & 0o660);
      for (const folder of new Set([...written].map(dirname))) disk.sync(folder);
      writeWhole(claim.staged, descriptorText(describe(), claim.target));
    },
  };
  addTarget(planner, input, target, {
    trace: () => created,
    isThere: (trace) => old?.segments.some((segment) => segment.valid && segment.created === trace) ?? false,
  });
}

/** A damaged descriptor may be replaced, so that running the job again mends the dataset. Another kind of file may not. */
function readReplaceable(path: string, mode: FileWriteOptions['mode']): Descriptor | undefined {
  try {
    return readDescriptor(path);
  } catch (error) {
    if (mode === 'replace' && error instanceof DamagedDescriptor) return undefined;
    throw error;
  }
}
