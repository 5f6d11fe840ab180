// Finds what a `read` names, and hands it to its format or connector.
import type { CopybookSettings } from '../../config/copybook/index.ts';
import { jobError, showPath } from '../../config/diagnostics.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import { checksumOf } from '../../partitions/kernels/checksum.ts';
import { fitToSchema } from '../logical/derive.ts';
import type { Outputs } from '../logical/link.ts';
import { NO_REJECTS } from '../logical/rejects.ts';
import { withDrift, withKnownColumns } from './drift.ts';
import { isArchive } from './files/file-kind.ts';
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
import { loadSchema, plainSchema, refuseSettings } from './files/text-format.ts';
import type { Io } from './io.ts';
import type { Connector, FileFormat, Found } from './kind.ts';
import { CONNECTORS, formatOf, refuseOthers } from './kinds.ts';
import { fetchObjects } from './s3/fetch.ts';
import { isObjectPath } from './s3/object-path.ts';
import { followIds, openDelivery } from './state/delivery.ts';

type Options = ReadOptions &
  Partial<FileReadOptions> &
  CopybookSettings &
  Record<string, unknown> & { format?: string };

const NO_COLUMNS: SchemaFile = { fields: [], properties: new Map() };

/** The one format of the files that a read takes together. */
function commonFormat(paths: string[], given?: string): FileFormat {
  const format = formatOf(paths[0], given);
  const other = paths.find((path) => formatOf(path, given) !== format);
  if (other === undefined) return format;
  throw jobError(
    `${showPath(paths[0])} is ${format.title}, but ${showPath(other)} is ${formatOf(other).title}`,
    {
      hint: 'Choose one kind with a glob in path or member, or set format.',
    },
  );
}

/** A format whose files have a header deals with drift itself. Any other is first asked for its own columns, unless its schema is to choose among them. */
async function readWithDrift(
  io: Io,
  format: FileFormat,
  files: Found[],
  declared: SchemaFile | undefined,
  options: Options,
): Promise<Outputs> {
  const isChoosing = options.drift === 'ignore' && !format.isLocal;
  if (!declared || !options.drift || isChoosing || 'header' in format.readOptions)
    return format.read(io, files, declared, options);
  const own = await format.read(io, files, undefined, options);
  const wanted = withDrift(declared, own[''].schema, options.drift, files[0].name);
  if (!format.isLocal) return format.read(io, files, wanted, options);
  return { ...own, '': fitToSchema(io, own[''], plainSchema(wanted), ['schema'], NO_REJECTS).rows };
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
  const member = options.member ?? (isArchive(files?.[0]?.name ?? path) && !options.filter ? '*' : undefined);
  const found = files ?? [];
  const isUnread = member !== undefined && found.some(({ isExcerpt }) => isExcerpt);
  if (member !== undefined && files && !isUnread)
    files = await (await import('./files/zip-members.ts')).unpackMembers(io, files, member, options.optional);
  const names = files?.length && !isUnread ? files.map(({ name }) => name) : [member ?? path];
  const format = commonFormat(names, options.format);
  if (format.isLocal && (isRemote || member !== undefined || files![0]?.partition))
    throw jobError(`${format.title} must be named by its own path, on this machine`);
  const shared = [{ format }, readOptions, fileReadOptions, format.isLocal ? {} : placeReadOptions];
  // Only an archive's members tell which settings apply.
  if (member === undefined || (files?.length && !isUnread))
    refuseOthers(io, options, format.title, [...shared, format.readOptions]);
  const empty = format.withoutRows?.(io, options);
  if (!files || isUnread) return empty ?? declaredOnly(declared);
  const standing = standIn(io, options, format, empty ? NO_COLUMNS : declared, files);
  if (standing) return empty ?? standing;
  const { levels, stored } = partitionColumns(files, declared);
  const { reject, ...outputs } = await readWithDrift(io, format, files, stored, options);
  if (!isRemote && !options.filter && !empty) {
    const use = fileUse(io, format, { role: 'input', schema: outputs[''].schema, declared: stored }, options);
    io.usesFiles(
      { ...use, settings: { ...use.settings, member } },
      found.map((file) => file.path),
    );
  }
  const links = Object.entries(outputs).map(([name, link]) => [
    name,
    withPartitionColumns(io, link, files, levels),
  ]);
  return { ...Object.fromEntries(links), reject };
}

function open(io: Io, options: Options): Promise<Outputs> {
  const { path, connection } = options;
  const choosers = CONNECTORS.flatMap(({ chosenBy }) => chosenBy);
  const given = ['path', ...choosers].filter((name) => options[name] !== undefined);
  if (given.length !== 1)
    throw jobError(`a read needs a path; or a connection, and one of ${choosers.join(', ')}`);
  const declared = loadSchema(io, options.schema, options);
  if (path !== undefined) return openFiles(io, { ...options, path }, declared);
  if (connection === undefined) throw jobError('connection must be given');
  const connector: Connector = CONNECTORS.find(({ chosenBy }) => chosenBy.includes(given[0]))!;
  const server = io.connection(connection);
  refuseOthers(io, options, connector.title, [readOptions, connector.readOptions]);
  return connector.read(io, server, declared, options);
}

export async function openSource(io: Io, options: Options): Promise<Outputs> {
  const outputs = await open(io, options);
  if (options.drift && options.schema === undefined && outputs[''])
    outputs[''] = withKnownColumns(io, outputs[''], options.drift);
  const links = Object.entries(outputs).flatMap(([name, link]) => (name === 'reject' ? [] : link));
  followIds(io, links[0].schema);
  io.provenance.deliveries = io.provenance.deliveries.map(({ isEmpty, ...delivery }) => ({
    ...delivery,
    isEmpty: () =>
      !options.allowEmpty && !options.watermark && isEmpty() && links.some((link) => io.rowsOf(link) === 0),
  }));
  return outputs;
}
