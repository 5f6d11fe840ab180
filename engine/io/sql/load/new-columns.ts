// Gives a table the columns that a write has and it lacks.
import { indexOfColumn, type Schema, showField } from '../../../../config/schema.ts';
import type { Database, Table } from '../driver/database.ts';
import { exceptionsSchema } from '../driver/exceptions.ts';
import { newName } from '../driver/open.ts';
import type { TableWrite } from './table-write.ts';

/** `tables` are by the names that the writes give them, and are brought up to date. */
export async function addColumns(
  database: Database,
  writes: TableWrite[],
  tables: Map<string, Table>,
): Promise<void> {
  const { dialect } = database;
  /** Gives the columns that it has added. Another run may have added them since this one was planned. */
  const widen = async (table: string, wanted: Schema): Promise<Schema> => {
    const { name } = tables.get(table)!;
    const present = await database.describe(name, true);
    const added = wanted.filter((field) => indexOfColumn(present, field.name) < 0);
    for (const field of added)
      await database.run(
        `ALTER TABLE ${name} ADD ${dialect.quote(newName(dialect, field.name))} ${dialect.typeName(field.type, false)}`,
      );
    tables.set(table, { name, columns: await database.describe(name, true) });
    return added;
  };
  for (const { io, table, exceptions, columns } of writes.filter(({ addsColumns }) => addsColumns)) {
    const added = await widen(table, columns);
    if (exceptions) await widen(exceptions, exceptionsSchema(columns));
    if (added.length > 0) io.job.tell(`${io.name} adds to ${table}: ${added.map(showField).join(', ')}`);
  }
}
