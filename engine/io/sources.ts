// Finds what a `read` names, and hands it to its format or connector.
import { jobError } from '../../config/diagnostics.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import { checksumOf } from '../../partitions/kernels/checksum.ts';
import type { Outputs } from '../logical/link.ts';
import { fileUse } from './files/file-use.ts';
import { declaredOnly, findFiles, standIn } from './files/find.ts';
import {
  fileReadOptions,
  type FileReadOptions,
  placeReadOptions,
  readOptions,
  type ReadOptions,
} from './files/options.ts';
import { partitionColumns, withPartitionColumns } from './files/partition-columns.ts';
import { loadSchema, refuseSettings } from './files/text-format.ts';
import type { Io } from './io.ts';
import type { Connector, FileFormat, Found } from './kind.ts';
import { CONNECTORS, formatOf, refuseOthers } from './kinds.ts';
import { fetchObjects } from './s3/fetch.ts';
import { isObjectPath } from './s3/object-path.ts';
import { followIds, openDelivery } from './state/delivery.ts';

type Options = ReadOptions & Partial<FileReadOptions> & Record<string, unknown> & { format?: string };

/** The one format of the files that a read takes together. */
function commonFormat(paths: string[], given?: string): FileFormat {
  const format = formatOf(paths[0], given);
  const other = paths.find((path) => formatOf(path, given) !== format);
  if (other === undefined) return format;
  throw jobError(`${paths[0]} is ${format.title}, but ${other} is ${formatOf(other).title}`, {
    hint: 'Read them in two stages, or set format.',
  });
}

async function openFiles(
  io: Io,
  options: Options & FileReadOptions,
  declared: SchemaFile | undefined,
): Promise<Outputs> {
  const { path, tablePartition } = options;
  const isRemote = isObjectPath(path);
  if (!isRemote) refuseSettings(io, options, ['connection'], 'a path that does not start with s3://');
  let files: Found[] | undefined = [];
  if (!io.job.isEarlyCheck)
    files = isRemote ? await fetchObjects(io, options) : await findFiles(io, path, tablePartition);
  const place = isRemote
    ? {
        place: path,
        digest: () => (files?.length ? checksumOf(files.map(({ knownAs }) => knownAs).join()) : ''),
      }
    : { place: io.path(path), files: files!.map((file) => file.path), isPart: tablePartition !== undefined };
  openDelivery(io, place, tablePartition === undefined);
  const format = commonFormat(files?.length ? files.map(({ name }) => name) : [path], options.format);
  if (format.isLocal && (isRemote || files![0]?.partition))
    throw jobError(`${format.title} must be named by its own path, on this machine`);
  const shared = [{ format }, readOptions, fileReadOptions, format.isLocal ? {} : placeReadOptions];
  refuseOthers(io, options, format.title, [...shared, format.readOptions]);
  if (!files) return declaredOnly(declared);
  const standing = standIn(io, options, format, declared, files);
  if (standing) return standing;
  const { levels, stored } = partitionColumns(files, declared);
  const outputs = await format.read(io, files, stored, options);
  if (!isRemote && !options.filter)
    io.usesFiles(
      fileUse(io, format, { role: 'input', schema: outputs[''].schema, declared: stored }, options),
      files.map((file) => file.path),
    );
  return { ...outputs, '': withPartitionColumns(io, outputs[''], files, levels) };
}

function open(io: Io, options: Options): Promise<Outputs> {
  const { path, connection } = options;
  const choosers = CONNECTORS.flatMap(({ chosenBy }) => chosenBy);
  const given = ['path', ...choosers].filter((name) => options[name] !== undefined);
  if (given.length !== 1)
    throw jobError(`a read needs a path; or a connection, and one of ${choosers.join(', ')}`);
  const declared = loadSchema(io, options.schema);
  if (path !== undefined) return openFiles(io, { ...options, path }, declared);
  if (connection === undefined) throw jobError('connection must be given');
  const connector: Connector = CONNECTORS.find(({ chosenBy }) => chosenBy.includes(given[0]))!;
  const server = io.connection(connection);
  refuseOthers(io, options, connector.title, [readOptions, connector.readOptions]);
  return connector.read(io, server, declared, options);
}

export async function openSource(io: Io, options: Options): Promise<Outputs> {
  const outputs = await open(io, options);
  followIds(io, outputs[''].schema);
  io.provenance.deliveries = io.provenance.deliveries.map(({ isEmpty, ...delivery }) => ({
    ...delivery,
    isEmpty: () => !options.allowEmpty && isEmpty() && io.rowsOf(outputs['']) === 0,
  }));
  return outputs;
}
