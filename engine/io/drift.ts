// What a read does with a column that its source did not have before.
import { runError, showValue } from '../../config/diagnostics.ts';
import { indexOfColumn, namesOf, sameName, type Schema } from '../../config/schema.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import type { Link } from '../logical/link.ts';
import { project } from '../logical/project.ts';
import type { Io } from './io.ts';

export type Drift = 'fail' | 'ignore' | 'add';

export const DRIFT_HINT = 'To pass a new column over, set drift: ignore. To take it in, set drift: add.';

function newColumnError(names: string[], file?: string): Error {
  return runError(`there is a new column: ${names.map(showValue).join(', ')}`, {
    at: file === undefined ? undefined : { file },
    hint: DRIFT_HINT,
  });
}

/** The schema to read with, given the source's own columns. Added ones come last, and may be null. */
export function withDrift(
  declared: SchemaFile,
  own: Schema,
  drift: Drift | undefined,
  file?: string,
): SchemaFile {
  const added = own.filter(({ name }) => indexOfColumn(declared.fields, name) < 0);
  if (drift === 'fail' && added.length > 0) throw newColumnError(namesOf(added), file);
  const fields = added.map(({ name, type }) => ({ name, type, nullable: true, properties: new Map() }));
  return drift === 'add' ? { ...declared, fields: [...declared.fields, ...fields] } : declared;
}

/** For a read with no schema: the columns of its first night stand for one. With `add`, the new ones join them. */
export function withKnownColumns(io: Io, rows: Link, drift: Drift): Link {
  const { night, look } = io.job;
  const ledger = night ?? look?.ledger;
  if (!ledger || rows.blank) return rows;
  const [name, names] = [`${ledger.series} ${io.name}`, namesOf(rows.schema)];
  const known = ledger.recall('columns', name) ?? names;
  const added = names.filter((own) => !known.some((other) => sameName(own, other)));
  night?.note('columns', name, () => (drift === 'add' ? [...known, ...added] : known));
  if (added.length === 0 || drift === 'add') return rows;
  if (drift === 'fail') throw newColumnError(added, rows.file);
  const kept = [...names.keys()].filter((index) => !added.includes(names[index]));
  return {
    ...project(
      io,
      rows,
      kept.map((index) => rows.schema[index]),
      kept,
    ),
    file: rows.file,
  };
}
