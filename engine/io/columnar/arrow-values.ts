// The values of Arrow's types, as other programs write them, in restage's.
import { isUtf8 } from 'node:buffer';
import type { Data } from 'apache-arrow/data';
import { DateUnit, Precision, Type } from 'apache-arrow/enum';
import type { Field as ArrowField } from 'apache-arrow/schema';
import type * as Arrow from 'apache-arrow/type';
import {
  type DataType,
  DATE,
  decimal,
  DFLOAT,
  INT8,
  isNumeric,
  parseDataType,
  STRING,
  TIME,
  TIMESTAMP,
} from '../../../config/data-type.ts';
import { limits } from '../../../config/limits.ts';
import { DAY, SECOND } from '../../../partitions/values/calendar.ts';
import { exact, type Exact } from '../../../partitions/values/exact.ts';
import { rangeTest } from '../../../partitions/values/range.ts';
import { formatString, formatterFor } from '../../../partitions/values/value-text.ts';
import { memberName, NOT_TEXT, outOfRange, tooFine } from './cell-checks.ts';
import { lackedTypeError, type ValueKind } from './columnar.ts';

/** The library writes an empty name as none, and reads that as null. */
export const nameOf = ({ name }: ArrowField): string => name ?? '';

type Value = Exact | Uint8Array;

export interface Reading extends ValueKind {
  /** Set where the buffers are laid out as a dataset's are. */
  isNative?: boolean;
  /** For a cell that is not null. It may throw a BadValue. */
  valueAt(data: Data, row: number): Value | null;
}

const RAW = parseDataType('raw');

export function isValidAt({ nullCount, nullBitmap, typeId }: Data, row: number): boolean {
  return typeId !== Type.Null && (nullCount === 0 || ((nullBitmap[row >> 3] >> (row & 7)) & 1) === 1);
}

const views = new WeakMap<ArrayBufferView, DataView>();

function viewOf(values: ArrayBufferView): DataView {
  return (
    views.get(values) ??
    views.set(values, new DataView(values.buffer, values.byteOffset, values.byteLength)).get(values)!
  );
}

export function requireInside(start: number, end: number, length: number): void {
  if (!(start >= 0 && start <= end && end <= length)) throw new RangeError('a buffer is too short');
}

function part(bytes: Uint8Array, start: number, end: number): Uint8Array {
  requireInside(start, end, bytes.length);
  return bytes.subarray(start, end);
}

function integerAt({ values }: Data, row: number, bytes: number): bigint {
  const view = viewOf(values);
  if (bytes === 4) return BigInt(view.getInt32(4 * row, true));
  let value = view.getBigInt64(bytes * (row + 1) - 8, true);
  for (let at = bytes * (row + 1) - 16; at >= bytes * row; at -= 8)
    value = (value << 64n) | view.getBigUint64(at, true);
  return value;
}

function divideExactly(amount: bigint, divisor: bigint, type: DataType): Exact {
  if (amount % divisor !== 0n) throw tooFine(type);
  return exact(amount / divisor);
}

/** `unit` counts thousands from the second. */
function moments(type: DataType, unit: number): Reading {
  const factor = SECOND / 1000 ** unit;
  if (factor < 1) return { type, valueAt: ({ values }, row) => divideExactly(values[row], 1000n, type) };
  const valueAt: Reading['valueAt'] = ({ values }, row) => {
    const near = Number(values[row]) * factor;
    return Number.isSafeInteger(near) ? near : BigInt(values[row]) * BigInt(factor);
  };
  return { type, valueAt, isNative: factor === 1 };
}

const plainAt: Reading['valueAt'] = ({ values }, row) =>
  typeof values[row] === 'bigint' ? exact(values[row]) : values[row];

const bytesAt: Reading['valueAt'] = ({ values, valueOffsets }, row) =>
  part(values, Number(valueOffsets[row]), Number(valueOffsets[row + 1]));

/** A view holds a size, and then up to 12 bytes, or else where they lie. */
const viewedAt: Reading['valueAt'] = ({ values, variadicBuffers }, row) => {
  const [view, at] = [viewOf(values), 16 * row];
  const size = view.getInt32(at, true);
  if (size <= 12) return part(values, at + 4, at + 4 + size);
  const start = view.getInt32(at + 12, true);
  return part(variadicBuffers[view.getInt32(at + 8, true)], start, start + size);
};

function fromDictionary(values: Reading): Reading {
  return {
    type: values.type,
    json: values.json,
    valueAt({ values: indexes, dictionary }, row) {
      let index = Number(indexes[row]);
      const chunk = dictionary!.data.find(({ length }) => index < length || void (index -= length))!;
      return isValidAt(chunk, index) ? values.valueAt(chunk, index) : null;
    },
  };
}

