// Hands a `write`'s rows to the format or the connector that it names.
import { jobError } from '../../config/diagnostics.ts';
import { type Field, sameName } from '../../config/schema.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import type { Link } from '../logical/link.ts';
import { repartition } from '../logical/partitioning.ts';
import { isArchive } from './files/file-kind.ts';
import { fileUse } from './files/file-use.ts';
import { fileWriteOptions, placeWriteOptions, writeOptions, type WriteOptions } from './files/options.ts';
import { stageFile } from './files/staged-file.ts';
import { loadSchema, refuseSettings } from './files/text-format.ts';
import type { Io } from './io.ts';
import type { Connector } from './kind.ts';
import { CONNECTORS, formatOf, refuseOthers } from './kinds.ts';
import { withoutPartitionColumns } from './partition-rows.ts';
import { rowsToWrite } from './rows-to-write.ts';
import { isObjectPath } from './s3/object-path.ts';
import { modeFor } from './state/append-once.ts';

type Options = WriteOptions & Record<string, unknown> & { path?: string; format?: string };

export async function writeFile(
  io: Io,
  input: Link,
  declared: SchemaFile | undefined,
  given: Options & { path: string },
): Promise<void> {
  const { path, mode = 'replace', tablePartition = {} } = given;
  const format = formatOf(path, given.format);
  if (!format.write || (isArchive(path) && !given.format))
    throw jobError(`write cannot make ${format.write ? 'a ZIP archive' : format.title}`, {
      hint: `Give the file another ending, such as ${format.write ? '.gz' : '.jsonl'}, or set format.`,
    });
  const shared = [{ format }, writeOptions, fileWriteOptions, format.isLocal ? {} : placeWriteOptions];
  refuseOthers(io, given, format.title, [...shared, format.writeOptions]);
  if (!isObjectPath(path)) refuseSettings(io, given, ['connection'], 'a path that does not start with s3://');
  else if (format.isLocal)
    throw jobError(`${format.title} must be on this machine`, { hint: 'Write Parquet instead.' });
  if (mode === 'upsert' || mode === 'apply')
    throw jobError(`${mode} is a mode for tables`, {
      at: io.position(['mode']),
      hint: 'For files, see the stage apply.',
    });
  const options = { ...given, mode: modeFor(io, mode) };
  const rows = format.isLocal
    ? input
    : repartition(io, withoutPartitionColumns(io, input, tablePartition), given.partitioning);
  const isLevel = ({ name }: Field): boolean =>
    Object.keys(tablePartition).some((level) => sameName(level, name));
  const stored = declared && { ...declared, fields: declared.fields.filter((field) => !isLevel(field)) };
  const content = await format.write(io, rows, stored, options);
  if (content) stageFile(io, content, options);
  io.usesFiles(fileUse(io, format, { role: 'output', schema: rows.schema, declared: stored }, given));
}

/** Gives the reject link. */
export async function writeTarget(io: Io, input: Link, options: Options): Promise<Link> {
  const { path, connection } = options;
  const choosers = CONNECTORS.map(({ chosenBy }) => chosenBy[0]);
  const given = ['path', ...choosers].filter((name) => options[name] !== undefined);
  if (given.length !== 1)
    throw jobError(`a write needs a path; or a connection, and a ${choosers.join(' or a ')}`);
  if (path === undefined && connection === undefined) throw jobError('connection must be given');
  if (input.blank?.refusal) throw input.blank.refusal;
  const declared = loadSchema(io, options.schema, { ...options, isForWriting: true });
  if (path !== undefined) {
    const { rows, reject } = rowsToWrite(io, input, declared, options);
    await writeFile(io, rows, declared, { ...options, path });
    return reject;
  }
  const connector: Connector = CONNECTORS[choosers.indexOf(given[0])];
  refuseOthers(io, options, connector.title, [writeOptions, connector.writeOptions]);
  return connector.write(io, input, declared, options);
}
