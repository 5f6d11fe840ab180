// MariaDB and MySQL. Their drivers do not say which numbers are unsigned, and hold whole results.
import { INT64, parseDataType } from '../../../../config/data-type.ts';
import { checksumOf } from '../../../../partitions/kernels/checksum.ts';
import { literal, LOCK_WAIT_SECONDS, SqlError } from '../database.ts';
import { dialect, partsOf, ROW_ERRORS } from '../mysql.ts';
import { RAW, sqlType, type SqlType } from '../types.ts';
import { plainZone } from '../zone.ts';
import { bufferBytesOf, TYPES, usualColumn } from './columns.ts';
import { settingIn, withSetting } from './connection-string.ts';
import type { ColumnFacts } from './link.ts';
import { insertAbsent } from './merger.ts';
import { type OdbcColumn, type Product, RELEASED_SAVEPOINT, type Session, stagedColumns } from './product.ts';

/** The flag with which an UPDATE counts the rows that it matches, and not those that it changes. */
const FOUND_ROWS = 2;
const DUPLICATE = 1062;
const PAGE_ROWS_MAX = 16_384;
const PAGE_BYTES_MAX = 1024 * 1024;

const asNumberText = (value: string): string => `CAST(${value} AS CHAR(100))`;

/** `declared` is the type as SHOW COLUMNS gives it. */
function declaredType(declared: string): SqlType {
  const [, name, size, scale] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(declared)!;
  if (name === 'enum' || name === 'set') {
    const labels = declared.match(/'(?:[^']|'')*'/g)!.map((label) => label.slice(1, -1));
    return { ...sqlType('text'), capacity: { kind: 'labels', labels } };
  }
  // As text, 0 would be the year 2000.
  if (name === 'year')
    return { ...sqlType(name), capacity: { kind: 'year' }, input: (value) => `${value} + 0` };
  if (name === 'bit')
    return {
      type: Number(size) < 64 ? INT64 : parseDataType('uint64'),
      output: (value) => `${value} + 0`,
      input: (value) => `CAST(${value} AS UNSIGNED)`,
      wording: size === '1' ? (value) => `IF(${value}, 'true', 'false')` : undefined,
    };
  if (/^(float|double)$/.test(name) && scale)
    return {
      ...sqlType(name === 'float' ? 'real' : name),
      capacity: { kind: 'fraction', digits: Number(scale) },
    };
  if (/^(time|datetime|timestamp)$/.test(name)) return sqlType(`${name}(${size ?? 0})`);
  if (/^(geom|multi|point|linestring|polygon)/.test(name)) return { type: RAW };
  return sqlType(name === 'float' ? 'real' : declared);
}

/** In a query nothing tells an unsigned number, so each gets room for it. */
function queriedType(facts: ColumnFacts): SqlType {
  if (facts.dataType === TYPES.bit) return declaredType('bit(1)');
  if (facts.dataType === TYPES.bigint) return { type: INT64, open: 'number' };
  if (facts.dataType === TYPES.integer) return { type: INT64 };
  const { type, open, isForeign } = usualColumn(
    facts,
    facts.dataType === TYPES.smallint ? 'integer' : undefined,
  );
  return { type, open, isForeign };
}

/** Everything but text is asked for as text. */
function travelling(known: SqlType): SqlType {
  const { type, output = String } = known;
  if (type.kind === 'text') return known;
  if (type.kind === 'raw')
    return {
      ...known,
      output: (value) => `HEX(${value})`,
      input: (value) => `UNHEX(${value})`,
      wording: String,
    };
  // As text, a FLOAT has only six digits.
  return {
    ...known,
    output: (value) => asNumberText(type.name === 'sfloat' ? `${value} + 0e0` : output(value)),
  };
}

async function refined(
  session: Session,
  from: string,
  isTable: boolean,
  facts: ColumnFacts[],
): Promise<OdbcColumn[]> {
  const shown = isTable ? await session.query(`SHOW COLUMNS FROM ${from}`) : [];
  return facts.map((own) => {
    const [, declared, , key] = shown.find(([name]) => name === own.name) ?? [];
    const known = travelling(declared ? declaredType(declared) : queriedType(own));
    const bufferBytes = known.type.kind === 'raw' ? Infinity : bufferBytesOf(own);
    return { ...known, name: own.name, nullable: own.nullable, isKey: key === 'PRI', bufferBytes };
  });
}

