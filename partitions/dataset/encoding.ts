// How a column's values lie in Arrow's buffers.
import { DateUnit, Precision, TimeUnit, Type } from 'apache-arrow/enum';
import {
  Binary,
  type DataType as ArrowType,
  Date_,
  Decimal,
  Dictionary,
  Float,
  Int,
  type Int32,
  Time,
  Timestamp,
  Utf8,
} from 'apache-arrow/type';
import type { DataType } from '../../config/data-type.ts';
import type { Column } from '../batch/batch.ts';
import type { Arena } from '../kernels/arena.ts';
import type { Address } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { WIDE_BYTES } from '../kernels/layout.ts';

export interface Encoding {
  kind: 'signed' | 'unsigned' | 'float' | 'bytes' | 'dictionary';
  /** The bytes of one value, or of a dictionary's code; 0 where they vary. */
  width: number;
}

/** The digits that a decimal of each width may have. */
export const DECIMAL_DIGITS: Record<number, number> = { 4: 9, 8: 18, 16: 38 };

/** The bytes of one value; 0 where they vary. */
export function widthOf(type: DataType): number {
  if (type.kind === 'integer') return Number(/\d+/.exec(type.name)![0]) / 8;
  if (type.kind === 'float') return type.name === 'sfloat' ? 4 : 8;
  return { text: 0, raw: 0, decimal: 16, date: 4, time: 8, timestamp: 8 }[type.kind];
}

/** The one that holds any value of a type, and that every Arrow reader knows. */
export function plainEncoding(type: DataType): Encoding {
  const width = widthOf(type);
  if (width === 0) return { kind: 'bytes', width };
  if (type.kind === 'float') return { kind: 'float', width };
  return { kind: type.name.startsWith('uint') ? 'unsigned' : 'signed', width };
}

const intType = (isSigned: boolean, width: number): Int => new Int(isSigned, (8 * width) as 8 | 16 | 32 | 64);

/** `id` tells a file's dictionaries apart. */
export function arrowType(type: DataType, { kind, width }: Encoding, id: number): ArrowType {
  if (kind === 'float') return new Float(width === 4 ? Precision.SINGLE : Precision.DOUBLE);
  if (kind === 'dictionary') return new Dictionary(new Utf8(), intType(true, width) as Int32, id);
  switch (type.kind) {
    case 'text':
      return new Utf8();
    case 'raw':
      return new Binary();
    case 'decimal':
      return new Decimal(type.scale, Math.min(type.precision, DECIMAL_DIGITS[width]), 8 * width);
    case 'date':
      return new Date_(DateUnit.DAY);
    case 'time':
      return new Time(TimeUnit.MICROSECOND, 64);
    case 'timestamp':
      return new Timestamp(TimeUnit.MICROSECOND);
    default:
      return intType(kind === 'signed', width);
  }
}

/** The reverse of `arrowType`. */
export function encodingOf(type: DataType, stored: ArrowType): Encoding {
  const { bitWidth, isSigned = true } = stored as Int;
  if (stored.typeId === Type.Dictionary)
    return { kind: 'dictionary', width: (stored as Dictionary).indices.bitWidth / 8 };
  if (stored.typeId !== Type.Int && stored.typeId !== Type.Decimal) return plainEncoding(type);
  return { kind: isSigned ? 'signed' : 'unsigned', width: bitWidth / 8 };
}

export function showEncoding(type: DataType, { kind, width }: Encoding): string {
  if (kind === 'bytes') return 'plain';
  const integer = kind === 'unsigned' ? 'uint' : 'int';
  const name =
    kind === 'float' || kind === 'dictionary'
      ? kind
      : ['integer', 'float'].includes(type.kind)
        ? integer
        : type.kind;
  return `${name}${8 * width}`;
}

export function packNumbers({ kind, width }: Encoding, column: Column, count: number, out: Address): void {
  (kind === 'float' ? kernels.packFloats : kernels.packIntegers)(column, count, width, out);
}

/** The column must have its flags already. */
export function unpackNumbers(
  { kind, width }: Encoding,
  from: Address,
  count: number,
  column: Column,
  arena: Arena,
): void {
  if (kind === 'float') return kernels.unpackFloats(from, width, count, column);
  const spare = width > 4 ? arena.take(WIDE_BYTES * count) : 0;
  kernels.unpackIntegers(from, width, kind === 'signed', count, column, spare);
}
