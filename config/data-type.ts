import { jobError, suggest } from './diagnostics.ts';
import { limits } from './limits.ts';

export const INTEGER_NAMES = [
  'int8',
  'int16',
  'int32',
  'int64',
  'uint8',
  'uint16',
  'uint32',
  'uint64',
] as const;
export type IntegerName = (typeof INTEGER_NAMES)[number];

/** A column's type. `name` is its Orchestrate spelling; `kind` groups the names that behave alike. */
export type DataType =
  | { kind: 'text'; name: 'string' | 'ustring' | 'untyped'; length?: number; fixed?: boolean; isBits?: true }
  | { kind: 'raw'; name: 'raw'; length?: number; fixed?: boolean }
  | { kind: 'integer'; name: IntegerName }
  | { kind: 'decimal'; name: 'decimal'; precision: number; scale: number }
  | { kind: 'float'; name: 'sfloat' | 'dfloat' }
  | { kind: 'date'; name: 'date' }
  | { kind: 'time'; name: 'time'; microseconds?: boolean }
  | { kind: 'timestamp'; name: 'timestamp'; microseconds?: boolean };

export type TypeKind = DataType['kind'];

export const STRING: DataType = { kind: 'text', name: 'string' };
/** A value of the server dialect. No link has a column of this type. */
export const UNTYPED: DataType = { kind: 'text', name: 'untyped' };
export const INT8: DataType = { kind: 'integer', name: 'int8' };
export const INT32: DataType = { kind: 'integer', name: 'int32' };
export const INT64: DataType = { kind: 'integer', name: 'int64' };
export const DFLOAT: DataType = { kind: 'float', name: 'dfloat' };
export const DATE: DataType = { kind: 'date', name: 'date' };
export const TIME: DataType = { kind: 'time', name: 'time' };
export const TIMESTAMP: DataType = { kind: 'timestamp', name: 'timestamp' };

export function decimal(precision: number, scale: number): DataType {
  return { kind: 'decimal', name: 'decimal', precision, scale };
}

const PLAIN_TYPES: DataType[] = [
  STRING,
  { kind: 'text', name: 'ustring' },
  { kind: 'raw', name: 'raw' },
  ...INTEGER_NAMES.map((name): DataType => ({ kind: 'integer', name })),
  { kind: 'float', name: 'sfloat' },
  DFLOAT,
  DATE,
  TIME,
  TIMESTAMP,
];

/** Parses a type as schema files spell it: `int32`, `decimal[9,2]`, `string[max=20]`. */
export function parseDataType(text: string): DataType {
  const [, name = text, detail = ''] =
    /^(\w+)(?:\[(.*)\])?$/.exec(text.replace(/\s+/g, '').toLowerCase()) ?? [];
  if (name === 'decimal') return parseDecimal(detail);
  const type = PLAIN_TYPES.find((known) => known.name === name);
  if (!type) {
    const hint = suggest(name, [...PLAIN_TYPES.map((known) => known.name), 'decimal[p,s]']);
    throw jobError(`unknown type: ${text}`, { hint });
  }
  if (detail === '') return type;
  const length = /^(max=)?([1-9]\d{0,8})$/.exec(detail);
  if (length && (type.kind === 'text' || type.kind === 'raw')) {
    return { ...type, length: Number(length[2]), fixed: !length[1] };
  }
  if (detail === 'microseconds' && (type.kind === 'time' || type.kind === 'timestamp')) {
    return { ...type, microseconds: true };
  }
  throw jobError(`${name} does not take [${detail}]`);
}

function parseDecimal(detail: string): DataType {
  const [, precision, scale = '0'] = /^(\d+)(?:,(\d+))?$/.exec(detail) ?? [];
  if (!(Number(precision) >= Math.max(1, Number(scale)) && Number(precision) <= limits.decimalDigitsMax)) {
    throw jobError(
      `a decimal needs a precision from 1 to ${limits.decimalDigitsMax}, and a scale no greater`,
      {
        hint: 'Write it as decimal[12,2]; inside { } in YAML, put it in quotes.',
      },
    );
  }
  return decimal(Number(precision), Number(scale));
}

/** Parses a type that may start with `nullable` or `not nullable`. */
export function parseColumnType(text: string): { type: DataType; nullable?: boolean } {
  const [, not, nullable, type] = /^\s*(?:(not[ _])?(nullable)\s+)?([^]*)$/i.exec(text)!;
  return { type: parseDataType(type), nullable: nullable ? !not : undefined };
}

export function showType(type: DataType): string {
  if (type.kind === 'decimal') return `decimal[${type.precision},${type.scale}]`;
  if ('length' in type && type.length) return `${type.name}[${type.fixed ? '' : 'max='}${type.length}]`;
  return 'microseconds' in type && type.microseconds ? `${type.name}[microseconds]` : type.name;
}

/** Whether a cell of this type points at bytes. Every other type's holds a number. */
export function holdsBytes({ kind }: DataType): boolean {
  return kind === 'text' || kind === 'raw';
}

/** Whether it is the text of a database's bit string, as 0011. No schema can declare that. */
export function isBits(type: DataType): boolean {
  return 'isBits' in type;
}

export function isNumeric({ kind }: DataType): boolean {
  return kind === 'integer' || kind === 'decimal' || kind === 'float';
}

export function scaleOf(type: DataType): number {
  return type.kind === 'decimal' ? type.scale : 0;
}
