// A dataset is a small descriptor and Arrow files on the nodes' disks. docs/internals/stored-formats.md describes both.
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { formatApt, parseApt } from '../../config/apt.ts';
import { RestageError, runError } from '../../config/diagnostics.ts';
import { orUndefined } from '../../config/or-undefined.ts';
import type { Schema } from '../../config/schema.ts';
import { realPathOf } from '../disk/commit.ts';
import { openFile, readBytes, withFile } from '../disk/files.ts';
import { checksumOf } from '../kernels/checksum.ts';

export const FORMAT = 2;
const MAGIC = 'restage dataset ';

export interface DataFile {
  path: string;
  partition: number;
  rows: number;
  /** Arrow record batches. */
  blocks: number;
  bytes: number;
  /** The sizes of what stands before the first block and after the last, and the checksum of the two. */
  headBytes: number;
  tailBytes: number;
  checksum: string;
  digests?: StoredDigests[];
}

/** A page of digests: those of the rows from the last page's blocks up to `endBlock`. */
export interface StoredDigests {
  start: number;
  rows: number;
  endBlock: number;
}

/** One stored column, in all of a segment's files. */
export interface ColumnSummary {
  name: string;
  encodings: string[];
  bytes: number;
  /** Roughly what it takes once it is decoded. */
  plainBytes: number;
}

/** An input file that rows came from. A row's origin, less `base`, is its offset there. */
export interface OriginFile {
  name: string;
  base: number;
  size: number;
  /** Where lines can be counted, as long as the file there has this identity. */
  text?: { path: string; identity: string; terminator: number };
}

/** What one run wrote. */
export interface Segment {
  created: string;
  valid: boolean;
  /** Of its files. */
  format: number;
  /** Columns that have a mask beside them in the files. */
  masked: number[];
  /** Whether rows have branches, and a bound on their ordinals. */
  branched: boolean;
  span: number;
  /** Whether the files, read in turn, give the rows in order. */
  ordered: boolean;
  origins: OriginFile[];
  files: DataFile[];
  /** Format 1 has none. */
  columns?: ColumnSummary[];
  /** The key's columns, where the files have digests. */
  digestKey?: number[];
}

export interface Partitioning {
  method: 'auto' | 'hash' | 'modulus' | 'range' | 'roundrobin' | 'random' | 'entire' | 'single';
  key: string[];
}

export interface SortKey {
  column: string;
  descending: boolean;
  caseless?: boolean;
  nullsHigh?: boolean;
}

export interface Descriptor {
  created: string;
  schema: Schema;
  /** The configuration that it was written under, and the node of each partition. */
  config: string;
  nodes: string[];
  partitioning: Partitioning;
  preserve: boolean;
  /** The order within each segment. */
  sortedBy: SortKey[];
  segments: Segment[];
}

export class DamagedDescriptor extends RestageError {}

export function descriptorText(descriptor: Descriptor, target: string): string {
  const body = `${JSON.stringify({ folder: dirname(target), ...descriptor })}\n`;
  return `${MAGIC}${FORMAT} ${checksumOf(body)}\n${body}`;
}

export function isDescriptor(path: string): boolean {
  const head = orUndefined(() => withFile(openFile(path), (file) => readBytes(file, MAGIC.length, 0)));
  return head?.toString() === MAGIC;
}

/** `disks` are other folders in which to look for its data files. */
export function readDescriptor(path: string, disks: string[] = []): Descriptor {
  const at = { file: path };
  if (!isDescriptor(path)) {
    withFile(openFile(path), () => undefined);
    throw runError('this is not a restage dataset', {
      at,
      hint: "DataStage's own datasets cannot be read: have DataStage write a text file.",
    });
  }
  const [, version, checksum, body = ''] = /^\D+(\d+) (\w+)\n([^]*)$/.exec(readFileSync(path, 'utf8')) ?? [];
  if (Number(version) > FORMAT)
    throw runError(`a newer restage wrote this dataset (format ${version})`, { at });
  if (checksumOf(body) !== checksum)
    throw new DamagedDescriptor('run', [{ message: 'the descriptor is damaged, or has been edited', at }]);
  const { folder, ...descriptor } = JSON.parse(body) as Descriptor & { folder: string };
  for (const segment of descriptor.segments) segment.format ??= 1;
  const here = dirname(realPathOf(path));
  // A project that was moved or copied whole has brought along its data files, and the disks that appends go to.
  if (here !== folder) {
    const nodes = parseApt(descriptor.config, path);
    for (const place of [...filesOf(descriptor.segments), ...nodes.flatMap((node) => node.disks)]) {
      const alongside = resolve(here, relative(folder, place.path));
      if (existsSync(alongside)) place.path = alongside;
    }
    descriptor.config = formatApt(nodes);
  }
  for (const file of disks.length === 0 ? [] : filesOf(descriptor.segments)) {
    file.path = disks.map((disk) => join(disk, basename(file.path))).find(existsSync) ?? file.path;
  }
  return descriptor;
}

export function filesOf(segments: readonly Segment[]): DataFile[] {
  return segments.flatMap(({ files }) => files);
}

/** Adds up the columns of several files or segments, by name. */
export function summedColumns(parts: { columns?: ColumnSummary[] }[]): ColumnSummary[] {
  const sums = new Map<string, ColumnSummary>();
  for (const { name, encodings, bytes, plainBytes } of parts.flatMap(({ columns = [] }) => columns)) {
    const sum = sums.get(name);
    sums.set(name, {
      name,
      encodings: [...new Set([...(sum?.encodings ?? []), ...encodings])],
      bytes: (sum?.bytes ?? 0) + bytes,
      plainBytes: (sum?.plainBytes ?? 0) + plainBytes,
    });
  }
  return [...sums.values()];
}

export function validSegments({ segments }: Descriptor): Segment[] {
  return segments.filter(({ valid }) => valid);
}
