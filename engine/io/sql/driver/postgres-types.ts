// What PostgreSQL's catalog says of columns: their types, and how much they keep, down through domains, arrays, ranges and records.
import type { Capacity } from './capacity.ts';
import { type Database, literal, type SqlColumn } from './database.ts';
import { BITS, sqlType, type SqlType } from './types.ts';
import { postgresZone } from './zone.ts';

const NAME_BYTES = 63;
/** Types from this number on are not built in. */
const FIRST_OWN_TYPE = 16_384;

export const text = (value: string): string => literal({}, value);

const OUTPUTS: Record<string, string> = {
  boolean: '#::int',
  bytea: "encode(#, 'hex')",
  money: '#::numeric',
  // The cast takes its padding off.
  bpchar: '#::text',
};

const WORDINGS: Record<string, SqlColumn['wording']> = {
  boolean: (value) => `${value}::text`,
  bytea: (value) => `convert_from(${value}, 'UTF8')`,
};

/** Types of which empty text is a value. */
const WITH_BLANKS = /^(bit varying|xml|tsvector|tsquery|(.*\.)?(hstore|ltree))$/;

const numberOfBits = (value: string): string =>
  `(SELECT sum(trunc(2::numeric ^ (length(${value}) - restage_bit)) * get_bit(${value}, restage_bit - 1))
    FROM generate_series(1, length(${value})) restage_bit)`;

/** `bare` is the type without its length, by which an explicit cast would cut a value. */
function typeOf(full: string, bare: string, hasBlankLabel: boolean, valueZone: string): SqlType {
  const isFlag = full === 'bit(1)';
  const known = sqlType(
    full.endsWith(']') ? 'array' : bare === 'money' ? 'numeric' : isFlag ? 'boolean' : full,
  );
  return {
    ...known,
    ...(!isFlag && /^("bit"|bit varying)$/.test(bare) && { type: BITS, asNumber: numberOfBits }),
    isForeign: known.isForeign && !hasBlankLabel && !WITH_BLANKS.test(bare),
    output: (value) =>
      bare === 'timestamp with time zone'
        ? `${value} AT TIME ZONE ${postgresZone(valueZone)}`
        : (OUTPUTS[isFlag ? 'boolean' : bare] ?? '#').replace('#', () => value),
    isPadded: bare === 'bpchar',
    input: (value) => `${value}::${bare}`,
    wording: isFlag ? (value) => `(${value} = B'1')::text` : WORDINGS[bare],
  };
}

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
    if (kind === 'record') return { kind, fields };
    return kind === 'domain' ? fields[0] : { kind: 'list', item: fields[0]! };
  };
  const members = [];
  for (const row of rows as string[][]) members.push({ spelling: row[0], capacity: await capacityOf(row) });
  return members;
}

/** `columns` are all of the table's. */
async function withCapacities(database: Database, table: string, columns: SqlColumn[]): Promise<SqlColumn[]> {
  const members = await membersOf(database, columnsOf(`${text(table)}::regclass`));
  return columns.map((column, at) => {
    const { spelling, capacity } = members[at];
    const inner = capacity?.kind === 'list' ? capacity.item : capacity;
    if (inner?.kind !== 'interval' || inner.step.endsWith(' s')) return { ...column, capacity };
    // To COPY, 5 in an INTERVAL DAY is five days. A cast takes it for seconds, and then drops them.
    const input = (value: string): string =>
      `(SELECT v FROM json_to_record(json_build_object('v', ${value}::text)) r (v ${spelling}))`;
    return { ...column, capacity, input };
  });
}

/** The columns of a table, or else of a query. For a domain, `dataTypeID` is that of its base type. */
export async function describedColumns(
  database: Database,
  table: string | undefined,
  fields: { name: string; dataTypeID: number; dataTypeModifier: number }[],
  valueZone: string,
): Promise<SqlColumn[]> {
  if (fields.length === 0) return [];
  const given = fields.map(
    ({ name, dataTypeID, dataTypeModifier }, at) =>
      `(${at}, ${text(name)}, ${dataTypeID}::oid, ${dataTypeModifier})`,
  );
  // The last says whether it has members, which may be instants.
  const rows =
    await database.query(`SELECT format_type(type, coalesce(nullif(atttypmod, -1), modifier)), format_type(type, -1),
      attnotnull, to_jsonb(a) ->> 'attidentity', to_jsonb(a) ->> 'attgenerated',
      (SELECT attnum = ANY (conkey) FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p'),
      EXISTS (SELECT FROM pg_enum WHERE enumtypid = type AND enumlabel = ''),
      (SELECT oid >= ${FIRST_OWN_TYPE} AND typcategory IN ('A', 'C', 'R') FROM pg_type WHERE oid = type)
    FROM (VALUES ${given}) f (place, name, type, modifier)
      LEFT JOIN pg_attribute a ON attrelid = ${table ? text(table) : 'NULL'}::regclass AND attname = name::name ORDER BY place`);
  const columns = rows.map(
    ([full, bare, isRequired, identity, generated, isKey, hasBlankLabel, hasMembers], at) => ({
      ...typeOf(full!, bare!, hasBlankLabel === 't', valueZone),
      name: fields[at].name,
      nullable: isRequired !== 't',
      isKey: isKey === 't',
      isComputed: Boolean(generated),
      isFixed: identity === 'a',
      isInstant: hasMembers === 't' || /with time zone|^tstz/.test(bare!),
    }),
  );
  return table ? withCapacities(database, table, columns) : columns;
}
