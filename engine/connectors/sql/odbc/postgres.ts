// PostgreSQL through psqlODBC, which guesses at sizes and holds whole results.
import { doubleQuoted, literal, LOCK_WAIT_SECONDS, type SqlColumn } from '../database.ts';
import { dialect, typeOf } from '../postgres.ts';
import { withCapacities } from '../postgres-types.ts';
import { postgresZoneSetting } from '../zone.ts';
import { TYPES } from './columns.ts';
import type { ColumnFacts } from './link.ts';
import { type Product, RELEASED_SAVEPOINT, type Session } from './product.ts';

const PIECE_BYTES = 2048;
const FETCHED_PIECES = 4096;

const text = (value: string): string => literal(dialect, value);

/** The brackets of a type in a query. The driver gives a size even where there is none: that of `unsized`. */
function modifierOf(
  { dataType, columnSize, decimalDigits }: ColumnFacts,
  bare: string,
  unsized: ColumnFacts[],
): string {
  if (unsized.some((own) => own.dataType === dataType && own.columnSize === columnSize) || columnSize < 1)
    return '';
  if (dataType === TYPES.numeric) return `(${columnSize},${decimalDigits})`;
  return bare.startsWith('character') ? `(${columnSize})` : '';
}

async function refined(
  session: Session,
  from: string,
  isTable: boolean,
  facts: ColumnFacts[],
): Promise<SqlColumn[]> {
  const names = facts.map((_, index) => `c${index}`);
  // COALESCE gives a domain's base type.
  const types =
    await session.query(`SELECT format_type(type, -1), EXISTS (SELECT FROM pg_enum WHERE enumtypid = type AND enumlabel = '')::int
    FROM (SELECT) one LEFT JOIN (SELECT * FROM ${from} LIMIT 0) r (${names}) ON false,
      unnest(ARRAY[${names.map((name) => `pg_typeof(COALESCE(${name}, NULL))::oid`)}]) WITH ORDINALITY t (type, place) ORDER BY place`);
  const { columns: unsized } = await session.link.result('SELECT NULL::varchar, NULL::numeric WHERE false');
  const declared = isTable
    ? await session.query(`SELECT CASE WHEN atttypmod >= 0 THEN format_type(atttypid, atttypmod) END,
          (SELECT attnum = ANY (conkey) FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p')::int
        FROM pg_attribute WHERE attrelid = ${text(from)}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`)
    : [];
  const columns = facts.map((own, index) => {
    const [[bare, hasBlankLabel], [full, isKey] = []] = [types[index] as string[], declared[index]];
    const type = typeOf(full ?? bare + modifierOf(own, bare, unsized), bare, hasBlankLabel === '1');
    return { ...type, name: own.name, nullable: own.nullable, isKey: isKey === '1' };
  });
  return isTable ? withCapacities(session, from, columns) : columns;
}

/** The server makes the lines and cuts them into pieces, so a fetch has a bound however long a value is. */
async function* copyOut(session: Session, columns: SqlColumn[], from: string): AsyncIterable<Uint8Array> {
  const fields = columns.map(({ name, type, output = String }) => {
    const value = output(doubleQuoted(name));
    // A cast to text would trim a CHAR, and spell some other types in another way.
    const field =
      type.kind === 'text' || type.kind === 'raw'
        ? `'"' || replace(concat(${value}), '"', '""') || '"'`
        : `concat(${value})`;
    return `CASE WHEN num_nulls(${doubleQuoted(name)}) = 1 THEN '\\N' ELSE ${field} END`;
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

export const postgres: Product = {
  name: 'PostgreSQL',
  probe: 'SELECT pg_backend_pid()',
  setUp: async (session) =>
    void (await session.run(
      `SET datestyle = 'ISO, YMD'; SET extra_float_digits = 3; SET standard_conforming_strings = on`,
    )),
  setZone: (session, zone) => session.run(postgresZoneSetting(zone)),
  // Constants are quicker than the driver's parameters, and it does not bend them.
  dialect,
  refined,
  beforeReading: 'SET default_transaction_read_only = on',
  copyOut,
  async lock(session, tables) {
    await session.run(`SET LOCAL lock_timeout = '${LOCK_WAIT_SECONDS}s'`);
    for (const table of tables)
      await session.run(
        `SELECT pg_advisory_xact_lock(hashtext('restage'), hashtext(${text(table)}::regclass::text))`,
      );
  },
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
