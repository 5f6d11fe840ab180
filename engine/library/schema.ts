// Makes a schema of a table, of its definition in SQL, or of a sample file.
import { tmpdir } from 'node:os';
import { asRestageError, jobError, placing, runError } from '../../config/diagnostics.ts';
import { type Schema, showSchema } from '../../config/schema.ts';
import { readSettingsFile } from '../../config/settings-file.ts';
import { definedColumns } from '../io/sql/driver/definition.ts';
import { formatOf } from '../io/kinds.ts';
import { loadDefinition } from '../jobs/definition.ts';
import { surveyStage } from './stages/find-schema.ts';
import { bind } from '../jobs/bound.ts';
import type { Stage } from './run.ts';
import { Session, type SessionOptions } from '../nights/session.ts';

/** The settings of a `read`. A path that ends in .sql is a file with a CREATE TABLE. */
export type SchemaSource = Omit<Stage & { type: 'read' }, 'type'>;

async function surveyed(
  source: SchemaSource,
  options: SessionOptions & { env?: string; folder?: string },
): Promise<Schema> {
  const { path, query, format } = source;
  const guesses = path !== undefined && ['text', 'jsonl'].includes(formatOf(String(path), format).name);
  const stages = { IN: { type: 'read', ...source }, SURVEY: { type: 'survey', from: 'IN' } };
  const definition = {
    ...loadDefinition({ stages }, options.folder, options),
    name: 'schema',
    isLiteral: true,
  };
  let schema: Schema = [];
  const session = new Session(
    options,
    [tmpdir(), tmpdir()],
    [surveyStage(guesses, (found) => (schema = found))],
  );
  await session.serve(async () => {
    const { parameters } = bind(definition, new Map(), session.secrets);
    const warnings =
      guesses || query !== undefined ? [] : [...(await session.check(definition, parameters)).warnings];
    if (warnings.length > 0 || schema.length === 0) await session.run(definition, parameters);
  });
  if (schema.length === 0) throw runError('there are no columns');
  return schema;
}

/** Resolves to the text of a schema file. */
export async function inferSchema(
  source: SchemaSource,
  options: SessionOptions & { env?: string; folder?: string } = {},
): Promise<string> {
  try {
    const { path, table, connection } = source;
    if (path === undefined && connection === undefined)
      throw jobError('name a file, or a connection and a table');
    if (!/\.(sql|ddl)$/i.test(String(path))) return showSchema(await surveyed(source, options));
    const file = String(path);
    return showSchema(
      placing(
        () => ({ file }),
        () => definedColumns(readSettingsFile(file, 'file'), table?.toString()),
      ),
    );
  } catch (error) {
    throw asRestageError(error);
  }
}
