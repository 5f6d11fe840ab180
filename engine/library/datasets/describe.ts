import { resolve } from 'node:path';
import { showType } from '../../../config/data-type.ts';
import { showSchema } from '../../../config/schema.ts';
import { storedColumns } from '../../../partitions/dataset/arrow-layout.ts';
import {
  type DataFile,
  type Descriptor,
  filesOf,
  summedColumns,
  validSegments,
} from '../../../partitions/dataset/descriptor.ts';
import { plainEncoding, showEncoding } from '../../../partitions/dataset/encoding.ts';
import { pageBytesOf } from '../../../partitions/dataset/stored-digests.ts';
import { settledDescriptor } from './manage.ts';

function totalsOf(files: DataFile[]): { records: number; blocks: number; bytes: number } {
  const sum = (name: 'rows' | 'blocks' | 'bytes'): number =>
    files.reduce((total, file) => total + file[name], 0);
  return { records: sum('rows'), blocks: sum('blocks'), bytes: sum('bytes') };
}

/** What is stored, with restage's own columns. Format 1 has not noted their sizes. */
function columnsOf(descriptor: Descriptor): { name: string; encodings: string[]; bytes: number | null }[] {
  const segments = validSegments(descriptor);
  const parts = segments.map((segment) => ({
    columns:
      segment.columns ??
      storedColumns({ schema: descriptor.schema, ...segment }).map(({ name, type }) => ({
        name,
        encodings: [showEncoding(type, plainEncoding(type))],
        bytes: NaN,
        plainBytes: NaN,
      })),
  }));
  const pages = filesOf(segments).flatMap(({ digests = [] }) => digests);
  const digestBytes = pages.reduce((sum, { rows }) => sum + pageBytesOf(rows), 0);
  return [
    ...summedColumns(parts).map(({ name, encodings, bytes }) => ({
      name,
      encodings,
      bytes: Number.isNaN(bytes) ? null : bytes,
    })),
    ...(pages.length > 0 ? [{ name: '__restage_digests', encodings: ['pages'], bytes: digestBytes }] : []),
  ];
}

export type DatasetDescription = Awaited<ReturnType<typeof describeDataset>>;

export async function describeDataset(path: string) {
  const descriptor = await settledDescriptor(path);
  const { created, schema, config, nodes, partitioning, preserve, sortedBy, segments } = descriptor;
  const valid = filesOf(validSegments(descriptor));
  return {
    name: resolve(path),
    created,
    partitioning,
    preservePartitioning: preserve,
    sortedBy,
    ...totalsOf(valid),
    schema: schema.map(({ name, type, nullable }) => ({ name, type: showType(type), nullable })),
    columns: columnsOf(descriptor),
    partitions: nodes.map((node, partition) => ({
      node,
      ...totalsOf(valid.filter((file) => file.partition === partition)),
    })),
    segments: segments.map((segment) => ({
      format: segment.format,
      created: segment.created,
      valid: segment.valid,
      ...totalsOf(segment.files),
      files: segment.files.map(({ path: file, partition, rows, bytes, checksum }) => ({
        path: file,
        partition,
        records: rows,
        bytes,
        checksum,
      })),
    })),
    config,
    schemaText: showSchema(schema),
  };
}
