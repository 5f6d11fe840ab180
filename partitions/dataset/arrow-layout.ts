// How a link's columns lie in an Arrow file. docs/internals/stored-formats.md describes it.
import { Field, Schema as ArrowSchema } from 'apache-arrow/schema';
import { type DataType, DFLOAT } from '../../config/data-type.ts';
import { type Schema, VALUE_MISSING } from '../../config/schema.ts';
import { BRANCH, ORDINAL, ORIGIN } from '../batch/batch.ts';
import { BOUND_BYTES } from '../kernels/layout.ts';
import { checksumOf } from '../kernels/checksum.ts';
import type { Segment } from './descriptor.ts';
import { arrowType, type Encoding, plainEncoding } from './encoding.ts';

/** What the files of one segment have in common. */
export type FileLayout = Pick<Segment, 'format' | 'masked' | 'branched' | 'ordered' | 'digestKey'>;
export type FileShape = FileLayout & { schema: Schema };

export const layoutOf = ({ format, masked, branched, ordered }: Segment): FileLayout => ({
  format,
  masked,
  branched,
  ordered,
});

/** Whether a row's ordinal is its number among the segment's rows, and so is not stored. */
export const hasImplicitOrdinals = ({ format, ordered }: FileLayout): boolean => format > 1 && ordered;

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

/** Before its checksums, a block's padding has the number of its first row in the file, and each column's bounds. */
export const FIRST_ROW_BYTES = 8;
export const summaryBytesOf = ({ format, schema }: FileShape): number =>
  format > 1 ? FIRST_ROW_BYTES + 2 * BOUND_BYTES * schema.length : 0;

export function valueColumns(schema: Schema): StoredColumn[] {
  return schema.map(({ name, type, nullable, mask }, index) => ({
    role: 'values',
    index,
    name,
    type,
    nullable: nullable || mask === VALUE_MISSING,
  }));
}

export function storedColumns(shape: FileShape): StoredColumn[] {
  const { schema, masked, branched } = shape;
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
    ...(hasImplicitOrdinals(shape) ? [] : [hidden('place', ORDINAL, 'ordinal', DFLOAT)]),
    hidden('place', ORIGIN, 'origin', DFLOAT),
    ...(branched ? [hidden('place', BRANCH, 'branch', DFLOAT)] : []),
  ];
}

export function arrowSchema(
  columns: StoredColumn[],
  encodings: Encoding[] = columns.map(({ type }) => plainEncoding(type)),
  metadata?: Map<string, string>,
): ArrowSchema {
  return new ArrowSchema(
    columns.map(
      ({ name, type, nullable }, at) => new Field(name, arrowType(type, encodings[at], at), nullable),
    ),
    metadata,
  );
}

export function padded(bytes: number): number {
  return (bytes + 7) & ~7;
}

/** The seed of a block's checksums. It ties the block to its file and its position. */
export function blockSeed(head: Uint8Array): (position: number) => bigint {
  const seed = BigInt(`0x${checksumOf(head)}`);
  return (position) => seed ^ BigInt(position);
}
