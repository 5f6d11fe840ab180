import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type AptNode, DEFAULT_POOL, formatApt, parseApt } from '../../../config/apt.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { foldersIn, preferredFolders, requireFolder } from '../../../config/nodes.ts';
import { allColumns } from '../../../config/schema.ts';
import type { FileLayout } from '../../../partitions/dataset/arrow-layout.ts';
import {
  DamagedDescriptor,
  type Descriptor,
  descriptorText,
  FORMAT,
  type Partitioning,
  readDescriptor,
  type Segment,
  summedColumns,
} from '../../../partitions/dataset/descriptor.ts';
import { dataFilePrefix, ownFiles } from '../../../partitions/dataset/ownership.ts';
import type { Claim } from '../../../partitions/disk/commit.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { copyAccess, makeFolders, namesIn, writeWhole } from '../../../partitions/disk/files.ts';
import type { PartitionRule } from '../../../partitions/exchange/partitioner.ts';
import type { Target } from '../../contract/target.ts';
import type { Link } from '../../logical/link.ts';
import type { Distribution } from '../../logical/nodes.ts';
import { distributionOf, repartition } from '../../logical/partitioning.ts';
import { boundsFrom } from '../../operators/ranges.ts';
import { defineStep, type StepFor, type Stream } from '../../operators/step.ts';
import { existingFile } from '../files/existing.ts';
import type { FileWriteOptions } from '../files/options.ts';
import type { Added, Io } from '../io.ts';
import { appendingOnce } from '../state/append-once.ts';
import { schemaOfBoth } from './read.ts';
import { datasetSink, type SinkResult } from './sink.ts';

/** The nodes that an existing dataset lies on. */
function nodesOf({ config, nodes }: Descriptor, path: string): AptNode[] {
  const all = parseApt(config, path);
  return nodes.map((name) => all.find((node) => node.name === name)!);
}

/** The partitioning that the job has asked for. */
function keptDistribution({ partitioning: had }: Stream): Distribution | undefined {
  if (!had?.isExplicit || had.method === 'auto' || had.method === 'entire') return undefined;
  return { method: had.method, key: { columns: had.key } };
}

/** What a task keeps for each column of each file that it is writing, however few the rows. */
const OPEN_COLUMN_BYTES = 16 * 1024;
/** With more, a batch is dealt into pieces so small that an exchange is quicker. */
const OPEN_COLUMNS_MAX = 1024;

/** Whether each task may write to all the partitions. If not, the rows are exchanged first, and each task writes one. */
function canDeal({ job }: Io, partitions: number, columns: number): boolean {
  const most = Math.min(OPEN_COLUMNS_MAX, job.memoryBytes / 4 / OPEN_COLUMN_BYTES);
  return partitions === 1 || partitions * columns <= most;
}

