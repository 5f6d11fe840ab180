// A load leaves marks in a table of the database, in the same transaction as its rows. A mark is a name, a colon and facts.
import { parseDataType } from '../../../../config/data-type.ts';
import { runError } from '../../../../config/diagnostics.ts';
import type { Schema } from '../../../../config/schema.ts';
import type { Database, Dialect } from './database.ts';
import { findTable, newName } from './open.ts';

const MARKS = 'restage_commits';

/** A connection, and the table of marks as SQL. Its letter case depends on who made it. */
export type Marks = { database: Database; table: string };

export function createTable(dialect: Dialect, name: string, schema: Schema, key: number[] = []): string {
  const nameAt = (index: number): string => dialect.quote(newName(dialect, schema[index].name));
  const columns = schema.map(({ type, nullable }, index) => {
    const isKey = key.includes(index);
    return `${nameAt(index)} ${dialect.typeName(type, isKey)}${nullable && !isKey ? '' : ' NOT NULL'}`;
  });
  const primary = key.length > 0 ? [`PRIMARY KEY (${key.map(nameAt).join(', ')})`] : [];
  return `CREATE TABLE ${name} (${[...columns, ...primary].join(', ')}) ${dialect.tableOptions ?? ''}`.trim();
}

/** Call it outside a transaction. */
export async function requireMarks(database: Database): Promise<Marks> {
  const { dialect } = database;
  const name = dialect.quote(newName(dialect, MARKS));
  const column = { name: 'mark', type: parseDataType('string[max=64]'), nullable: false };
  const sql = createTable(dialect, name, [column], [0]);
  let found = await findTable(database, MARKS);
  if (!found)
    await database.run(sql).catch(async ({ message }: Error) => {
      // Another run may have just made it.
      if ((found = await findTable(database, MARKS))) return;
      throw runError(
        `the table ${MARKS}, which keeps a rerun from loading twice, cannot be created: ${message}`,
        {
          hint: `Have it created, and let this user select, insert and delete there: ${sql}`,
        },
      );
    });
  return { database, table: found?.name ?? name };
}

export async function marksFrom({ database, table }: Marks, start: string): Promise<string[]> {
  const rows = await database.query(`SELECT mark FROM ${table} WHERE mark LIKE '${start}%'`);
  return rows.map(([mark]) => mark!.trimEnd());
}

export async function removeMarks({ database, table }: Marks, start: string): Promise<void> {
  await database.run(`DELETE FROM ${table} WHERE mark LIKE '${start}%'`);
}

/** It takes the place of any mark of that name. */
export async function leaveMark(marks: Marks, name: string, facts: string[]): Promise<void> {
  await removeMarks(marks, `${name}:`);
  await marks.database.run(`INSERT INTO ${marks.table} VALUES ('${[name, ...facts].join(':')}')`);
}

/** Gives a mark's facts. If another transaction that asked for them is still under way, this waits for it. */
export async function takeMark(marks: Marks, name: string): Promise<string[] | undefined> {
  const { database, table } = marks;
  await database.run(`INSERT INTO ${table} VALUES ('${name}')`);
  await database.run(`DELETE FROM ${table} WHERE mark = '${name}'`);
  return (await marksFrom(marks, `${name}:`))[0]?.split(':').slice(1);
}
