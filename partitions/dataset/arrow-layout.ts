// How a link's columns lie in an Arrow file.
import { DateUnit, Precision, TimeUnit } from 'apache-arrow/enum';
import { Field, Schema as ArrowSchema } from 'apache-arrow/schema';
import {
  Binary,
  type DataType as ArrowType,
  Date_,
  Decimal,
  Float,
  Int,
  Time,
  Timestamp,
  Utf8,
} from 'apache-arrow/type';
import { type DataType, DFLOAT } from '../../config/data-type.ts';
import { type Schema, VALUE_MISSING } from '../../config/schema.ts';
import { BRANCH, ORDINAL, ORIGIN } from '../batch/batch.ts';

export interface FileShape {
  schema: Schema;
  masked: number[];
  branched: boolean;
}

/** A column of the file: the values of a column of the link, its mask, or one part of the rows' places. */
export interface StoredColumn {
  role: 'values' | 'mask' | 'place';
  index: number;
  name: string;
  type: DataType;
  nullable: boolean;
}

export const OWNER_KEY = 'restage.descriptor';
export const CHECKSUM_BYTES = 8;

export function valueColumns(schema: Schema): StoredColumn[] {
  return schema.map(({ name, type, nullable, mask }, index) => ({
    role: 'values',
    index,
    name,
    type,
    nullable: nullable || mask === VALUE_MISSING,
  }));
}

export function storedColumns({ schema, masked, branched }: FileShape): StoredColumn[] {
  const hidden = (role: 'mask' | 'place', index: number, name: string, type: DataType): StoredColumn => ({
    role,
    index,
    name: `__restage_${name}`,
    type,
    nullable: false,
  });
  return [
    ...valueColumns(schema),
    ...masked.map((index) =>
      hidden('mask', index, `mask_${schema[index].name}`, { kind: 'integer', name: 'uint8' }),
    ),
    hidden('place', ORDINAL, 'ordinal', DFLOAT),
    hidden('place', ORIGIN, 'origin', DFLOAT),
    ...(branched ? [hidden('place', BRANCH, 'branch', DFLOAT)] : []),
  ];
}

/** The bytes of one value; 0 where they vary. */
export function widthOf(type: DataType): number {
  if (type.kind === 'integer') return Number(/\d+/.exec(type.name)![0]) / 8;
  if (type.kind === 'float') return type.name === 'sfloat' ? 4 : 8;
  return { text: 0, raw: 0, decimal: 16, date: 4, time: 8, timestamp: 8 }[type.kind];
}

function arrowType(type: DataType): ArrowType {
  switch (type.kind) {
    case 'text':
      return new Utf8();
    case 'raw':
      return new Binary();
    case 'integer':
      return new Int(!type.name.startsWith('u'), (8 * widthOf(type)) as 8 | 16 | 32 | 64);
    case 'decimal':
      return new Decimal(type.scale, type.precision, 128);
    case 'float':
      return new Float(type.name === 'sfloat' ? Precision.SINGLE : Precision.DOUBLE);
    case 'date':
      return new Date_(DateUnit.DAY);
    case 'time':
      return new Time(TimeUnit.MICROSECOND, 64);
    case 'timestamp':
      return new Timestamp(TimeUnit.MICROSECOND);
  }
}

export function arrowSchema(columns: StoredColumn[], metadata?: Map<string, string>): ArrowSchema {
  return new ArrowSchema(
    columns.map(({ name, type, nullable }) => new Field(name, arrowType(type), nullable)),
    metadata,
  );
}

export function padded(bytes: number): number {
  return (bytes + 7) & ~7;
}
