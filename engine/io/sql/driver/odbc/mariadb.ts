// MariaDB and MySQL. Their drivers do not say which numbers are unsigned, and hold whole results.
import { holdsBytes } from '../../../../../config/data-type.ts';
import { insertInto, literal, type SqlColumn, SqlError } from '../database.ts';
import { nullMarkOf } from '../fetched.ts';
import {
  changesFrom,
  dialect,
  faultOfCode,
  lockTables,
  setUpSession,
  stageStatement,
} from '../mysql-session.ts';
import { columnOf, type Shown } from '../mysql-types.ts';
import { bufferBytesOf, TYPES } from './columns.ts';
import { settingIn } from './connection-string.ts';
import { fetchLines } from './fetch.ts';
import type { ColumnFacts } from './link.ts';
import type { OdbcColumn, Product, Session } from './product.ts';

/** The flag with which an UPDATE counts the rows that it matches, and not those that it changes. */
const FOUND_ROWS = 2;
const PAGE_ROWS_MAX = 16_384;
const PAGE_BYTES_MAX = 1024 * 1024;

/** What holds any value of a column that the driver describes so. */
const WIDEST_TYPES: Record<number, string> = {
  ...{ [TYPES.bit]: 'bit(1)', [TYPES.tinyint]: 'smallint', [TYPES.smallint]: 'int' },
  ...{ [TYPES.integer]: 'bigint', [TYPES.bigint]: 'decimal(20,0)', [TYPES.real]: 'float' },
  ...{ [TYPES.double]: 'double', [TYPES.date]: 'date', [TYPES.time]: 'time(6)' },
  ...{ [TYPES.timestamp]: 'datetime(6)', [TYPES.binary]: 'blob', [TYPES.varbinary]: 'blob' },
  [TYPES.longBinary]: 'blob',
};

/** The driver tells neither a BIT from a BINARY, but arithmetic does; nor a TIMESTAMP from a DATETIME. */
async function guessedColumns(session: Session, from: string, facts: ColumnFacts[]): Promise<Shown[]> {
  const sums = facts.map(({ name, dataType }) =>
    dataType === TYPES.binary ? `${dialect.quote(name)} + 0` : 0,
  );
  const { columns } = await session.link.result(`SELECT ${sums} FROM ${from} LIMIT 0`);
  return facts.map(({ name, dataType, columnSize, decimalDigits }, index) => {
    if (dataType === TYPES.timestamp && session.zones.session !== session.zones.values)
      throw new SqlError(
        'other',
        `the driver does not say whether ${name} holds an instant: let this user create temporary tables, or add zone to the connection`,
      );
    if (dataType === TYPES.decimal) return [name, `decimal(${columnSize},${decimalDigits})`];
    const isBits = dataType === TYPES.binary && columns[index].dataType !== TYPES.double;
    return [name, isBits ? `bit(${columnSize})` : (WIDEST_TYPES[dataType] ?? 'text')];
  });
}

/** A temporary table has a query's true types. */
async function queriedColumns(session: Session, from: string, facts: ColumnFacts[]): Promise<Shown[]> {
  try {
    await session.run(`CREATE TEMPORARY TABLE restage_columns SELECT * FROM ${from} LIMIT 0`);
  } catch {
    return guessedColumns(session, from, facts);
  }
  const shown = await session.query('SHOW COLUMNS FROM restage_columns');
  await session.run('DROP TEMPORARY TABLE restage_columns');
  return shown;
}

const describe: Product['describe'] = async (session, from, isTable, facts) => {
  const all = await (isTable
    ? session.query(`SHOW COLUMNS FROM ${from}`)
    : queriedColumns(session, from, facts));
  return facts.map((own, index) => {
    const shown = all.find(([name]) => name === own.name) ?? all[index];
    const column = columnOf(isTable ? shown : [own.name], session.zones, shown[1]!);
    return {
      ...column,
      name: own.name,
      bufferBytes: column.type.kind === 'raw' ? Infinity : bufferBytesOf(own),
    };
  });
};

/** The driver would wrap unsigned numbers round. */
function asText(column: OdbcColumn): OdbcColumn {
  const { type, output = String } = column;
  return holdsBytes(type) ? column : { ...column, output: (value) => `CAST(${output(value)} AS CHAR(100))` };
}

