// Parquet's types in restage's, and back: https://parquet.apache.org/docs/file-format/types/logicaltypes/
import type { LogicalType, SchemaElement } from 'hyparquet';
import {
  type DataType,
  DATE,
  decimal,
  DFLOAT,
  INT8,
  parseDataType,
  STRING,
  TIME,
  TIMESTAMP,
} from '../../../../config/data-type.ts';
import { limits } from '../../../../config/limits.ts';
import type { Field } from '../../../../config/schema.ts';
import { widthOf } from '../../../../partitions/dataset/encoding.ts';
import { lackedTypeError, type ValueKind } from '../columnar.ts';

export const RAW = parseDataType('raw');

export interface LeafType extends ValueKind {
  /** What its stored values need, beyond being unpacked. */
  conversion?: 'MILLIS' | 'NANOS' | 'big-endian' | 'INT96';
}

/** Older files have only a converted type. */
function logicalTypeOf({
  logical_type,
  converted_type: old,
  scale = 0,
  precision,
}: SchemaElement): LogicalType | undefined {
  if (logical_type?.type || !old) return logical_type;
  const [family, detail] = old.split('_');
  if (family === 'INT' || family === 'UINT')
    return { type: 'INTEGER', bitWidth: Number(detail), isSigned: family === 'INT' };
  if (family === 'DECIMAL') return { type: family, scale, precision: precision! };
  if (family === 'TIME' || family === 'TIMESTAMP')
    return { type: family, unit: detail as 'MILLIS', isAdjustedToUTC: true };
  return { type: old === 'UTF8' ? 'STRING' : old } as LogicalType;
}

export const isUntyped = (element: SchemaElement): boolean => logicalTypeOf(element)?.type === 'NULL';

export const annotationOf = (element: SchemaElement): string | undefined => logicalTypeOf(element)?.type;

function integerType(stored: 'INT32' | 'INT64', logical?: LogicalType): LeafType | undefined {
  switch (logical?.type) {
    case 'INTEGER':
      return { type: parseDataType(`${logical.isSigned ? '' : 'u'}int${logical.bitWidth}`) };
    case 'DATE':
      return { type: DATE };
    case 'TIME':
    case 'TIMESTAMP':
      return {
        type: logical.type === 'TIME' ? TIME : TIMESTAMP,
        conversion: logical.unit === 'MICROS' ? undefined : logical.unit,
      };
    default:
      return { type: parseDataType(stored.toLowerCase()) };
  }
}

function typeOf(element: SchemaElement): LeafType | undefined {
  const [{ type: stored }, logical] = [element, logicalTypeOf(element)];
  const isInteger = stored === 'INT32' || stored === 'INT64';
  if (stored === 'BOOLEAN') return { type: INT8, json: 'boolean' };
  if (stored === 'FLOAT' || stored === 'DOUBLE')
    return { type: stored === 'FLOAT' ? parseDataType('sfloat') : DFLOAT };
  if (stored === 'INT96') return { type: TIMESTAMP, conversion: stored };
  if (logical?.type === 'DECIMAL') {
    const { precision, scale } = logical;
    if (!(scale >= 0 && scale <= Math.min(precision, limits.decimalDigitsMax))) return undefined;
    const type = decimal(Math.min(precision, limits.decimalDigitsMax), scale);
    return { type, conversion: isInteger ? undefined : 'big-endian' };
  }
  if (isInteger) return integerType(stored, logical);
  if (!stored || logical?.type === 'INTERVAL' || logical?.type === 'FLOAT16') return undefined;
  return { type: ['STRING', 'JSON', 'ENUM'].includes(logical?.type ?? '') ? STRING : RAW };
}

/** Hive and Impala store text as bytes, so those are text to a column of any `wanted` type but raw. */
export function leafTypeOf(element: SchemaElement, wanted?: DataType): LeafType {
  const found = typeOf(element);
  if (!found) throw lackedTypeError(element.name, annotationOf(element) ?? String(element.type));
  const isText = found.type === RAW && element.type === 'BYTE_ARRAY' && wanted && wanted.kind !== 'raw';
  return isText ? { type: STRING } : found;
}

/** The bytes of one stored value; 0 where they vary. A boolean is read into a word. */
export function storedWidthOf({ type, type_length }: SchemaElement): number {
  const widths = { BOOLEAN: 4, INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8, INT96: 12, BYTE_ARRAY: 0 };
  if (type !== 'FIXED_LEN_BYTE_ARRAY') return widths[type!];
  if (!(type_length! > 0)) throw new Error('a column of fixed length has none');
  return type_length!;
}

function storageOf(type: DataType): Partial<SchemaElement> {
  switch (type.kind) {
    case 'text':
      return { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
    case 'raw':
      return { type: 'BYTE_ARRAY' };
    case 'float':
      return { type: type.name === 'sfloat' ? 'FLOAT' : 'DOUBLE' };
    case 'date':
      return { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } };
    case 'integer': {
      const [bitWidth, isSigned] = [8 * widthOf(type), !type.name.startsWith('u')];
      const stored = bitWidth === 64 ? 'INT64' : 'INT32';
      if (isSigned && bitWidth >= 32) return { type: stored };
      // The library writes a logical type's width in a way that readers refuse, and all of them know the converted type.
      return { type: stored, converted_type: `${isSigned ? '' : 'U'}INT_${bitWidth}` as 'INT_8' };
    }
    case 'decimal': {
      const { precision, scale } = type;
      const annotation = {
        converted_type: 'DECIMAL',
        precision,
        scale,
        logical_type: { type: 'DECIMAL', precision, scale },
      } as const;
      // One digit takes 64 bits, as in the files of Arrow's writer in Rust, so that those can be appended to.
      if (precision <= 18)
        return { type: precision > 1 && precision <= 9 ? 'INT32' : 'INT64', ...annotation };
      return {
        type: 'FIXED_LEN_BYTE_ARRAY',
        type_length: Math.ceil((precision * Math.log2(10) + 1) / 8),
        ...annotation,
      };
    }
    default:
      return {
        type: 'INT64',
        logical_type: {
          type: type.kind === 'time' ? 'TIME' : 'TIMESTAMP',
          unit: 'MICROS',
          isAdjustedToUTC: false,
        },
      };
  }
}

export const elementFor = ({ name, type }: Field): SchemaElement => ({
  name,
  repetition_type: 'OPTIONAL',
  ...storageOf(type),
});
