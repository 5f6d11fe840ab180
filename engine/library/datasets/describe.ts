import { resolve } from 'node:path';
import { showType } from '../../../config/data-type.ts';
import { showSchema } from '../../../config/schema.ts';
import { type DataFile, filesOf, validSegments } from '../../../partitions/dataset/descriptor.ts';
import { settledDescriptor } from './manage.ts';

function totalsOf(files: DataFile[]): { records: number; blocks: number; bytes: number } {
  const sum = (name: 'rows' | 'blocks' | 'bytes'): number =>
    files.reduce((total, file) => total + file[name], 0);
  return { records: sum('rows'), blocks: sum('blocks'), bytes: sum('bytes') };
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
    partitions: nodes.map((node, partition) => ({
      node,
      ...totalsOf(valid.filter((file) => file.partition === partition)),
    })),
    segments: segments.map((segment) => ({
      ...{ created: segment.created, valid: segment.valid, ...totalsOf(segment.files) },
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