/** Lists, structs and maps become JSON. */
function jsonWriter(field: ArrowField): (data: Data, row: number) => string {
  const { typeId, children } = field.type as Arrow.DataType;
  const inner = children?.map((child) => jsonWriter(child)) ?? [];
  const items = (data: Data, row: number, write: (child: Data, at: number) => string): string => {
    const size = (field.type as Arrow.FixedSizeList).listSize;
    const start = size === undefined ? Number(data.valueOffsets[row]) : row * size;
    const end = size === undefined ? Number(data.valueOffsets[row + 1]) : start + size;
    requireInside(start, end, data.children[0].length);
    let text = '';
    for (let at = start; at < end; at++) text += (at > start ? ',' : '') + write(data.children[0], at);
    return text;
  };
  let write: (data: Data, row: number) => string;
  if (typeId === Type.Struct) {
    const labels = children.map((child, at) => `${at > 0 ? ',' : ''}${JSON.stringify(nameOf(child))}:`);
    write = (data, row) =>
      `${labels.reduce((text, label, at) => text + label + inner[at](data.children[at], row), '{')}}`;
  } else if (typeId === Type.Map) {
    const [key, value] = (children[0].type as Arrow.Struct).children.map((child) => jsonWriter(child));
    const entry = ({ children: [keys, values] }: Data, at: number): string =>
      `${memberName(key(keys, at))}:${value(values, at)}`;
    write = (data, row) => `{${items(data, row, entry)}}`;
  } else if (isNested(field)) write = (data, row) => `[${items(data, row, inner[0])}]`;
  else write = scalarWriter(field);
  return (data, row) => (isValidAt(data, row) ? write(data, row) : 'null');
}

/** A bad value spoils the one that it is inside. */
function scalarWriter(field: ArrowField): (data: Data, row: number) => string {
  const { type, valueAt } = readingOf(field);
  const formatter = type === STRING || type === RAW ? undefined : formatterFor(type);
  const fits = formatter && rangeTest(type);
  return (data, row) => {
    const value = valueAt(data, row);
    if (value === null) return 'null';
    if (field.typeId === Type.Bool) return String(value === 1);
    if (value instanceof Uint8Array) {
      const text = Buffer.from(value).toString(type === RAW ? 'hex' : 'utf8');
      if (text.includes('\uFFFD') && !isUtf8(value)) throw NOT_TEXT;
      return JSON.stringify(text);
    }
    if (!fits!(value)) throw outOfRange(type);
    return isNumeric(type) ? formatString(formatter!, value) : `"${formatString(formatter!, value)}"`;
  };
}

/** Hive and Impala store text as bytes, so these are text to a column of any type but raw. */
export function readingFor(field: ArrowField, wanted: DataType): Reading {
  const reading = readingOf(field);
  const isText = reading.type === RAW && wanted.kind !== 'raw' && field.typeId !== Type.FixedSizeBinary;
  return isText ? { ...reading, type: STRING } : reading;
}

const isNested = ({ typeId }: ArrowField): boolean =>
  [Type.List, Type.LargeList, Type.FixedSizeList, Type.Struct, Type.Map].includes(typeId);

export function readingOf(field: ArrowField, given: Arrow.DataType = field.type): Reading {
  const { bitWidth, unit, precision, scale, byteWidth, isSigned } = given as unknown as Record<
    string,
    number
  >;
  if (isNested(field)) {
    const write = jsonWriter(field);
    return { type: STRING, json: 'nested', valueAt: (data, row) => Buffer.from(write(data, row)) };
  }
  switch (given.typeId) {
    case Type.Null:
    case Type.Utf8:
    case Type.LargeUtf8:
      return { type: STRING, valueAt: bytesAt, isNative: given.typeId === Type.Utf8 };
    case Type.Binary:
    case Type.LargeBinary:
      return { type: RAW, valueAt: bytesAt, isNative: given.typeId === Type.Binary };
    case Type.Utf8View:
    case Type.BinaryView:
      return { type: given.typeId === Type.Utf8View ? STRING : RAW, valueAt: viewedAt };
    case Type.FixedSizeBinary:
      return {
        type: RAW,
        valueAt: ({ values }, row) => part(values, byteWidth * row, byteWidth * (row + 1)),
      };
    case Type.Bool:
      return {
        type: INT8,
        json: 'boolean',
        valueAt: ({ values }, row) => (values[row >> 3] >> (row & 7)) & 1,
      };
    case Type.Int:
      return {
        type: parseDataType(`${isSigned ? '' : 'u'}int${bitWidth}`),
        valueAt: plainAt,
        isNative: true,
      };
    case Type.Float:
      if (precision === Precision.HALF) break;
      return {
        type: precision === Precision.DOUBLE ? DFLOAT : parseDataType('sfloat'),
        valueAt: plainAt,
        isNative: true,
      };
    case Type.Decimal:
      if (scale < 0 || scale > limits.decimalDigitsMax) break;
      return {
        type: decimal(Math.min(precision, limits.decimalDigitsMax), scale),
        valueAt: (data, row) => exact(integerAt(data, row, bitWidth / 8)),
        isNative: bitWidth === 128,
      };
    case Type.Date:
      if (unit === DateUnit.DAY) return { type: DATE, valueAt: plainAt, isNative: true };
      return {
        type: DATE,
        valueAt: (data, row) => divideExactly(integerAt(data, row, 8), BigInt(DAY / 1000), DATE),
      };
    case Type.Time:
      return moments(TIME, unit);
    case Type.Timestamp:
      return moments(TIMESTAMP, unit);
    case Type.Dictionary:
      return fromDictionary(readingOf(field, (given as Arrow.Dictionary).dictionary));
  }
  throw lackedTypeError(field.name, String(given));
}
