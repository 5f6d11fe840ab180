// How a writer of delimited text spells some columns, and how like that a file's own text is.
import { type DataType, holdsBytes } from '../../../../config/data-type.ts';
import type { Field } from '../../../../config/schema.ts';
import { codecOf } from '../../../../partitions/batch/codecs.ts';
import { ALWAYS_QUOTED, VERBATIM } from '../../../../partitions/kernels/layout.ts';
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
    [read, written].every((format) => codecOf(type, format))
  );
}

/** Whether a field's text means the same between the writer's delimiters as between its own. */
export function isFramedAlike(
  { type, nullable }: Field,
  read: Dialect,
  field: number,
  { dialect, formats, marks }: TextSpelling,
  at: number,
): boolean {
  const [own, other] = [read.nulls?.[field], formats[at].nulls];
  const marksNullsAlike =
    type.kind === 'text'
      ? own === other || (!nullable && other === undefined)
      : !nullable || (own ?? '') === (other ?? '');
  return (
    [read, dialect].every(
      ({ delimiter, lineEnd }) => Buffer.byteLength(delimiter) === 1 && lineEnd.endsWith('\n'),
    ) &&
    (read.quote === dialect.quote || read.quote === '') &&
    !read.trims &&
    !read.escape &&
    marks[at] !== ALWAYS_QUOTED &&
    (type.kind === 'text' || marks[at] === VERBATIM) &&
    marksNullsAlike
  );
}

/** Whether a record's fields can be the writer's just as they stand, quotes and all. */
export const isDelimitedAlike = (read: Dialect, { dialect }: TextSpelling): boolean =>
  read.delimiter === dialect.delimiter && read.quote === dialect.quote;