export function planDatasetWrite(
  io: Io,
  rows: Link,
  options: FileWriteOptions & { diskPool?: string },
  isState = false,
): void {
  const { schema } = rows;
  const path = io.path(options.path);
  const masked = allColumns(schema).filter((index) => schema[index].mask);
  const { diskPool = DEFAULT_POOL, partitioning: option } = options;
  let nodes = io.nodes.filter((node) => foldersIn(node.disks, diskPool).length > 0);
  if (nodes.length === 0)
    throw jobError(`no node has a disk in the pool "${diskPool}"`, { at: io.position(['diskPool']) });
  let claim: Claim;
  let old: Descriptor | undefined;
  let prefix = '';
  const created = new Date().toISOString();
  /** For each partition, the folders that its files go to in turn. */
  let folders: string[][] = [];
  const own = option === undefined || option === 'same' ? undefined : distributionOf(io, rows, option);
  const isExchanged =
    own !== undefined &&
    !['single', 'entire'].includes(own.method) &&
    !canDeal(io, nodes.length, schema.length);
  const distributionFor = (input: Stream): Distribution | undefined => own ?? keptDistribution(input);
  const isAppending = (): boolean => options.mode === 'append' && old !== undefined;
  const freshFiles = (list = namesIn): string[] =>
    [...new Set(folders.flat())].flatMap((folder) =>
      list(folder)
        .filter((name) => name.startsWith(prefix))
        .map((name) => join(folder, name)),
    );

  const layoutOf = (input: Stream): FileLayout => {
    const { method, key } = distributionFor(input) ?? {};
    const ordered =
      input.ordered && (!method || nodes.length === 1 || method === 'single' || method === 'entire');
    const isKeyed = (method === 'hash' || method === 'modulus') && masked.length === 0;
    const digestKey = isKeyed ? key!.columns : undefined;
    return { format: FORMAT, masked, branched: input.branched && !ordered, ordered, digestKey };
  };

  const sink: StepFor = (_, [input, samples]) => {
    const distribution = distributionFor(input);
    const ruleOf = ({ method, key }: Distribution, count: number): PartitionRule => ({
      method: method === 'entire' ? 'single' : method,
      count,
      key,
      bounds: samples && boundsFrom(samples, count),
    });
    // An append goes to the dataset's own nodes, which may be more or fewer.
    const isInPlace = (): boolean => isExchanged && input.partitioning?.count === nodes.length;
    return defineStep({
      role: 'sink',
      operator: datasetSink,
      label: distribution ? `write the dataset, partitioned by ${distribution.method}` : 'write the dataset',
      needs: [{ samples: distribution?.method === 'range' ? distribution.key : undefined }],
      grouping: 'partition',
      uses: allColumns(schema),
      config: () => ({
        shape: { schema, ...layoutOf(input) },
        bytes: input.bytes(),
        owner: claim.target,
        prefix,
        folders,
        firstWriter: step.results.length,
        firstDisk: isAppending() ? old!.segments.length : 0,
        rule: distribution && !isInPlace() ? ruleOf(distribution, nodes.length) : undefined,
        isEntire: distribution?.method === 'entire',
      }),
    });
  };

  const describe = (): Descriptor => {
    const [files, [input]] = [step.results.flat(), step.inputs()];
    const distribution = distributionFor(input);
    const layout = layoutOf(input);
    const segment: Segment = {
      created,
      valid: true,
      ...layout,
      span: layout.ordered ? files.reduce((sum, { rows: own }) => sum + own, 0) : input.span,
      origins: io.origins(),
      files: files.map(({ columns, ...file }) => file),
      columns: summedColumns(files),
    };
    const partitioning: Partitioning = {
      method: distribution?.method ?? 'auto',
      key: distribution?.key.columns.map((index) => schema[index].name) ?? [],
    };
    const sortedBy = input.ordered ? (rows.sortedBy ?? []) : [];
    const config = formatApt(io.job.configuration.nodes);
    if (!isAppending()) {
      return {
        created,
        schema,
        config,
        nodes: nodes.map(({ name }) => name),
        partitioning,
        preserve: distribution !== undefined,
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
      preserve: keepsPartitioning && distribution !== undefined,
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
        requireFolder(io.job.configuration, folder);
        makeFolders(folder);
        if (io.job.isClustered) await io.job.folders.under(folder);
      }
      claim.willCreate([...new Set(folders.flat())].map((folder) => join(folder, prefix)));
    },
    growingFiles: freshFiles,
    async prepare() {
      const written = new Set(step.results.flat().map((file) => file.path));
      // The phases have run, so one listing of a disk serves all of the job's datasets.
      const listed = (folder: string): string[] => io.shared(`names in ${folder}`, () => namesIn(folder));
      for (const file of freshFiles(listed)) (written.has(file) ? disk.sync : disk.remove)(file);
      // Data files are as open as their descriptor, but never to others.
      const access = statSync(claim.staged);
      for (const file of old ? written : []) copyAccess(file, access, access.mode & 0o660);
      for (const folder of new Set([...written].map(dirname))) disk.sync(folder);
      writeWhole(claim.staged, descriptorText(describe(), claim.target));
    },
  };
  const once = appendingOnce(io, rows, target, {
    trace: () => created,
    isThere: (trace) => old?.segments.some((segment) => segment.valid && segment.created === trace) ?? false,
  });
  const step: Added<SinkResult> = io.write(
    option === 'same' || isExchanged ? repartition(io, rows, option) : rows,
    once,
    sink,
  );
}

/** A damaged descriptor may be replaced, so that running the job again repairs the dataset. Another kind of file may not. */
function readReplaceable(path: string, mode: FileWriteOptions['mode']): Descriptor | undefined {
  try {
    return readDescriptor(path);
  } catch (error) {
    if (mode === 'replace' && error instanceof DamagedDescriptor) return undefined;
    throw error;
  }
}
