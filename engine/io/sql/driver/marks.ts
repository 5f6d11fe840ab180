// A load leaves marks in a table of the database, in the same transaction as its rows. A mark is a name, a colon and facts.
import { parseDataType } from '../../../../config/data-type.ts';
import { runError } from '../../../../config/diagnostics.ts';
import type { Schema } from '../../../../config/schema.ts';
import type { Database, Dialect } from './database.ts';
import { findTable, newName } from './open.ts';

const MARKS = 'restage_commits';

export function createTable(dialect: Dialect, name: string, schema: Schema, key: number[] = []): string {
  const nameAt = (index: number): string => dialect.quote(newName(dialect, schema[index].name));
  const columns = schema.map(({ type, nullable }, index) => {
    const isKey = key.includes(index);
    return `${nameAt(index)} ${dialect.typeName(type, isKey)}${nullable && !isKey ? '' : ' NOT NULL'}`;
  });
  const primary = key.length > 0 ? [`PRIMARY KEY (${key.map(nameAt).join(', ')})`] : [];
  return `CREATE TABLE ${name} (${[...columns, ...primary].join(', ')}) ${dialect.tableOptions ?? ''}`.trim();
}

const marksIn = (dialect: Dialect): string => dialect.quote(newName(dialect, MARKS));

/** Call it outside a transaction. */
export async function requireMarksTable(database: Database): Promise<void> {
  if (await findTable(database, MARKS)) return;
  const { dialect } = database;
  const sql = createTable(
    dialect,
    marksIn(dialect),
    [{ name: 'mark', type: parseDataType('string[max=64]'), nullable: false }],
    [0],
  );
  await database.run(sql).catch(async (error: Error) => {
    // Another run may have just made it.
    if (await findTable(database, MARKS)) return;
    throw runError(
      `the table ${MARKS}, which keeps a rerun from loading twice, cannot be created: ${error.message}`,
      {
        hint: `Have it created, and let this user select, insert and delete there: ${sql}`,
      },
    );
  });
}

const startingWith = (start: string): string => `mark LIKE '${start}%'`;

export async function marksFrom(database: Database, start: string): Promise<string[]> {
  const rows = await database.query(
    `SELECT mark FROM ${marksIn(database.dialect)} WHERE ${startingWith(start)}`,
  );
  return rows.map(([mark]) => mark!.trimEnd());
}

export async function removeMarks(database: Database, start: string): Promise<void> {
  await database.run(`DELETE FROM ${marksIn(database.dialect)} WHERE ${startingWith(start)}`);
}

/** It takes the place of any mark of that name. */
export async function leaveMark(database: Database, name: string, facts: string[]): Promise<void> {
  await removeMarks(database, `${name}:`);
  await database.run(`INSERT INTO ${marksIn(database.dialect)} VALUES ('${[name, ...facts].join(':')}')`);
}

/** Gives a mark's facts. If another transaction that asked for them is still under way, this waits for it. */
export async function takeMark(database: Database, name: string): Promise<string[] | undefined> {
  const table = marksIn(database.dialect);
  await database.run(`INSERT INTO ${table} VALUES ('${name}')`);
  await database.run(`DELETE FROM ${table} WHERE mark = '${name}'`);
  return (await marksFrom(database, `${name}:`))[0]?.split(':').slice(1);
}
