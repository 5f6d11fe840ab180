// Random tables, and DuckDB's answers about them.
import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { formatRows } from './plain-csv.js';
import { read } from './project.js';

const connection = await (await DuckDBInstance.create()).connect();

const padded = (number, width) => String(number).padStart(width, '0');

/** Each column's type in restage and in DuckDB, and its value for a random number. Low numbers are common. */
export const COLUMNS = {
  s: ['string', 'VARCHAR', (n) => ['', 'a', 'B', '東', 'a,"b', '😀', 'é', 'a '][n] ?? `text ${n}`],
  i: ['int32', 'INTEGER', (n) => (n % 2 ? -n : n)],
  l: ['int64', 'BIGINT', (n) => (n % 3 === 2 ? 9007199254740990n + BigInt(n) : n)],
  m: [
    'decimal[30,2]',
    'DECIMAL(30,2)',
    (n) => `${n % 5 === 4 ? `-${n}123456789012345678` : n >> 1}.${n % 2 ? '25' : '00'}`,
  ],
  d: ['date', 'DATE', (n) => `${1968 + (n % 60)}-${padded(1 + (n % 12), 2)}-28`],
  t: [
    'timestamp[microseconds]',
    'TIMESTAMP',
    (n) => `${n % 4 ? 2026 : 9999}-03-01 08:00:00.${padded(n, 5)}1`,
  ],
};
export const NAMES = Object.keys(COLUMNS);

/** Tables are described by a few numbers, so that large ones are cheap to make and to shrink. */
export const tables = fc.record({
  rows: fc.constantFrom(0, 1, 7, 60, 60, 900),
  spread: fc.constantFrom(3, 12, 300),
  skew: fc.constantFrom(0, 0.5),
  seed: fc.nat(),
});

export function rowsOf({ rows, spread, skew, seed }) {
  let state = seed;
  const random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  return Array.from({ length: rows }, () => {
    const isCommon = random() < skew;
    return Object.values(COLUMNS).map(([, , value]) =>
      random() < 0.1 ? null : String(value(isCommon ? 1 : Math.floor(random() * spread))),
    );
  });
}

/** Writes a table as a file and into DuckDB, where `pos` is each row's place. Returns the stage that reads it. */
export async function loadTable(project, name, table) {
  project.write({ [`${name}.csv`]: formatRows([NAMES, ...rowsOf(table)]) });
  const types = NAMES.map((column) => `${column}: '${COLUMNS[column][1]}'`);
  await connection.run(`CREATE OR REPLACE TABLE ${name} AS SELECT *, row_number() OVER () AS pos
    FROM read_csv('${project.path(`${name}.csv`)}', auto_detect = false, header = true, nullstr = '\\N', quote = '"', escape = '"', columns = {${types}})`);
  return read(`${name}.csv`, {
    header: true,
    nulls: '\\N',
    schema: Object.fromEntries(NAMES.map((column) => [column, `nullable ${COLUMNS[column][0]}`])),
  });
}

/** The rows of a query, as text. */
export async function answer(query) {
  return (await connection.runAndReadAll(`SELECT COLUMNS(*)::VARCHAR FROM (${query})`)).getRows();
}
