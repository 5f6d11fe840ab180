// What PostgreSQL's catalog says of how much a table's columns keep, down through domains, arrays, ranges and records.
import type { Capacity } from './capacity.ts';
import { type Database, literal, type SqlColumn } from './database.ts';
import { sqlType } from './types.ts';

const NAME_BYTES = 63;

/** Each query of members gives their places, types and modifiers. */
const columnsOf = (relation: string): string =>
  `SELECT attnum, atttypid, atttypmod FROM pg_attribute WHERE attrelid = ${relation} AND attnum > 0 AND NOT attisdropped`;

/** By the kind of the type. */
const MEMBERS: Record<string, (type: string, modifier: string) => string> = {
  domain: (type) => `SELECT 0, typbasetype, typtypmod FROM pg_type WHERE oid = ${type}`,
  array: (type, modifier) => `SELECT 0, typelem, ${modifier} FROM pg_type WHERE oid = ${type}`,
  range: (type) => `SELECT 0, rngsubtype, -1 FROM pg_range WHERE rngtypid = ${type}`,
  multirange: (type) => `SELECT 0, rngsubtype, -1 FROM pg_range WHERE rngmultitypid = ${type}`,
  record: (type) => columnsOf(`(SELECT typrelid FROM pg_type WHERE oid = ${type})`),
};

async function plainCapacity(database: Database, spelling: string): Promise<Capacity | undefined> {
  if (spelling === 'money') {
    const [[digits, thousand]] = await database.query('SELECT scale(0::money::numeric), 1000::money::text');
    return { kind: 'money', digits: Number(digits), point: /1\.000|000,/.test(thousand!) ? ',' : '.' };
  }
  if (spelling === 'name' || spelling === '"char"')
    return { kind: 'byte', most: spelling === 'name' ? NAME_BYTES : 1 };
  const digits = Number(/\((\d+)\)/.exec(spelling)?.[1] ?? 6);
  if (/^bit\((?!1\))/.test(spelling)) return { kind: 'bits', length: digits };
  if (/^interval\b/.test(spelling)) {
    const [field] = /(year|month|day|hour|minute)$/.exec(spelling) ?? [];
    return { kind: 'interval', step: field ? `1 ${field}` : `${(10 ** -digits).toFixed(digits)} s` };
  }
  if (/^time(stamp)?\b/.test(spelling)) return { kind: 'seconds', digits };
  const { type, capacity } = sqlType(spelling);
  if (type.kind === 'date') return { kind: 'date' };
  if (type.kind === 'text' && type.length) return { kind: 'character', most: type.length };
  return capacity;
}

async function membersOf(
  database: Database,
  query: string,
): Promise<{ spelling: string; capacity?: Capacity }[]> {
  const rows = await database.query(`SELECT format_type(m.type, m.modifier), m.type::bigint, m.modifier,
      CASE typtype WHEN 'd' THEN 'domain' WHEN 'r' THEN 'range' WHEN 'm' THEN 'multirange' WHEN 'c' THEN 'record'
        WHEN 'e' THEN 'enum' ELSE CASE typcategory WHEN 'A' THEN 'array' ELSE 'plain' END END
    FROM (${query}) m (place, type, modifier) JOIN pg_type ON oid = m.type ORDER BY place`);
  const capacityOf = async ([spelling, type, modifier, kind]: string[]): Promise<Capacity | undefined> => {
    if (!MEMBERS[kind]) return kind === 'plain' ? plainCapacity(database, spelling) : undefined;
    const fields = (await membersOf(database, MEMBERS[kind](type, modifier))).map(({ capacity }) => capacity);
    if (!fields.some(Boolean)) return undefined;
    return kind === 'domain'
      ? fields[0]
      : kind === 'record'
        ? { kind, fields }
        : { kind: 'list', item: fields[0]! };
  };
  const members = [];
  for (const row of rows as string[][]) members.push({ spelling: row[0], capacity: await capacityOf(row) });
  return members;
}

/** `columns` are all of the table's. */
export async function withCapacities(
  database: Database,
  table: string,
  columns: SqlColumn[],
): Promise<SqlColumn[]> {
  const members = await membersOf(database, columnsOf(`${literal({}, table)}::regclass`));
  return columns.map((column, at) => {
    const { spelling, capacity } = members[at];
    const inner = capacity?.kind === 'list' ? capacity.item : capacity;
    if (inner?.kind !== 'interval' || inner.step.endsWith(' s')) return { ...column, capacity };
    // To COPY, 5 in an INTERVAL DAY is five days. A cast takes it for seconds, and then drops them.
    const input = (text: string): string =>
      `(SELECT v FROM json_to_record(json_build_object('v', ${text}::text)) r (v ${spelling}))`;
    return { ...column, capacity, input };
  });
}