/** SQL for a row as a line of comma-separated text. */
function lineOf(columns: SqlColumn[]): string {
  const fields = columns.map(({ name, type, output = String, wording }) => {
    const value = output(dialect.quote(name));
    // Bytes stay as they are, for a conversion would put ? in the place of any that are no UTF-8.
    const bytes = `CAST(${wording ? value : `CONVERT(${value} USING utf8mb4)`} AS BINARY)`;
    const quoted = holdsBytes(type) ? `CONCAT('"', REPLACE(${bytes}, '"', '""'), '"')` : `CONCAT(${value})`;
    return `IF(${dialect.quote(name)} IS NULL, ${literal(dialect, nullMarkOf(columns))}, ${quoted})`;
  });
  return `CONCAT(${fields.join(", ',', ")}, '\\n')`;
}

/** Whether the lines could be put into a temporary table, which takes a right that not every reader has. */
async function spooled(session: Session, columns: OdbcColumn[], from: string): Promise<boolean> {
  try {
    await session.run('CREATE TEMPORARY TABLE restage_lines (n SERIAL PRIMARY KEY, line LONGBLOB NOT NULL)');
    await session.run('START TRANSACTION READ ONLY');
    await session.run(`INSERT INTO restage_lines (line) SELECT ${lineOf(columns)} FROM ${from}`);
    return true;
  } catch {
    await session.run('START TRANSACTION READ ONLY');
    return false;
  }
}

async function* pagesOf(session: Session): AsyncIterable<Uint8Array> {
  const [[last]] = await session.query('SELECT CAST(COALESCE(MAX(n), 0) AS CHAR) FROM restage_lines');
  for (let done = 0, rows = PAGE_ROWS_MAX; done < Number(last);) {
    const page = `FROM restage_lines WHERE n > ${done} AND n <= ${done + rows}`;
    const bytes = Number((await session.query(`SELECT SUM(LENGTH(line)) ${page}`))[0][0]);
    const fitting = Math.max(1, Math.min(PAGE_ROWS_MAX, Math.floor((0.8 * rows * PAGE_BYTES_MAX) / bytes)));
    if (bytes <= PAGE_BYTES_MAX || rows === 1) {
      const [[lines]] = await session.link.result(
        `SELECT GROUP_CONCAT(line ORDER BY n SEPARATOR '') ${page}`,
        [],
        bytes + 1,
      );
      const chunk = new Uint8Array((lines ?? []) as ArrayBuffer);
      if (chunk.length !== bytes)
        throw new SqlError('other', "a row is longer than the server's max_allowed_packet");
      yield chunk;
      done += rows;
    }
    rows = fitting;
  }
  await session.run('COMMIT');
  await session.run('DROP TEMPORARY TABLE restage_lines');
}

export const product: Product = {
  settings: (given) => ({ OPTION: Number(settingIn(given, 'OPTION') ?? 0) | FOUND_ROWS, CHARSET: 'utf8mb4' }),
  async setUp(session, atMs) {
    await session.run(`SET group_concat_max_len = ${2 ** 30}`);
    return (await setUpSession(session, session.zones, atMs)).abilities;
  },
  hasZones: true,
  dialect: { ...dialect, takesZeros: false },
  faultOf: ({ code }) => faultOfCode(code),
  describe,
  // At a higher level, INSERT ... SELECT would lock the rows that it reads.
  beforeReading: 'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED',
  lengths: [(value) => `CHAR_LENGTH(${value})`],
  async *copyOut(session, columns, from) {
    yield* (await spooled(session, columns, from))
      ? pagesOf(session)
      : fetchLines(session, product, columns.map(asText), from);
  },
  lock: lockTables,
  staging: {
    create: (session, name, table) => session.run(stageStatement(name, 'op TEXT', table)).then(() => name),
    remove: ({ table, source, join, isDelete }) => changesFrom(source, table).remove(join, isDelete),
    put: ({ table, source, join, set, values, isPut }) => [
      ...(set.length > 0 ? [changesFrom(source, table).update(join, set, isPut)] : []),
      `${insertInto(dialect, table)} SELECT ${values} FROM ${source} s
        WHERE ${isPut} AND NOT EXISTS (SELECT 1 FROM ${table.name} t WHERE ${join})`,
    ],
  },
};
