// Between MySQL's types and ours.
import mysql from 'mysql2';
import { INT64, STRING } from '../../../../config/data-type.ts';
import { type Dialect, literal, type SqlColumn } from './database.ts';
import { BITS, RAW, sqlType, type SqlType, typeNameOf } from './types.ts';
import { UTC, type Zones } from './zone.ts';

const BINARY_CHARSET = 63;
const [PRIMARY, UNSIGNED, ENUM_OR_SET] = [2, 32, 256 | 2048];
/** What the server gives for the decimals of a float that declares none. */
const ANY_DECIMALS = 31;
const TEXT_BYTES: Record<string, number> = { tinytext: 255, text: 65_535, mediumtext: 16_777_215 };
const OWN_TYPES = {
  ...{ int8: 'TINYINT', uint64: 'BIGINT UNSIGNED', sfloat: 'FLOAT', timestamp: 'DATETIME(6)' },
  ...{ string: 'LONGTEXT', raw: 'LONGBLOB' },
};
const KEY_TYPES = { ...OWN_TYPES, string: 'VARCHAR(255)', raw: 'VARBINARY(255)' };

export const typeName: Dialect['typeName'] = (type, isKey) =>
  isKey ? typeNameOf(type, KEY_TYPES, 768) : typeNameOf(type, OWN_TYPES, 255);

const { Types } = mysql;
const NAMES = new Map([
  [Types.TINY, 'tinyint'],
  [Types.SHORT, 'smallint'],
  [Types.INT24, 'int'],
  [Types.LONG, 'int'],
  [Types.LONGLONG, 'bigint'],
  [Types.YEAR, 'year'],
  [Types.DATE, 'date'],
  [Types.TIME, 'time(#)'],
  [Types.DATETIME, 'datetime(#)'],
  [Types.TIMESTAMP, 'timestamp(#)'],
  [Types.JSON, 'json'],
  [Types.NULL, 'json'],
]);

/** The type that the protocol describes, as SHOW COLUMNS would spell it. */
function spellingOf(field: mysql.FieldPacket): string {
  const { columnType: code, columnLength: length = 0, decimals, flags, characterSet } = field;
  const isUnsigned = (Number(flags) & UNSIGNED) !== 0;
  const name = NAMES.get(code!);
  if (name) return name.replace('#', String(Math.min(decimals, 6))) + (isUnsigned ? ' unsigned' : '');
  if (code === Types.NEWDECIMAL)
    return `decimal(${length - Number(decimals > 0) - Number(!isUnsigned)},${decimals})`;
  const digits = decimals < ANY_DECIMALS ? `(${length},${decimals})` : '';
  if (code === Types.FLOAT) return `float${digits}`;
  if (code === Types.DOUBLE) return `double${digits}`;
  if (code === Types.BIT) return `bit(${length})`;
  if (characterSet === BINARY_CHARSET) return 'blob';
  const isSized = (code === Types.VAR_STRING || code === Types.STRING) && !(Number(flags) & ENUM_OR_SET);
  return isSized ? `varchar(${length / 4})` : 'text';
}

function typeOf(spelling: string): SqlType {
  const [, name, size = 0, scale] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(spelling)!;
  const length = Number(size);
  if (/^((tiny|small|medium|big)?int|decimal|date|(var)?char)$/.test(name)) return sqlType(spelling);
  if (name.includes('time')) return sqlType(`${name}(${length})`);
  // As text, 0 would be the year 2000.
  if (name === 'year')
    return { ...sqlType('year'), capacity: { kind: 'year' }, input: (value) => `${value} + 0` };
  const capacity = scale ? ({ kind: 'fraction', digits: Number(scale) } as const) : undefined;
  if (name === 'double') return { ...sqlType('double'), capacity };
  // As text, a FLOAT has only six digits.
  if (name === 'float') return { ...sqlType('real'), capacity, output: (value) => `${value} + 0e0` };
  if (name === 'bit' && length === 1)
    return {
      type: INT64,
      output: (value) => `${value} + 0`,
      input: (value) => `CAST(${value} AS UNSIGNED)`,
      wording: (value) => `IF(${value}, 'true', 'false')`,
    };
  if (name === 'bit')
    return {
      type: BITS,
      isForeign: true,
      capacity: { kind: 'bits', length },
      output: (value) => `LPAD(BIN(${value} + 0), ${length}, '0')`,
      input: (text) => `CAST(CONV(${text}, 2, 10) AS UNSIGNED)`,
      asNumber: (value) => `${value} + 0`,
    };
  if (name === 'json') return { type: STRING, isForeign: true };
  if (/binary|blob|geom|point|linestring|polygon/.test(name))
    return {
      type: RAW,
      output: (value) => `HEX(${value})`,
      input: (value) => `UNHEX(${value})`,
      wording: String,
    };
  return sqlType('text');
}

/** It goes by the seconds that are stored, for the session's clocks may show one time twice. */
function instantOf(value: string, { session, values }: Zones): string {
  if (session === values) return value;
  const utc = `TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP(${value}) SECOND`;
  const zone = values === 'server' ? '@@global.time_zone' : literal({ hasBackslashes: true }, values);
  return `IF(UNIX_TIMESTAMP(${value}) > 0, ${values === UTC ? utc : `CONVERT_TZ(${utc}, '${UTC}', ${zone})`}, CONCAT(${value}))`;
}

/** A column's row in SHOW COLUMNS. */
export type Shown = (string | null)[];

export function columnOf(
  [name, declared, isNullable, key, , extra]: Shown,
  zones: Zones,
  spelling = declared!,
): SqlColumn {
  const labels = /^(enum|set)\(/.test(declared ?? '') && declared!.match(/'(?:[^']|'')*'/g)!;
  const most = TEXT_BYTES[declared ?? ''];
  return {
    ...typeOf(spelling),
    ...(most && { capacity: { kind: 'spaces', most } }),
    ...(labels && { capacity: { kind: 'labels', labels: labels.map((label) => label.slice(1, -1)) } }),
    ...(spelling.startsWith('timestamp') && {
      isInstant: true,
      output: (value) => instantOf(value, zones),
    }),
    // Under a NO PAD collation, a key with its padding would find no row.
    ...(declared?.startsWith('char(') && { matching: (column, value) => `${column} = RTRIM(${value()})` }),
    name: name!,
    isKey: key === 'PRI',
    isComputed: /\b(virtual|stored|persistent)\b/i.test(extra ?? ''),
    nullable: isNullable !== 'NO',
  };
}

/** Only a table's column is `shown`. The protocol knows the key of a view too. */
export function columnOfField(
  field: mysql.FieldPacket,
  zones: Zones,
  shown: Shown = [field.name],
): SqlColumn {
  return { ...columnOf(shown, zones, spellingOf(field)), isKey: (Number(field.flags) & PRIMARY) !== 0 };
}
