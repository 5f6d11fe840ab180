// Reads the rows that a case gives in place of a source.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type DataType, parseColumnType, showType, STRING } from '../../../config/data-type.ts';
import { indexOfColumn, requireColumn, type Schema } from '../../../config/schema.ts';
import { cast } from '../../expression/coercion.ts';
import { constant } from '../../expression/expression.ts';
import type { Io } from '../../io/io.ts';
import { formatOf } from '../../io/kinds.ts';
import { openSource } from '../../io/sources.ts';
import type { Stage } from '../../jobs/stage-list.ts';
import { derive, valuesOf } from '../../logical/derive.ts';
import type { Outputs } from '../../logical/link.ts';
import { type Cell, parseRows } from '../develop/csv.ts';
import type { Given } from './test-file.ts';

/** What a column has that may not be null, and that a case leaves out. */
const BLANKS: Partial<Record<DataType['kind'], string>> = {
  text: '',
  raw: '',
  date: '1970-01-01',
  time: '00:00:00',
  timestamp: '1970-01-01 00:00:00',
};

export const namesGiven = ({ rows }: Given): string[] =>
  (parseRows(rows, 1)[0] ?? []).map((name) => name?.trim() ?? '');

/** The columns as the case alone tells them: text, unless it has a type for them. */
export function schemaGiven(given: Given, nullable: boolean): Schema {
  const typed = Object.entries(given.schema ?? {}).map(([name, spelling]) => ({
    name,
    nullable: false,
    ...parseColumnType(spelling),
  }));
  const named = namesGiven(given).map(
    (name) => typed[indexOfColumn(typed, name)] ?? { name, type: STRING, nullable },
  );
  return [...named, ...typed.filter((field) => !named.includes(field))];
}

/** For a read with no schema, unless its source has types of its own. Only JSON has nulls without being told of them. */
export function textSchemaGiven(given: Given, { options }: Stage): Schema | undefined {
  const { path, format, member, nulls } = options as Record<string, string | undefined>;
  const own = path === undefined ? undefined : formatOf(member ?? path, format);
  return own?.isUntyped ? schemaGiven(given, nulls !== undefined || own.name.startsWith('json')) : undefined;
}

/** A reader passes over blank lines, so the nulls of a lone column are spelt out, and its values quoted. */
function asFile(given: Given, fields: Schema): { text: string; nulls: string } {
  const lines = fields.length === 1 ? parseRows(given.rows) : [];
  if (!lines.some(([cell]) => cell === null))
    return { text: given.rows.replace(/[^\n]$/, '$&\n'), nulls: '' };
  const spelt = (cell: Cell): string =>
    cell === null && fields[0].nullable ? 'null' : `"${(cell ?? '').replaceAll('"', '""')}"`;
  return { text: lines.map((cells) => `${cells.map(spelt).join()}\n`).join(''), nulls: 'null' };
}

/** `settings` are those of the read, of which the few that say what a value means still hold. */
export async function planGiven(
  io: Io,
  given: Given,
  schema: Schema,
  path: string,
  settings: Record<string, unknown> = {},
): Promise<Outputs> {
  const names = namesGiven(given);
  const fields =
    names.length > 0 ? names.map((name) => schema[requireColumn(schema, name, io.name)]) : schema;
  const { text, nulls } = asFile(given, fields);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  // Nothing is left to be detected: a row may look like a header or a title, or have only nulls.
  const { '': rows, reject } = await openSource(io, {
    path,
    format: 'text',
    compression: 'none',
    header: false,
    skipHead: Math.min(1, names.length),
    delimiter: ',',
    finalDelimiter: '',
    nulls,
    allowEmpty: settings.allowEmpty as boolean | undefined,
    unchanged: settings.unchanged,
    schema: Object.fromEntries(
      fields.map(({ name, type, nullable }) => [name, `${nullable ? 'nullable ' : ''}${showType(type)}`]),
    ),
  });
  if (String(fields.map(({ name }) => name)) === String(schema.map(({ name }) => name)))
    return { '': rows, reject };
  const columns = schema.map(({ name, type, nullable }) => {
    const blank = nullable ? constant(null, type) : cast(constant(BLANKS[type.kind] ?? '0'), type);
    return { name, expression: valuesOf(rows)[indexOfColumn(fields, name)] ?? blank };
  });
  return { '': derive(io, rows, columns), reject };
}
