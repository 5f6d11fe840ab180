import { jobError } from '../../../config/diagnostics.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { isObjectPath } from '../../connectors/object-path.ts';
import type { Planner } from '../../contract/planner.ts';
import { defineStage, type Outputs } from '../../contract/stage.ts';
import { funnelled } from '../../flow/funnel.ts';
import { firstRows } from '../../flow/numbered.ts';
import { inOrder } from '../../flow/order.ts';
import { repartition } from '../../flow/repartition.ts';
import { commonFormat, type Format, FORMAT_NAMES } from '../../formats/format.ts';
import type { InputSource } from '../../formats/input-file.ts';
import { isLaidOut } from '../../formats/properties.ts';
import { allowOnly, loadSchema, refuseSettings, SPELLINGS, textOptions } from '../../formats/text-format.ts';
import { fileUse } from '../file-use.ts';
import { planColumnarRead } from './columnar.ts';
import { planDatasetRead } from './dataset.ts';
import { followIds, openDelivery } from './delivery.ts';
import { declaredOnly, findFiles, type Found, standIn, withoutRows } from './files.ts';
import { filtered } from './filtering.ts';
import { planHashedRead } from './hashed.ts';
import { planJsonLinesRead } from './json-lines.ts';
import { planLaidOutRead } from './laid-out.ts';
import { fetchObjects } from './objects.ts';
import { type FileReadOptions, type ReadOptions, readOptions } from './options.ts';
import { partitionColumns, withPartitionColumns } from './partitions.ts';
import { planTextRead } from './text.ts';

const TABLE_SETTINGS = ['tablePartition', 'connection', ...SPELLINGS];
const FORMAT_SETTINGS: Record<Format, string[]> = {
  text: [
    ...TABLE_SETTINGS,
    ...Object.keys(textOptions),
    'trim',
    'escape',
    'compression',
    'skipHead',
    'skipFoot',
    'filter',
    'control',
  ],
  jsonl: [...TABLE_SETTINGS, 'compression', 'filter'],
  parquet: TABLE_SETTINGS,
  arrow: TABLE_SETTINGS,
  dataset: [],
  hashfile: [],
};

async function planFormat(
  planner: Planner,
  settings: ReadOptions,
  format: Format,
  schema: SchemaFile | undefined,
  files: Found[],
): Promise<Outputs> {
  const paths = files.map(({ path }) => path);
  if (format === 'dataset') return planDatasetRead(planner, schema, paths);
  if (format === 'hashfile') {
    const links = paths.map((path) => planHashedRead(planner, path, schema));
    return withoutRows(funnelled(planner, links, paths));
  }
  if (format === 'parquet' || format === 'arrow')
    return planColumnarRead(planner, format, settings, schema, files);
  const sources: InputSource[] = [];
  const isCompressed = settings.compression && settings.compression === 'gzip';
  for (const file of files)
    sources.push(
      settings.filter ? await filtered(planner, file, settings.filter) : { ...file, isCompressed },
    );
  const plan = format === 'jsonl' ? planJsonLinesRead : planTextRead;
  return format === 'text' && schema && isLaidOut(schema)
    ? planLaidOutRead(planner, settings, schema, sources)
    : plan(planner, settings, schema, sources);
}

async function planFiles(
  planner: Planner,
  settings: FileReadOptions,
  declared: SchemaFile | undefined,
): Promise<Outputs> {
  const { path, tablePartition } = settings;
  const isRemote = isObjectPath(path);
  if (!isRemote) refuseSettings(planner, settings, ['connection'], 'a path that does not start with s3://');
  let files: Found[] | undefined = [];
  if (!planner.job.isEarlyCheck)
    files = isRemote ? await fetchObjects(planner, settings) : await findFiles(planner, path, tablePartition);
  const source = isRemote
    ? {
        place: path,
        digest: () => (files?.length ? checksumOf(files.map(({ knownAs }) => knownAs).join()) : ''),
      }
    : {
        place: planner.path(path),
        files: files!.map((file) => file.path),
        isPart: tablePartition !== undefined,
      };
  openDelivery(planner, source, tablePartition === undefined);
  const format = commonFormat(files?.length ? files.map(({ name }) => name) : [path], settings.format);
  if (FORMAT_SETTINGS[format].length === 0 && (isRemote || files![0]?.partition))
    throw jobError(`${FORMAT_NAMES[format]} must be named by its own path, on this machine`);
  allowOnly(
    planner,
    settings,
    ['path', 'format', 'optional', 'allowEmpty', ...FORMAT_SETTINGS[format]],
    FORMAT_NAMES[format],
  );
  if (!files) return declaredOnly(declared);
  const standing = standIn(planner, settings, format, declared, files);
  if (standing) return standing;
  const { levels, stored } = partitionColumns(files, declared);
  const outputs = await planFormat(planner, settings, format, stored, files);
  if (!isRemote && !settings.filter)
    planner.usesFiles(
      fileUse(planner, 'input', { ...settings, format }, stored, outputs[''].schema),
      files.map((file) => file.path),
    );
  return { ...outputs, '': withPartitionColumns(planner, outputs[''], files, levels) };
}

async function planSource(planner: Planner, settings: ReadOptions): Promise<Outputs> {
  const { path, table, query, topic, connection } = settings;
  if ([path, table, query, topic].filter((given) => given !== undefined).length !== 1)
    throw jobError('a read needs a path; or a connection, and one of table, query and topic');
  const schema = loadSchema(planner, settings.schema);
  if (path !== undefined) return planFiles(planner, { ...settings, path }, schema);
  if (connection === undefined) throw jobError('connection must be given');
  const { planRead } = await (topic === undefined ? import('./table.ts') : import('./topic.ts'));
  return planRead(planner, planner.connection(connection), settings, schema);
}

export const read = defineStage({
  type: 'read',
  summary:
    'Reads files, datasets, hashed files, a [table or a query](databases.md), or a [Kafka topic](kafka.md). Its reject link has the columns source, line, column, reason and record.',
  options: readOptions,
  inputs: () => [],
  expressions: ['query', 'where'],
  fetches: ({ path }) => path === undefined || isObjectPath(path),
  partitionsItself: true,
  async plan(settings, planner) {
    const outputs = await planSource(planner, settings);
    const { rowsMax } = planner.job;
    followIds(planner, outputs[''].schema);
    planner.provenance.deliveries = planner.provenance.deliveries.map(({ isEmpty, ...delivery }) => ({
      ...delivery,
      isEmpty: () => !settings.allowEmpty && isEmpty() && planner.rowsOf(outputs['']) === 0,
    }));
    const rows =
      rowsMax && !outputs[''].blank
        ? firstRows(planner, inOrder(planner, outputs['']), { first: 0, end: rowsMax, every: 1 })
        : outputs[''];
    return { ...outputs, '': repartition(planner, rows, settings.partitioning) };
  },
});