/** Whether the lines could be put into a temporary table, which takes a right that not every reader has. */
async function spooled(session: Session, columns: OdbcColumn[], from: string): Promise<boolean> {
  const fields = columns.map(({ name, type, output = String, wording }) => {
    const value = output(dialect.quote(name));
    const bytes = `CAST(${wording ? value : `CONVERT(${value} USING utf8mb4)`} AS BINARY)`;
    const field =
      type.kind === 'text' || type.kind === 'raw' ? `CONCAT('"', REPLACE(${bytes}, '"', '""'), '"')` : bytes;
    return `IF(${dialect.quote(name)} IS NULL, '\\\\N', ${field})`;
  });
  try {
    await session.run('CREATE TEMPORARY TABLE restage_lines (n SERIAL PRIMARY KEY, line LONGBLOB NOT NULL)');
    await session.run('START TRANSACTION READ ONLY');
    await session.run(
      `INSERT INTO restage_lines (line) SELECT CONCAT(${fields.join(", ',', ")}, '\\n') FROM ${from}`,
    );
    return true;
  } catch {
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

async function lock(session: Session, tables: string[]): Promise<void> {
  for (const table of tables) {
    const [[engine] = []] =
      await session.query(`SELECT engine FROM information_schema.tables JOIN information_schema.engines
      USING (engine) WHERE (table_schema, table_name) = ${partsOf(table)} AND transactions <> 'YES'`);
    if (engine)
      throw new SqlError('other', `${table} is a table of ${engine}, which cannot undo a load that fails`);
    const [[name]] = await session.query(`SELECT CONCAT_WS('.', ${partsOf(table).slice(1)}`);
    const [[isLocked]] = await session.query(
      `SELECT GET_LOCK('restage ${checksumOf(name!)}', ${LOCK_WAIT_SECONDS})`,
    );
    if (isLocked !== '1') throw new SqlError('other', `another run is still loading ${table}`);
  }
}

export const mariaDb: Product = {
  name: 'MariaDB',
  probe: 'SELECT @@sql_mode',
  configured: (given) =>
    withSetting(
      withSetting(given, 'OPTION', Number(settingIn(given, 'OPTION') ?? 0) | FOUND_ROWS),
      'CHARSET',
      'utf8mb4',
    ),
  async setUp(session) {
    const [[mode, version]] = await session.query('SELECT @@sql_mode, VERSION()');
    const modes = mode!
      .split(',')
      .filter((own) => !/^(|NO_BACKSLASH_ESCAPES|EMPTY_STRING_IS_NULL)$/.test(own));
    await session.run(`SET sql_mode = '${[...modes, 'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO']}', sql_notes = 0,
      wait_timeout = 86400, innodb_lock_wait_timeout = ${LOCK_WAIT_SECONDS}, group_concat_max_len = ${2 ** 30}`);
    const collation = version!.includes('MariaDB') ? 'nopad_' : version!.startsWith('5') ? '' : '0900_';
    session.dialect.tableOptions = `ENGINE InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_${collation}bin`;
  },
  setZone: (session, zone = '+00:00') =>
    session.run(`SET time_zone = ${zone === 'server' ? 'DEFAULT' : literal(dialect, plainZone(zone))}`),
  dialect: { ...dialect, takesZeros: false },
  faultOf: ({ code }) => (code === DUPLICATE ? 'duplicate' : ROW_ERRORS.includes(code) ? 'row' : undefined),
  refined,
  // At a higher level, INSERT ... SELECT would lock the rows that it reads.
  beforeReading: 'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED',
  lengthOf: (value) => `CHAR_LENGTH(${value})`,
  async *copyOut(session, columns, from, plainly) {
    yield* (await spooled(session, columns, from)) ? pagesOf(session) : plainly();
  },
  lock,
  savepoint: RELEASED_SAVEPOINT,
  staging: {
    // The outer join lets every column be null.
    async create(session, name, table) {
      await session.run(`CREATE TEMPORARY TABLE ${name} (op TEXT) ENGINE InnoDB
        SELECT ${stagedColumns(dialect, table)} FROM (SELECT 1) one LEFT JOIN ${table.name} t ON FALSE LIMIT 0`);
      return name;
    },
    remove: ({ table, source, join, isDelete }) =>
      `DELETE t FROM ${source} s JOIN ${table.name} t ON ${join} WHERE ${isDelete}`,
    put(merge, session) {
      const { table, source, join, set, isPut } = merge;
      const update = `UPDATE ${source} s JOIN ${table.name} t ON ${join}
        SET ${set.map(([column, value]) => `t.${column} = ${value}`)} WHERE ${isPut}`;
      return [...(set.length > 0 ? [update] : []), insertAbsent(session, merge)];
    },
  },
};
