// Turns whole columns of text into values, and back.
import { type DataType, showType } from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import type { Field, Schema } from '../../config/schema.ts';
import { Arena } from '../kernels/arena.ts';
import { heapBuffer, i32, inScope, textAt, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { IRREGULAR, MISSING, NULL, UNCHANGED, WIDE_BYTES } from '../kernels/layout.ts';
import { BadValue } from '../values/bad-value.ts';
import { type Exact, isInvalid } from '../values/exact.ts';
import {
  formatterFor,
  notAValue,
  parserFor,
  parseString,
  rawFromHex,
  tooLong,
  type ValueFormat,
} from '../values/value-text.ts';
import { ALL_ROWS, type Batch, type Column, copyColumn, newColumn, newRowList } from './batch.ts';
import { cellText, endAt, flagsAt, numberAt, setNull, setNumber, setSpan, startAt } from './cells.ts';
import { codecOf } from './codecs.ts';

export type Refuse = (row: number, bad: BadValue) => void;

/** Checks a column of text against its field, and replaces the text by values. A refused cell becomes null. Returns the text's grade. */
export type ColumnParser = (column: Column, count: number, arena: Arena, refuse: Refuse) => number;

export function notNullable({ type }: Field): BadValue {
  return new BadValue(
    'there is no value, and the column is not nullable',
    `To allow it: nullable ${showType(type)}.`,
  );
}

/** Whether a column has nulls that its field may not have. */
export const lacksValues = ({ nullable }: Field, column: Column, count: number): boolean =>
  !nullable && (kernels.flagsSeen(column, count) & NULL) !== 0;

function bytesParser(field: Field): ColumnParser {
  const { type, nullable } = field;
  const lengthMax = ('length' in type && type.length) || Infinity;
  const check = (column: Column, row: number, arena: Arena): BadValue | undefined => {
    const flags = flagsAt(column, row);
    if (flags & NULL) return nullable || flags & MISSING ? undefined : notNullable(field);
    if (type.kind === 'raw') {
      try {
        const bytes = rawFromHex(textAt(startAt(column, row), endAt(column, row)));
        setSpan(column, row, arena.take(bytes.length), arena.next);
        u8.set(bytes, startAt(column, row));
      } catch (bad) {
        return bad as BadValue;
      }
    }
    const start = startAt(column, row);
    return endAt(column, row) - start > lengthMax ? tooLong(start, endAt(column, row), type) : undefined;
  };
  const isTooLong = (column: Column, count: number): boolean =>
    lengthMax < Infinity && kernels.hasLongerText(column, count, lengthMax) === 1;
  return (column, count, arena, refuse) => {
    if (type.kind === 'text' && !lacksValues(field, column, count) && !isTooLong(column, count))
      return IRREGULAR;
    for (let row = 0; row < count; row++) {
      const bad = check(column, row, arena);
      if (!bad) continue;
      setNull(column, row);
      refuse(row, bad);
    }
    return IRREGULAR;
  };
}

/** The value that takes the place of one that cannot be read. It is invalid where there is none. */
export function fallbackOf({ name, type }: Field, { fallback }: ValueFormat): Exact {
  if (fallback === undefined) return NaN;
  const value = parseString(parserFor(type), fallback);
  if (isInvalid(value)) throw jobError(`the default of ${name}: ${notAValue(fallback, type).reason}`);
  return value;
}

/** Keeps a column's text while a kernel converts it, to be put back if it proves irregular. */
const SPARE = inScope(new Set(), newColumn);

export function columnParser(field: Field, format: ValueFormat): ColumnParser {
  if (field.type.kind === 'text' || field.type.kind === 'raw') return bytesParser(field);
  const parse = parserFor(field.type, format);
  const fallback = fallbackOf(field, format);
  const codec = codecOf(field.type, format);
  const rows = codec ? newRowList() : ALL_ROWS;
  const settle = (column: Column, row: number, arena: Arena, refuse: Refuse, text = ''): void => {
    if (flagsAt(column, row) & MISSING) return;
    setNull(column, row);
    const isNull = field.nullable && text.trim() === '';
    if (!isNull && !isInvalid(fallback)) setNumber(column, row, fallback, arena);
    else if (text.trim() !== '') refuse(row, notAValue(text, field.type, format));
    else if (!field.nullable) refuse(row, notNullable(field));
  };

  return (column, count, arena, refuse) => {
    if (codec) {
      copyColumn(column, SPARE, count);
      const grade = codec.grade(column, count, arena.take(count * WIDE_BYTES));
      if (grade !== IRREGULAR && !lacksValues(field, column, count)) return grade;
      copyColumn(SPARE, column, count);
    }
    const left = codec?.read(column, count, arena, rows) ?? count;
    for (let index = 0; index < left; index++) {
      const row = i32[(rows >> 2) + index];
      const start = startAt(column, row);
      const end = endAt(column, row);
      const value = start === end ? NaN : parse(start, end);
      if (!isInvalid(value)) setNumber(column, row, value, arena);
      else settle(column, row, arena, refuse, start === end ? '' : textAt(start, end));
    }
    return IRREGULAR;
  };
}

/** Gives a column as text, with its flags. The result is valid until the next. */
export type ColumnFormatter = (column: Column, count: number, arena: Arena) => Column;

/** Makes formatters that share their memory: what one gives is valid until any of them is called again. */
export class BatchFormatters {
  readonly #arena = new Arena();
  readonly #byKind = new Map<string, ColumnFormatter[]>();

  /** Gives some columns of a batch as text. */
  of(schema: Schema, columns: readonly number[], formats: ValueFormat[] = []): (batch: Batch) => Batch {
    const [arena, used] = [this.#arena, new Map<string, number>()];
    const formatters = columns.map((index) => {
      const kind = JSON.stringify([schema[index].type, formats[index]]);
      const [made, nth] = [this.#byKind.get(kind) ?? [], used.get(kind) ?? 0];
      this.#byKind.set(kind, made);
      used.set(kind, nth + 1);
      return (made[nth] ??= columnFormatter(schema[index].type, formats[index]));
    });
    return (batch) => {
      arena.reset();
      const texts = formatters.map((format, at) => format(batch.columns[columns[at]], batch.count, arena));
      return { ...batch, columns: texts };
    };
  }
}

/** A formatter with memory of its own. Its result is valid until the next. */
export const batchFormatter: BatchFormatters['of'] = (...args) => new BatchFormatters().of(...args);

export function columnFormatter(type: DataType, format: ValueFormat = {}): ColumnFormatter {
  if (type.kind === 'text') return (column) => column;
  const text = newColumn();
  const codec = codecOf(type, format);
  if (codec)
    return (column, count, arena) => {
      codec.write(column, count, arena, text);
      return text;
    };

  const formatter = type.kind === 'raw' ? undefined : formatterFor(type, format);
  return (column, count, arena) => {
    let at = formatter ? arena.reserve(count * formatter.bytesMax) : 0;
    for (let row = 0; row < count; row++) {
      const flags = flagsAt(column, row) & (NULL | UNCHANGED | MISSING);
      if (flags & NULL) setSpan(text, row, 0, 0, flags);
      else if (formatter) setSpan(text, row, at, (at = formatter.write(numberAt(column, row), at)), flags);
      else {
        const hex = cellText(column, row, type)!;
        const start = arena.take(hex.length);
        setSpan(text, row, start, start + heapBuffer.write(hex, start, 'latin1'), flags);
      }
    }
    if (formatter) arena.next = at;
    return text;
  };
}
