// PostgreSQL through psqlODBC, which guesses at sizes and holds whole results.
import { holdsBytes } from '../../../../../config/data-type.ts';
import { doubleQuoted, type SqlColumn } from '../database.ts';
import { nullMarkOf } from '../fetched.ts';
import { abilitiesOf, dialect, lockTables, relationsOf, setUpSession } from '../postgres-session.ts';
import { newStage } from '../postgres-stage.ts';
import { describedColumns } from '../postgres-types.ts';
import { insertLines } from '../row-statements.ts';
import { TYPES } from './columns.ts';
import type { Product, Session } from './product.ts';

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

/** PostgreSQL adds this to a length, or to a precision and a scale, to make a type's modifier. */
const MODIFIER_BASE = 4;
const CHARACTER_TYPES = /^(character varying|bpchar)$/;

const describe: Product['describe'] = async (session, from, isTable, facts) => {
  const names = facts.map((_, index) => `c${index}`);
  // COALESCE gives a domain's base type.
  const types = await session.query(`SELECT type::bigint, format_type(type, -1)
    FROM (SELECT) one LEFT JOIN (SELECT * FROM ${from} LIMIT 0) r (${names}) ON false,
      unnest(ARRAY[${names.map((name) => `pg_typeof(COALESCE(${name}, NULL))::oid`)}]) WITH ORDINALITY t (type, place)
    ORDER BY place`);
  // The driver gives a size even where there is none.
  const unsized = await session.link.result('SELECT NULL::varchar, NULL::bpchar, NULL::numeric WHERE false');
  const fields = facts.map(({ name, dataType, columnSize, decimalDigits }, index) => {
    const [type, bare] = types[index];
    const isSized = !unsized.columns.some(
      (own) => own.dataType === dataType && own.columnSize === columnSize,
    );
    const length = CHARACTER_TYPES.test(bare!) ? columnSize : 0;
    const size = dataType === TYPES.numeric ? (columnSize << 16) + decimalDigits : length;
    return {
      name,
      dataTypeID: Number(type),
      dataTypeModifier: isSized && size > 0 ? size + MODIFIER_BASE : -1,
    };
  });
  return describedColumns(session, isTable ? from : undefined, fields, session.zones.values);
};

/** The server makes the lines and cuts them into pieces, so a fetch has a bound however long a value is. */
async function* copyOut(session: Session, columns: SqlColumn[], from: string): AsyncIterable<Uint8Array> {
  const fields = columns.map(({ name, type, output = String }) => {
    const value = output(doubleQuoted(name));
    // A cast to text would spell some types in another way.
    const field = holdsBytes(type)
      ? `'"' || replace(concat(${value}), '"', '""') || '"'`
      : `concat(${value})`;
    return `CASE WHEN ${doubleQuoted(name)} IS NOT DISTINCT FROM NULL THEN '${nullMarkOf(columns)}' ELSE ${field} END`;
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
  settings: () => SETTINGS,
  async setUp(session, atMs) {
    await setUpSession((sql) => session.run(sql), session.zones, atMs);
    const relationOf = relationsOf(session);
    return {
      ...abilitiesOf(session, session.zones),
      // MERGE would pass over the deletes that a policy forbids, and cannot carry a column that is GENERATED ALWAYS.
      async stageFor(load) {
        const { isSecured } = await relationOf(load.name);
        const hasFixed = load.columns.some(({ isFixed }, at) => isFixed && !load.key.includes(at));
        if (load.key.length === 0 || !(isSecured || hasFixed)) return undefined;
        return newStage(session, load, isSecured, (stage, lines) => insertLines(session, stage, lines));
      },
    };
  },
  hasZones: true,
  truths: ['f', 't'],
  // A policy refuses a row with the code for a missing privilege.
  faultOf: ({ state, message }) =>
    state === '42501' && message.includes('row-level security') ? 'row' : undefined,
  // Constants are quicker than the driver's parameters, and it does not bend them.
  dialect,
  describe,
  beforeReading: 'SET default_transaction_read_only = on',
  copyOut,
  lock: lockTables,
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
