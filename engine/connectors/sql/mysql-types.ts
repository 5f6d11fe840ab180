// Between MySQL's types and ours.
import mysql from 'mysql2';
import { INT64, STRING } from '../../../config/data-type.ts';
import { type Dialect, literal, type SqlColumn } from './database.ts';
import { UTC, type Zones } from './zone.ts';
import { BITS, RAW, sqlType, type SqlType, typeNameOf } from './types.ts';

const BINARY_CHARSET = 63;
const [NOT_NULL, PRIMARY, UNSIGNED, ENUM_OR_SET] = [1, 2, 32, 256 | 2048];
/** What the server gives for the decimals of a float that declares none. */
const ANY_DECIMALS = 31;
const OWN_TYPES = {
  ...{ int8: 'TINYINT', uint64: 'BIGINT UNSIGNED', sfloat: 'FLOAT', timestamp: 'DATETIME(6)' },
  ...{ string: 'LONGTEXT', raw: 'LONGBLOB' },
};

export const typeName: Dialect['typeName'] = (type, isKey) =>
  typeNameOf(
    type,
    { ...OWN_TYPES, ...(isKey && { string: 'VARCHAR(255)', raw: 'VARBINARY(255)' }) },
    isKey ? 768 : 255,
  );

const { Types } = mysql;
const NAMES = new Map([
  [Types.TINY, 'tinyint'],
  [Types.SHORT, 'smallint'],
  [Types.INT24, 'int'],
  [Types.LONG, 'int'],
  [Types.LONGLONG, 'bigint'],
  [Types.DATE, 'date'],
  [Types.TIME, 'time(#)'],
  [Types.DATETIME, 'datetime(#)'],
  [Types.TIMESTAMP, 'datetime(#)'],
]);

function typeOf({
  columnType: code,
  columnLength: length = 0,
  decimals,
  flags,
  characterSet,
}: mysql.FieldPacket): SqlType {
  const isUnsigned = (Number(flags) & UNSIGNED) !== 0;
  const name = NAMES.get(code!);
  if (name)
    return sqlType(name.replace('#', String(Math.min(decimals, 6))) + (isUnsigned ? ' unsigned' : ''));
  // As text, 0 would be the year 2000.
  if (code === Types.YEAR)
    return { ...sqlType('year'), capacity: { kind: 'year' }, input: (value) => `${value} + 0` };
  if (code === Types.NEWDECIMAL)
    return sqlType(`decimal(${length - Number(decimals > 0) - Number(!isUnsigned)},${decimals})`);
  const capacity = decimals < ANY_DECIMALS ? ({ kind: 'fraction', digits: decimals } as const) : undefined;
  if (code === Types.DOUBLE) return { ...sqlType('double'), capacity };
  // As text, a FLOAT has only six digits.
  if (code === Types.FLOAT) return { ...sqlType('real'), capacity, output: (value) => `${value} + 0e0` };
  if (code === Types.BIT && length === 1)
    return {
      type: INT64,
      output: (value) => `${value} + 0`,
      input: (value) => `CAST(${value} AS UNSIGNED)`,
      wording: (value) => `IF(${value}, 'true', 'false')`,
    };
  if (code === Types.BIT)
    return {
      type: BITS,
      isForeign: true,
      capacity: { kind: 'bits', length },
      output: (value) => `LPAD(BIN(${value} + 0), ${length}, '0')`,
      input: (text) => `CAST(CONV(${text}, 2, 10) AS UNSIGNED)`,
      asNumber: (value) => `${value} + 0`,
    };
  if (code === Types.JSON || code === Types.NULL) return { type: STRING, isForeign: true };
  if (characterSet === BINARY_CHARSET)
    return {
      type: RAW,
      output: (value) => `HEX(${value})`,
      input: (value) => `UNHEX(${value})`,
      wording: String,
    };
  const isSized = (code === Types.VAR_STRING || code === Types.STRING) && !(Number(flags) & ENUM_OR_SET);
  return sqlType(isSized ? `varchar(${length / 4})` : 'text');
}

const CODES: Record<string, number> = {
  ...{
    tinyint: Types.TINY,
    smallint: Types.SHORT,
    mediumint: Types.INT24,
    int: Types.LONG,
    bigint: Types.LONGLONG,
  },
  ...{
    date: Types.DATE,
    time: Types.TIME,
    datetime: Types.DATETIME,
    timestamp: Types.TIMESTAMP,
    year: Types.YEAR,
  },
  ...{
    decimal: Types.NEWDECIMAL,
    double: Types.DOUBLE,
    float: Types.FLOAT,
    bit: Types.BIT,
    json: Types.JSON,
  },
  ...{ char: Types.STRING, varchar: Types.VAR_STRING },
};

/** What the protocol would say of a column, from its row in SHOW COLUMNS. */
export function fieldShown([name, declared, isNullable, key]: (string | null)[]): mysql.FieldPacket {
  const [, type, size = 0, scale] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(declared!)!;
  const [code, isUnsigned] = [CODES[type] ?? Types.BLOB, /^[^']* unsigned/.test(declared!)];
  const decimals = Number(
    scale ?? (/^(float|double)$/.test(type) ? ANY_DECIMALS : type.includes('time') ? size : 0),
  );
  const signs = type === 'decimal' ? Number(decimals > 0) + Number(!isUnsigned) : 0;
  return {
    name,
    decimals,
    columnType: code,
    columnLength: type.endsWith('char') ? 4 * Number(size) : Number(size) + signs,
    flags: (isUnsigned ? UNSIGNED : 0) | (isNullable === 'NO' ? NOT_NULL : 0) | (key === 'PRI' ? PRIMARY : 0),
    characterSet: /binary|blob|geom|point|linestring|polygon/.test(type) ? BINARY_CHARSET : undefined,
  } as mysql.FieldPacket;
}

/** It goes by the seconds that are stored, for the session's clocks may show one time twice. */
function inValueZone(value: string, { session, values }: Zones): string {
  if (session === values) return value;
  const utc = `TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP(${value}) SECOND`;
  const zone = values === 'server' ? '@@global.time_zone' : literal({ hasBackslashes: true }, values);
  return `IF(UNIX_TIMESTAMP(${value}) > 0, ${values === UTC ? utc : `CONVERT_TZ(${utc}, '${UTC}', ${zone})`}, CONCAT(${value}))`;
}

/** `shown` is the column's row in SHOW COLUMNS, where it is a table's. */
export function columnOf(field: mysql.FieldPacket, zones: Zones, shown: (string | null)[] = []): SqlColumn {
  const [, declared, , , , extra] = shown;
  const labels = /^(enum|set)\(/.test(declared ?? '') && declared!.match(/'(?:[^']|'')*'/g)!;
  const isInstant = field.columnType === Types.TIMESTAMP;
  return {
    ...typeOf(field),
    ...(labels && { capacity: { kind: 'labels', labels: labels.map((label) => label.slice(1, -1)) } }),
    ...(isInstant && { isInstant, output: (value) => inValueZone(value, zones) }),
    // Under a NO PAD collation, a key with its padding would find no row.
    ...(declared?.startsWith('char(') && { matching: (column, value) => `${column} = RTRIM(${value()})` }),
    name: field.name,
    isKey: (Number(field.flags) & PRIMARY) !== 0,
    isComputed: /\b(virtual|stored|persistent)\b/i.test(extra ?? ''),
    nullable: !declared || !(Number(field.flags) & NOT_NULL),
  };
}
