import { showType } from '../../../config/data-type.ts';
import { runError } from '../../../config/diagnostics.ts';
import { eitherMask, indexOfColumn, type Schema, showField } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { filesOf, validSegments } from '../../../partitions/dataset/descriptor.ts';
import { type OpenDataset, openDatasetFiles } from '../../../partitions/dataset/open-dataset.ts';
import type { Outputs } from '../../logical/link.ts';
import type { Source } from '../../operators/scan.ts';
import { withoutRows } from '../files/find.ts';
import { splitBytesFor } from '../files/splits.ts';
import { plainSchema } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import { storedRecords } from './record-access.ts';
import { datasetSource } from './source.ts';
import { blocksOf, pagedSplitsOf, splitsOf, type WholeFile, wholeFilesOf } from './splits.ts';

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
  const wholeFiles: WholeFile[] = [];
  let span = 0;
  for (const dataset of datasets) {
    io.dependsOn(dataset.identity);
    for (const segment of validSegments(dataset.descriptor)) {
      const origins = keepsOrigins && segment.origins.length <= ORIGINS_MAX ? segment.origins : [];
      const [originBase = -Infinity] = origins.map((origin) => io.addOrigin(origin));
      const bases = { ordinalBase: span, originBase };
      wholeFiles.push(...wholeFilesOf(dataset, segment, bases, layout.partitioning !== undefined));
      span += segment.span;
    }
  }
  // One task can then take many splits of a partition.
  wholeFiles.sort((a, b) => (a.partition ?? 0) - (b.partition ?? 0));
  const splits = splitsOf(wholeFiles, splitBytesFor(io, bytes));
  const plainBytes = wholeFiles.reduce((sum, file) => sum + file.plainBytes, 0);
  const digestKey = segments[0]?.digestKey;
  const hasDigests = digestKey && segments.every((own) => String(own.digestKey) === String(digestKey));
  io.countBytesRead(bytes);

  const ordered = segments.every((segment) => segment.ordered) && (layout.partitioning?.count ?? 1) === 1;
  const [link] = io.scan({
    operator: datasetSource,
    label: 'read the dataset',
    canBePulled: true,
    readsByColumn: true,
    outputs: [
      {
        schema,
        ordered,
        branched: segments.some(({ branched }) => branched),
        span,
        bytes: () => plainBytes,
        ...layout,
      },
    ],
    config: () => ({ name: `${io.name} ${paths[0]}`, schema }),
    skipsByBounds: true,
    records: hasDigests ? storedRecords(schema, digestKey, pagedSplitsOf(wholeFiles)) : undefined,
    splits: () => splits,
    blocks: () => splits.flatMap(blocksOf),
  });
  return withoutRows({ ...link, file: paths[0] });
}
