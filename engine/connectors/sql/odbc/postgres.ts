// PostgreSQL through psqlODBC, which guesses at sizes and holds whole results.
import { doubleQuoted, literal, type SqlColumn } from '../database.ts';
import { dialect, HAS_MEMBERS, typeOf, ZONED_TYPE } from '../postgres.ts';
import { advanceSequences } from '../postgres-sequences.ts';
import { inValueZone, lockTables, setUpSession, uniqueKeysOf } from '../postgres-session.ts';
import { withCapacities } from '../postgres-types.ts';
import { withSetting } from './connection-string.ts';
import { TYPES } from './columns.ts';
import type { ColumnFacts } from './link.ts';
import { type Product, RELEASED_SAVEPOINT, type Session } from './product.ts';

/** With these the catalog's answers come whole, and an error undoes no more than its statement. */
const SETTINGS = {
  UnknownsAsLongVarchar: 1,
  TextAsLongVarchar: 1,
  BoolsAsChar: 0,
  UseDeclareFetch: 0,
  Protocol: '7.4-2',
};
const PIECE_BYTES = 2048;
const FETCHED_PIECES = 4096;

const text = (value: string): string => literal(dialect, value);

/** The brackets of a type in a query. The driver gives a number a size even where it has none: that of `unsized`. */
function modifierOf(
  { dataType, columnSize, decimalDigits }: ColumnFacts,
  bare: string,
  unsized: ColumnFacts[],
): string {
  if (unsized.some((own) => own.dataType === dataType && own.columnSize === columnSize) || columnSize < 1)
    return '';
  if (dataType === TYPES.numeric) return `(${columnSize},${decimalDigits})`;
  return /^(character varying|bpchar)$/.test(bare) ? `(${columnSize})` : '';
}

async function refined(
  session: Session,
  from: string,
  isTable: boolean,
  facts: ColumnFacts[],
): Promise<SqlColumn[]> {
  const names = facts.map((_, index) => `c${index}`);
  // COALESCE gives a domain's base type.
  const types = await session.query(`SELECT format_type(type, -1),
      EXISTS (SELECT FROM pg_enum WHERE enumtypid = type AND enumlabel = ''), (SELECT ${HAS_MEMBERS} FROM pg_type WHERE oid = type)
    FROM (SELECT) one LEFT JOIN (SELECT * FROM ${from} LIMIT 0) r (${names}) ON false,
      unnest(ARRAY[${names.map((name) => `pg_typeof(COALESCE(${name}, NULL))::oid`)}]) WITH ORDINALITY t (type, place)
    ORDER BY place`);
  const { columns: unsized } = await session.link.result(
    'SELECT NULL::varchar, NULL::bpchar, NULL::numeric WHERE false',
  );
  const declared = isTable
    ? await session.query(`SELECT CASE WHEN atttypmod >= 0 THEN format_type(atttypid, atttypmod) END,
          (SELECT attnum = ANY (conkey) FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p'), row_to_json(a) ->> 'attgenerated'
        FROM pg_attribute a WHERE attrelid = ${text(from)}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`)
    : [];
  const columns = facts.map((own, index) => {
    const [[bare, hasBlankLabel, hasMembers], [full, isKey, generated] = []] = [
      types[index] as string[],
      declared[index],
    ];
    return {
      ...typeOf(
        full ?? bare + modifierOf(own, bare, unsized),
        bare,
        hasBlankLabel === 't',
        session.zones.values,
      ),
      name: own.name,
      nullable: own.nullable,
      isKey: isKey === 't',
      isComputed: Boolean(generated),
      isInstant: hasMembers === 't' || ZONED_TYPE.test(bare),
    };
  });
  return isTable ? withCapacities(session, from, columns) : columns;
}

/** The server makes the lines and cuts them into pieces, so a fetch has a bound however long a value is. */
async function* copyOut(session: Session, columns: SqlColumn[], from: string): AsyncIterable<Uint8Array> {
  const fields = columns.map(({ name, type, output = String }) => {
    const value = output(doubleQuoted(name));
    // A cast to text would spell some types in another way.
    const field =
      type.kind === 'text' || type.kind === 'raw'
        ? `'"' || replace(concat(${value}), '"', '""') || '"'`
        : `concat(${value})`;
    return `CASE WHEN ${doubleQuoted(name)} IS NOT DISTINCT FROM NULL THEN '\\N' ELSE ${field} END`;
  });
  const lines = `SELECT convert_to(${fields.join(" || ',' || ")} || chr(10), 'UTF8') AS line FROM ${from} OFFSET 0`;
  const piece = `substring(line, generate_series(1, length(line), ${PIECE_BYTES}), ${PIECE_BYTES})`;
  await session.run('SET LOCAL cursor_tuple_fraction = 1');
  await session.run(
    `DECLARE restage NO SCROLL CURSOR FOR SELECT encode(${piece}, 'hex')::varchar(${2 * PIECE_BYTES}) FROM (${lines}) lines`,
  );
  for (;;) {
    const pieces = await session.link.result(`FETCH ${FETCHED_PIECES} FROM restage`, [], 4 * PIECE_BYTES + 2);
    yield Buffer.from(pieces.map(([hex]) => hex).join(''), 'hex');
    if (pieces.length < FETCHED_PIECES) break;
  }
  await session.run('CLOSE restage');
}

export const product: Product = {
  configured: (given) =>
    Object.entries(SETTINGS).reduce((all, [name, value]) => withSetting(all, name, value), given),
  async setUp(session, atMs) {
    await setUpSession((sql) => session.run(sql), session.zones, atMs);
    return {
      uniqueKeysOf: (table) => uniqueKeysOf(session, table),
      inValueZone: (work) => inValueZone(session, session.zones, work),
      advanceSequences: (table) => advanceSequences(session, table),
    };
  },
  hasZones: true,
  truths: ['f', 't'],
  // A policy refuses a row with the code for a missing privilege.
  faultOf: ({ state, message }) =>
    state === '42501' && message.includes('row-level security') ? 'row' : undefined,
  // Constants are quicker than the driver's parameters, and it does not bend them.
  dialect,
  refined,
  beforeReading: 'SET default_transaction_read_only = on',
  copyOut,
  lock: lockTables,
  savepoint: RELEASED_SAVEPOINT,
  staging: {
    async create(session, name, { columns }) {
      await session.run(
        `CREATE TABLE pg_temp.${name} (op text, ${columns.map((_, index) => `c${index} text`)}) ON COMMIT DROP`,
      );
      return `pg_temp.${name}`;
    },
    clear: (name) => `TRUNCATE ${name}`,
    analyze: (name) => `ANALYZE ${name} (op)`,
    value: ({ input }, staged) => input!(staged),
  },
};
