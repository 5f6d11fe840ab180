// Moves the sequences that number a table's rows past the numbers that a load has given them.
import { type Database, doubleQuoted, type Table } from './database.ts';
import { text } from './postgres-types.ts';

interface PlanNode {
  Schema?: string;
  Output?: string[];
  Plans?: PlanNode[];
  'Relation Name'?: string;
}

/** The table and the column behind a column of a simple view. Any other column is itself. */
async function originOf(database: Database, table: string, column: string): Promise<[string, string]> {
  const [[plan]] = await database.query(
    `EXPLAIN (VERBOSE, FORMAT JSON) SELECT ${doubleQuoted(column)} FROM ${table}`,
  );
  let [{ Plan: scan }] = JSON.parse(plan!) as [{ Plan: PlanNode }];
  while (!scan['Relation Name'] && scan.Plans?.length === 1) [scan] = scan.Plans;
  const [, quoted, plain] = /(?:^|\.)(?:"((?:[^"]|"")+)"|(\w+))$/.exec(scan.Output?.[0] ?? '') ?? [];
  const own = plain ?? quoted?.replaceAll('""', '"');
  return own && scan['Relation Name']
    ? [[scan.Schema!, scan['Relation Name']].map(doubleQuoted).join('.'), own]
    : [table, column];
}

/** Those of an identity, of a serial, and of any default that is just nextval. */
const sequencesOf = (table: string, column: string): string => `
  SELECT seqrelid::regclass, seqincrement > 0, seqmin, seqmax, seqstart,
    has_sequence_privilege(seqrelid, 'UPDATE'), has_sequence_privilege(seqrelid, 'SELECT'),
    CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) END
  FROM pg_sequence, pg_attribute a LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attrelid = ${text(table)}::regclass AND attname = ${text(column)} AND seqrelid IN (
    SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid
      AND (refobjid, refobjsubid, deptype) = (a.attrelid, a.attnum, 'i')
    UNION ALL SELECT refobjid FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid
      AND refclassid = 'pg_class'::regclass AND pg_get_expr(adbin, adrelid) ~ '^\\(*nextval\\([^()]*\\)(\\)::\\w+)?$')`;

/** Gives the sequences that are behind, and that this user may not move. None is ever moved back. */
export async function advanceSequences(database: Database, { name, columns }: Table): Promise<string[]> {
  const numbered = columns.filter(({ type }) => type.kind === 'integer' || type.kind === 'decimal');
  const [[isView, defaulted]] = await database.query(`SELECT relkind = 'v',
      (SELECT coalesce(json_agg(attname), '[]') FROM pg_attribute WHERE attrelid = c.oid AND (atthasdef OR attidentity <> ''))
    FROM pg_class c WHERE oid = ${text(name)}::regclass`);
  const stuck: string[] = [];
  for (const { name: column } of numbered) {
    const hasDefault = (JSON.parse(defaulted!) as string[]).includes(column);
    if (!hasDefault && isView !== 't') continue;
    const origin: [string, string] = hasDefault ? [name, column] : await originOf(database, name, column);
    for (const [sequence, rises, least, most, start, maySet, mayRead, given] of await database.query(
      sequencesOf(...origin),
    )) {
      const [key, step] = [doubleQuoted(column), rises === 't' ? 1n : -1n];
      const [[loaded]] = await database.query(
        `SELECT trunc(${step > 0 ? 'max' : 'min'}(${key})::numeric)::text FROM ${name} WHERE ${key} BETWEEN ${least} AND ${most}`,
      );
      // One that has given no number since it was restarted says where it stands only to those who may read it.
      const [[next]] =
        given === null && mayRead === 't'
          ? await database.query(`SELECT last_value FROM ${sequence}`)
          : [[start]];
      const last = given === null ? BigInt(next!) - step : BigInt(given);
      if (loaded === null || (BigInt(loaded) - last) * step <= 0n) continue;
      if (maySet !== 't' || (given === null && mayRead !== 't')) stuck.push(sequence!);
      else await database.run(`SELECT setval(${text(sequence!)}, ${loaded})`);
    }
  }
  return stuck;
}
