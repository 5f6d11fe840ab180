// DB2, as its manuals describe it.
import type { DataType } from '../../../../../config/data-type.ts';
import { literal, SAVEPOINT, SqlError, stagedColumns } from '../database.ts';
import { sqlType, typeNameOf } from '../types.ts';
import { asShortText, CHARACTER_BYTES_MAX, plainFraction, plainNumber, usualColumn } from './columns.ts';
import type { ColumnFacts } from './link.ts';
import type { OdbcColumn, Product, Session } from './product.ts';

const DIGITS_MAX = 31;
const TEXT_BYTES = 4000;
const VARCHAR_BYTES_MAX = 32_672;
/** On pages of 4 KiB, all of a key's columns together may have 1,024 bytes. */
const [KEY_TEXT_BYTES, KEY_BYTES_MAX] = [250, 1000];
const [DECFLOAT, XML, BLOB] = [-360, -370, -98];
const DUPLICATE = -803;
/** Clauses that only a whole statement may end in. */
const STATEMENT_END =
  /(\s+(for\s+(read|fetch)\s+only|with\s+(ur|cs|rs|rr)|optimize\s+for\s+\d+\s+rows?))+\s*$/i;

function typeName(type: DataType, isKey: boolean): string {
  if (type.kind === 'decimal') {
    if (type.scale > DIGITS_MAX)
      throw new SqlError(
        'other',
        `DB2 keeps ${DIGITS_MAX} digits, too few for ${type.name}: give the column a smaller scale`,
      );
    return `DECIMAL(${Math.min(type.precision, DIGITS_MAX)},${type.scale})`;
  }
  if (type.kind === 'raw' && isKey) return `VARCHAR(${KEY_TEXT_BYTES}) FOR BIT DATA`;
  if (type.kind !== 'text') return typeNameOf(type, { time: 'TIME' });
  // Lengths are in bytes.
  const { length } = type;
  const usual = isKey ? KEY_TEXT_BYTES : TEXT_BYTES;
  const bytes =
    length === undefined ? usual : Math.max(length, Math.min(CHARACTER_BYTES_MAX * length, usual));
  if (isKey) return `VARCHAR(${Math.min(bytes, KEY_BYTES_MAX)})`;
  return bytes > VARCHAR_BYTES_MAX ? `CLOB(${bytes})` : `VARCHAR(${bytes})`;
}

/** From 12.30.45 and 2026-03-01-12.30.45.000000. */
const plainTime = (text: string): string =>
  plainFraction(
    text
      .trim()
      .replace(/^(\d{4}-\d\d-\d\d)-/, '$1 ')
      .replace(/(?<=^| )(\d\d)\.(\d\d)\.(\d\d)/, '$1:$2:$3'),
  );

function columnOf(facts: ColumnFacts, usual: OdbcColumn): OdbcColumn {
  if (facts.dataType === DECFLOAT)
    return { ...usual, ...sqlType('decfloat'), output: asShortText, respell: plainNumber };
  if (facts.dataType === XML)
    return { ...usual, bufferBytes: Infinity, output: (value) => `XMLSERIALIZE(${value} AS CLOB(64M))` };
  if (facts.dataType === BLOB) return usualColumn(facts, 'blob');
  // A cast follows the territory, and that of the USA has no seconds.
  if (usual.type.kind === 'time')
    return { ...usual, output: (value) => `CHAR(${value}, ISO)`, respell: plainTime };
  return usual.type.kind === 'timestamp' ? { ...usual, respell: plainTime } : usual;
}

/** Only DB2 for z/OS has zones. */
async function setUp(session: Session, _atMs: number, isZoneGiven: boolean): Promise<void> {
  if (!isZoneGiven) return;
  await session
    .run(`SET SESSION TIME ZONE = ${literal({}, session.zones.values)}`)
    .catch(({ message }: Error) => {
      throw new SqlError(
        'other',
        `DB2 takes a zone only on z/OS, and only as an offset such as +08:00. Elsewhere, take zone out of the connection: ${message}`,
      );
    });
}

export const product: Product = {
  // The package fetches only ODBC's own long types in pieces. For DB2's it sets aside their whole declared size.
  settings: () => ({ LONGDATACOMPAT: 1 }),
  setUp,
  hasZones: true,
  dialect: {
    hasTransactionalDdl: true,
    random: 'RAND()',
    savepoint: { ...SAVEPOINT, set: `${SAVEPOINT.set} ON ROLLBACK RETAIN CURSORS` },
    typeName,
    nestable: (query) => query.replace(STATEMENT_END, '\n'),
  },
  faultOf: ({ code }) => (code === DUPLICATE ? 'duplicate' : undefined),
  columnOf,
  lengths: [(value) => `CHARACTER_LENGTH(${value}, CODEUNITS16)`, (value) => `CHARACTER_LENGTH(${value})`],
  rowCount: 'COUNT_BIG(*) OVER ()',
  readOnly: ' FOR READ ONLY',
  async lock(session, tables) {
    for (const table of tables) await session.run(`LOCK TABLE ${table} IN SHARE MODE`);
  },
  staging: {
    // The outer join lets every column be null.
    async create(session, name, table) {
      await session.run(`DECLARE GLOBAL TEMPORARY TABLE SESSION.${name} AS (
        SELECT CAST(NULL AS VARCHAR(${table.columns.length})) AS op, ${stagedColumns(session.dialect, table)}
        FROM SYSIBM.SYSDUMMY1 LEFT JOIN ${table.name} t ON 1 = 0) WITH NO DATA ON COMMIT DELETE ROWS`);
      return `SESSION.${name}`;
    },
  },
};
