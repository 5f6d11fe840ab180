// How a writer of delimited text spells some columns, and how like that a file's own text is.
import { type DataType, holdsBytes } from '../../../../config/data-type.ts';
import type { Field } from '../../../../config/schema.ts';
import { spellingOf } from '../../../../partitions/batch/spellings.ts';
import { ALWAYS_QUOTED } from '../../../../partitions/kernels/layout.ts';
import type { Segment } from '../../../operators/segments.ts';
import type { FieldFormat } from '../../files/text-format.ts';
import type { Dialect } from './dialect.ts';

export interface TextSpelling {
  dialect: Dialect;
  formats: FieldFormat[];
  /** For RecordEmitter. */
  marks: number[];
}

export type TextSegment = Segment & { spelling: TextSpelling };

/** Whether a value that is canonical in the one format is written just so in the other. */
export function isSpeltAlike(type: DataType, read: FieldFormat, written: FieldFormat): boolean {
  if (holdsBytes(type)) return type.kind === 'text';
  return (
    read.pattern === written.pattern &&
    (read.decimalSeparator ?? '.') === (written.decimalSeparator ?? '.') &&
    [read, written].every((format) => spellingOf(type, format))
  );
}

/** Whether the two agree in how a field is set off, quoted and marked as null. */
export function isFramedAlike(
  { type }: Field,
  read: Dialect,
  field: number,
  { dialect, formats, marks }: TextSpelling,
  at: number,
): boolean {
  const [own, other] = [read.nulls?.[field], formats[at].nulls];
  return (
    read.delimiter === dialect.delimiter &&
    Buffer.byteLength(read.delimiter) === 1 &&
    read.quote === dialect.quote &&
    [read, dialect].every(({ lineEnd }) => lineEnd.endsWith('\n')) &&
    !read.trims &&
    !read.escape &&
    marks[at] !== ALWAYS_QUOTED &&
    (type.kind === 'text' ? own === other : (own ?? '') === (other ?? ''))
  );
}
