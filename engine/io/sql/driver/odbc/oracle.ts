// Oracle, as its manuals describe it.
import type { DataType } from '../../../../../config/data-type.ts';
import { type Abilities, literal, SAVEPOINT, type SqlFault } from '../database.ts';
import { sqlType, typeNameOf } from '../types.ts';
import { inValueZone } from '../zone.ts';
import { asShortText, plainNumber, TYPES } from './columns.ts';
import type { ColumnFacts, Diagnostic } from './link.ts';
import type { OdbcColumn, Product, Session } from './product.ts';

const TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9';
const VARCHAR_BYTES_MAX = 4000;
const PADDED_TYPES = { [TYPES.char]: 'CHAR(2000 BYTE)', [TYPES.wideChar]: 'NCHAR(1000)' };
/** The sizes with which the driver describes a NUMBER of any scale, and a FLOAT, which is one too. */
const ANY_NUMBER_SIZES = [38, 126];
const OWN_TYPES = {
  ...{ int64: 'NUMBER(19)', uint32: 'NUMBER(10)', sfloat: 'BINARY_FLOAT', dfloat: 'BINARY_DOUBLE' },
  ...{ string: `VARCHAR2(${VARCHAR_BYTES_MAX})`, time: 'VARCHAR2(15)' },
};
/** A whole key must fit into a block of the index. */
const KEY_TYPES = { string: 'VARCHAR2(255 CHAR)', raw: 'RAW(255)' };

/** Ranges of ORA- numbers. The driver gives most of them the SQLSTATE HY000. */
const ROW_ERRORS = [
  // Nulls, views' checks, and values that are too large.
  ...[[1400, 1402], [1407], [1426], [1438], [1461], [1476], [12899]],
  // Text that is no number, no bytes, or no date.
  ...[[1465], [1722], [1830, 1882]],
  // Checks and foreign keys; a value for no partition, or for another; what a trigger raises.
  ...[
    [2290, 2292],
    [14400, 14402],
    [20000, 20999],
  ],
  // Two rows of a merge that meet one.
  [30926],
];

function faultOf({ code, message }: Diagnostic): SqlFault | undefined {
  const number = code || Number(/ORA-(\d+)/.exec(message)?.[1]);
  if (number === 1) return 'duplicate';
  if (number === 942) return 'no table';
  return ROW_ERRORS.some(([first, last = first]) => number >= first && number <= last) ? 'row' : undefined;
}

function typeName(type: DataType, isKey: boolean): string {
  if (type.kind === 'text' && type.length !== undefined && type.length <= VARCHAR_BYTES_MAX)
    return `VARCHAR2(${type.length} CHAR)`;
  return typeNameOf(type, { ...OWN_TYPES, ...(isKey && KEY_TYPES) });
}

/** The driver does not say which timestamps have a zone. These are DUMP's codes for them, stored and computed. */
const inZone = (value: string, zone: string): string =>
  `CASE WHEN SUBSTR(DUMP(${value}), 5, 3) IN ('181', '188', '231', '232')
    THEN TO_CHAR(CAST(${value} AS TIMESTAMP(9) WITH TIME ZONE) AT TIME ZONE ${literal({}, zone)}, '${TIMESTAMP_FORMAT}')
    ELSE ${asShortText(value)} END`;

/** A cast rounds a number to 40 characters. */
const allDigits = (value: string): string => `TO_CHAR(${value}, 'TM9')`;

function columnOf({ dataType, columnSize }: ColumnFacts, usual: OdbcColumn, { zones }: Session): OdbcColumn {
  if (usual.type.name === 'dfloat' && ANY_NUMBER_SIZES.includes(columnSize))
    return { ...usual, ...sqlType('number'), output: allDigits, respell: plainNumber };
  if (usual.type.kind === 'decimal') return { ...usual, output: allDigits };
  if (usual.type.kind === 'timestamp')
    return { ...usual, isInstant: true, output: (value) => inZone(value, zones.values) };
  const padded = PADDED_TYPES[dataType];
  // Trailing blanks count unless both sides are of a fixed length, and a parameter is not.
  return padded
    ? { ...usual, whenEmpty: ' ', matching: (column, value) => `${column} = CAST(${value()} AS ${padded})` }
    : usual;
}

async function setUp(session: Session): Promise<Abilities> {
  const { zones } = session;
  const setZone = (zone: string): Promise<number> =>
    session.run(`ALTER SESSION SET TIME_ZONE = ${literal({}, zone)}`);
  await session.run(`ALTER SESSION SET NLS_CALENDAR = 'GREGORIAN' NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS'
    NLS_TIMESTAMP_FORMAT = '${TIMESTAMP_FORMAT}' NLS_TIMESTAMP_TZ_FORMAT = '${TIMESTAMP_FORMAT} TZR'
    NLS_NUMERIC_CHARACTERS = '.,' NLS_NCHAR_CONV_EXCP = TRUE`);
  await setZone(zones.session);
  return { inValueZone: (work) => inValueZone(zones, setZone, work) };
}

export const product: Product = {
  setUp,
  hasZones: true,
  dialect: {
    insertedRowsMax: 1,
    random: 'DBMS_RANDOM.VALUE',
    savepoint: { ...SAVEPOINT, release: undefined },
    typeName,
  },
  faultOf,
  columnOf,
  lengths: [(value) => `LENGTH(${value})`],
  async lock(session, tables) {
    // Oracle's readers wait for no lock.
    for (const table of tables) await session.run(`LOCK TABLE ${table} IN EXCLUSIVE MODE`);
  },
  // To create a temporary table would commit the load.
  staging: {
    oneRowTable: 'DUAL',
    // Unlike CASE, it converts the second value to the type of the first.
    either: (condition, kept, given) => `DECODE(CASE WHEN ${condition} THEN 1 END, 1, ${kept}, ${given})`,
  },
};
