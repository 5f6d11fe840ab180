import { jobError, showCount } from '../../config/diagnostics.ts';
import { allColumns, repeatedName } from '../../config/schema.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import { fitToSchema } from '../logical/derive.ts';
import type { Link } from '../logical/link.ts';
import { project } from '../logical/project.ts';
import { rejectPolicy, type Sifted } from '../logical/rejects.ts';
import type { WriteOptions } from './files/options.ts';
import { plainSchema } from './files/text-format.ts';
import type { Io } from './io.ts';

/** For the setting `columns`. */
export function requireNames(io: Io, link: string, width: number, names: string[]): void {
  const [twice, at] = [repeatedName(names), io.position(['columns'])];
  if (twice) throw jobError(`${twice} is named twice`, { at });
  if (names.length !== width)
    throw jobError(`${link} has ${showCount(width, 'column')}, and they are to go into ${names.length}`, {
      at,
    });
}

/** The rows under the names and the types that a write's settings give them, as the report counts them. */
export function rowsToWrite(
  io: Io,
  given: Link,
  declared: SchemaFile | undefined,
  { from, columns }: WriteOptions,
): Sifted {
  let input = given;
  if (columns && !given.blank) {
    requireNames(io, from, given.schema.length, columns);
    input = project(
      io,
      given,
      given.schema.map((field, index) => ({ ...field, name: columns[index] })),
      allColumns(given.schema),
    );
  }
  const schema = given.blank ? undefined : declared && plainSchema(declared);
  const fitted = fitToSchema(io, input, schema, ['schema'], rejectPolicy(io, given.schema));
  io.reportRows(fitted.rows);
  return fitted;
}
