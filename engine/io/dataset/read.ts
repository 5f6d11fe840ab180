import { showType } from '../../../config/data-type.ts';
import { runError } from '../../../config/diagnostics.ts';
import { eitherMask, indexOfColumn, type Schema, showField } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import {
  type DataFile,
  type Descriptor,
  filesOf,
  type Segment,
  validSegments,
} from '../../../partitions/dataset/descriptor.ts';
import { type OpenDataset, openDatasetFiles } from '../../../partitions/dataset/open-dataset.ts';
import type { Split } from '../../contract/operator.ts';
import type { Outputs } from '../../logical/link.ts';
import type { Source } from '../../operators/scan.ts';
import { withoutRows } from '../files/find.ts';
import { splitBytesFor } from '../files/splits.ts';
import { plainSchema } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import { datasetSource, type DatasetSplit } from './source.ts';

/** The schema of two sets of rows together. Their columns must have the same names and types, in the same order. */
export function schemaOfBoth(a: Schema, b: Schema, file: string, clash: string, kind = 'dataset'): Schema {
  const differs = (index: number): boolean =>
    !a[index] ||
    !b[index] ||
    indexOfColumn(a, b[index].name) !== index ||
    showType(a[index].type) !== showType(b[index].type);
  const first = [...(a.length > b.length ? a : b).keys()].find(differs);
  if (first !== undefined) {
    const [one, other] = [a, b].map((schema) => (schema[first] ? showField(schema[first]) : 'absent'));
    throw runError(`column ${first + 1} is ${one} in this ${kind}, but ${other} ${clash}`, { at: { file } });
  }
  return a.map((field, index) => ({
    ...field,
    nullable: field.nullable || b[index].nullable,
    mask: eitherMask(field, b[index]),
  }));
}

/** A job that reads its own earlier outputs would gather them without end. Beyond this, errors name no file for a row. */
const ORIGINS_MAX = 4096;

/** Every partition of an `entire` dataset has all the rows. */
function filesToRead({ partitioning }: Descriptor, segment: Segment): DataFile[] {
  return segment.files.filter(({ partition }) => partitioning.method !== 'entire' || partition === 0);
}

function layoutOf(
  datasets: OpenDataset[],
  schema: Schema,
): Pick<Source['outputs'][0], 'partitioning' | 'sortedBy'> {
  const [{ descriptor }] = datasets;
  if (datasets.length > 1) return {};
  const { method, key } = descriptor.partitioning;
  const isKeyed = method !== 'auto' && method !== 'entire';
  const columns = key.map((name) => indexOfColumn(schema, name));
  return {
    partitioning: isKeyed
      ? { method, key: columns, count: descriptor.nodes.length, isExplicit: descriptor.preserve }
      : undefined,
    sortedBy:
      descriptor.segments.length === 1 && descriptor.sortedBy.length > 0 ? descriptor.sortedBy : undefined,
  };
}

function blocksOf({ data, bytes, partition }: Split<DatasetSplit>): Split<DatasetSplit>[] {
  const length = data.endBlock - data.firstBlock;
  return Array.from({ length }, (_, index) => ({
    data: { ...data, firstBlock: data.firstBlock + index, endBlock: data.firstBlock + index + 1 },
    bytes: bytes / length,
    partition,
  }));
}

export async function planDatasetRead(
  io: Io,
  declared: SchemaFile | undefined,
  paths: string[],
  keepsOrigins = true,
): Promise<Outputs> {
  const datasets: OpenDataset[] = [];
  io.onEnd(async () => void (await Promise.all(datasets.map((dataset) => dataset.close()))));
  for (const path of paths) datasets.push(await openDatasetFiles(path));
  const schema = datasets
    .map(({ descriptor }) => descriptor.schema)
    .reduce((all, next, index) => schemaOfBoth(next, all, paths[index], `in ${paths[0]}`));
  if (declared) schemaOfBoth(schema, plainSchema(declared), paths[0], 'in the schema');
  const layout = layoutOf(datasets, schema);

  const segments = datasets.flatMap(({ descriptor }) => validSegments(descriptor));
  const bytes = filesOf(segments).reduce((sum, file) => sum + file.bytes, 0);
  const splitBytes = splitBytesFor(io, bytes);
  const splits: Split<DatasetSplit>[] = [];
  let span = 0;
  for (const { descriptor, files, identity } of datasets) {
    io.dependsOn(identity);
    for (const segment of validSegments(descriptor)) {
      const origins = keepsOrigins && segment.origins.length <= ORIGINS_MAX ? segment.origins : [];
      const [originBase = -Infinity] = origins.map((origin) => io.addOrigin(origin));
      const stored = { masked: segment.masked, branched: segment.branched };
      for (const data of filesToRead(descriptor, segment)) {
        const step = Math.ceil(data.blocks / Math.ceil(data.bytes / splitBytes));
        for (let firstBlock = 0; firstBlock < data.blocks; firstBlock += step) {
          const endBlock = Math.min(firstBlock + step, data.blocks);
          splits.push({
            data: {
              file: files.get(data.path)!,
              data,
              stored,
              firstBlock,
              endBlock,
              ordinalBase: span,
              originBase,
            },
            bytes: (data.bytes * (endBlock - firstBlock)) / data.blocks,
            partition: layout.partitioning && data.partition,
          });
        }
      }
      span += segment.span;
    }
  }
  io.countBytesRead(bytes);

  const ordered = segments.every((segment) => segment.ordered) && (layout.partitioning?.count ?? 1) === 1;
  const [link] = io.scan({
    operator: datasetSource,
    label: 'read the dataset',
    canBePulled: true,
    outputs: [
      {
        schema,
        ordered,
        branched: segments.some(({ branched }) => branched),
        span,
        bytes: () => bytes,
        ...layout,
      },
    ],
    config: () => ({ schema }),
    splits: () => splits,
    blocks: () => splits.flatMap(blocksOf),
  });
  return withoutRows({ ...link, file: paths[0] });
}
