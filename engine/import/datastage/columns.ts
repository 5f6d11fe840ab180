// The columns of a link, and their types.
import { sameName } from '../../../config/schema.ts';
import type { Block } from './block.ts';

export interface Column {
  name: string;
  /** As in a schema, without `nullable`. Absent where only the run will tell. */
  type?: string;
  nullable: boolean;
}

export interface DeclaredColumn extends Column {
  type: string;
  isKey: boolean;
  derivation: string;
  record: Block;
}

/** Each type's codes in ODBC. Any other code is text. */
const SQL_TYPES = Object.entries({
  int8: [-7, -6],
  int16: [5],
  int32: [4],
  int64: [-5],
  decimal: [2, 3],
  sfloat: [6, 7],
  dfloat: [8],
  date: [9],
  time: [10],
  timestamp: [11],
  raw: [-2, -3, -4],
});

/** The type of a column or a stage variable, as in a schema. */
export function typeOf({ values }: Block): string {
  const [kind = 'string'] = SQL_TYPES.find(([, codes]) => codes.includes(Number(values.SqlType))) ?? [];
  const [length, scale] = [Number(values.Precision ?? 0), Number(values.Scale ?? values.ColScale ?? 0)];
  const isExtended = values.ExtendedPrecision === '1';
  if (kind.startsWith('int')) return isExtended ? `u${kind}` : kind;
  if (kind.startsWith('time')) return isExtended || scale > 0 ? `${kind}[microseconds]` : kind;
  if (kind === 'decimal')
    return length > 0 ? `decimal[${Math.min(length, 38)},${Math.min(scale, length, 38)}]` : 'decimal[38,10]';
  return length > 0 && (kind === 'string' || kind === 'raw') ? `${kind}[max=${length}]` : kind;
}

export function columnsOf(pin: Block): DeclaredColumn[] {
  return (pin.lists.Columns ?? []).map((record) => ({
    name: record.values.Name ?? '',
    type: typeOf(record),
    nullable: (record.values.Nullable ?? '0') !== '0',
    isKey: Number(record.values.KeyPosition ?? 0) > 0,
    derivation: record.values.Derivation?.trim() ?? '',
    record,
  }));
}

export const schemaType = ({ type = 'string', nullable }: Column): string =>
  nullable ? `nullable ${type}` : type;

export const schemaOf = (columns: Column[]): Record<string, string> =>
  Object.fromEntries(columns.map((column) => [column.name, schemaType(column)]));

export const keyOf = (columns: DeclaredColumn[]): DeclaredColumn[] => columns.filter(({ isKey }) => isKey);
export const namesOf = (items: { name: string }[]): string[] => items.map(({ name }) => name);
export const hasName = (names: string[], name: string): boolean => names.some((own) => sameName(own, name));

export function named<Own extends { name: string }>(items: Own[], name: string): Own | undefined {
  return items.find((item) => sameName(item.name, name));
}
