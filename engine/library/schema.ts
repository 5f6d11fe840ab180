// Makes a schema of a table, of its definition in SQL, or of a sample file.
import { tmpdir } from 'node:os';
import { isCopybook, parseCopybook, showCopybook } from '../../config/copybook/index.ts';
import { jobError, placing, runError } from '../../config/diagnostics.ts';
import type { ProjectChoice } from '../../config/project.ts';
import { type Schema, showSchema } from '../../config/schema.ts';
import { readSettingsFile } from '../../config/settings-file.ts';
import { isArchive } from '../io/files/file-kind.ts';
import { formatOf } from '../io/kinds.ts';
import { definedColumns } from '../io/sql/driver/definition.ts';
import { bind } from '../jobs/bound.ts';
import { Session, type SessionOptions } from '../nights/session.ts';
import { builtInJob } from './built-in-job.ts';
import type { Stage } from './run.ts';
import { findSchemaStage } from './stages/find-schema.ts';

/** The settings of a `read`. A path that ends in .sql is a file with a CREATE TABLE. */
export type SchemaSource = Omit<Stage & { type: 'read' }, 'type'>;

type Options = SessionOptions & ProjectChoice;

async function schemaOfRows(source: SchemaSource, options: Options): Promise<Schema> {
  const { path, format, member } = source;
  const isUntyped = path !== undefined && Boolean(formatOf(String(member ?? path), format).isUntyped);
  if (isUntyped && (member !== undefined || isArchive(String(path)))) {
    // Only the members tell whether they have types of their own.
    const own = await schemaFound(source, options, false);
    if (own.some(({ type }) => type.kind !== 'text')) return own;
  }
  return schemaFound(source, options, isUntyped);
}

async function schemaFound(source: SchemaSource, options: Options, guesses: boolean): Promise<Schema> {
  const stages = { IN: { type: 'read', ...source }, SCHEMA: { type: 'find schema', from: 'IN' } };
  const definition = builtInJob('schema', stages, options);
  let schema: Schema = [];
  const stage = findSchemaStage(guesses, (found) => (schema = found));
  const session = new Session({ ...options, stageTypes: [stage] }, [tmpdir(), tmpdir()]);
  await session.serve(async () => {
    const { parameters } = bind(definition, new Map(), session.secrets);
    const warnings =
      guesses || source.query !== undefined
        ? []
        : [...(await session.check(definition, parameters)).warnings];
    if (warnings.length > 0 || schema.length === 0) await session.run(definition, parameters);
  });
  if (schema.length === 0) throw runError('there are no columns');
  return schema;
}

/** Resolves to the text of a schema file; or for a copybook, to a table of its columns and their offsets. */
export async function inferSchema(source: SchemaSource, options: Options = {}): Promise<string> {
  const { path, table, connection } = source;
  if (path === undefined && connection === undefined)
    throw jobError('name a file, or a connection and a table');
  if (isCopybook(String(path))) {
    const group = source.group === undefined ? undefined : String(source.group).split(',');
    const settings = { group, rows: source.rows?.toString(), decimalSeparator: source.decimalSeparator };
    return showCopybook(
      parseCopybook(String(path), (file) => readSettingsFile(file, 'copybook', false), settings),
    );
  }
  if (!/\.(sql|ddl)$/i.test(String(path))) return showSchema(await schemaOfRows(source, options));
  const file = String(path);
  return showSchema(
    placing(
      () => ({ file }),
      () => definedColumns(readSettingsFile(file, 'file'), table?.toString()),
    ),
  );
}
