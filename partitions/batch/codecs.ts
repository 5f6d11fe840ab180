// Kernels read and write the usual spellings of numbers and moments, a column at a time.
import { type DataType, scaleOf } from '../../config/data-type.ts';
import type { Arena } from '../kernels/arena.ts';
import type { Address } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { DECIMAL_SLOT_BYTES, MOMENT_SLOT_BYTES, WIDE_BYTES } from '../kernels/layout.ts';
import { SAFE } from '../values/exact.ts';
import { fixedLayoutOf, type MomentKind } from '../values/fixed-moment.ts';
import { rangeOf } from '../values/range.ts';
import {
  isMoment,
  pointOf,
  STANDARD_PATTERNS,
  type ValueFormat,
  writtenPattern,
} from '../values/value-text.ts';
import type { Column } from './batch.ts';

export interface Codec {
  /**
   * Says how a column of text is spelt: see kernels/layout.ts. Its empty cells may become null. With `wides`, room for a
   * wide value in each row, it replaces the text by values, which mean nothing if it is irregular.
   */
  grade(column: Column, count: number, wides: Address): number;
  /** For an irregular column: replaces text by values. It lists in `left` the rows that it cannot read, and returns how many there are. */
  read(column: Column, count: number, arena: Arena, left: Address): number;
  write(column: Column, count: number, arena: Arena, text: Column): void;
}

const REGULAR_DIGITS_MAX = 31;
const SCALE_MAX = 15;

/** The commonest of those that a read takes where it is given no format. */
const OTHER_PATTERNS: Record<MomentKind, string[]> = {
  date: ['%yyyy%mm%dd', '%yyyy/%mm/%dd'],
  time: ['%hh%nn%ss'],
  timestamp: ['%yyyy-%mm-%ddT%hh:%nn:%ss%f', '%yyyy/%mm/%dd %hh:%nn:%ss%f', '%yyyy%mm%dd%hh%nn%ss'],
};

function decimalCodec(type: DataType, point: number): Codec {
  const [scale, [least, most]] = [scaleOf(type), rangeOf(type)];
  const [low, high] = [Math.max(-SAFE, Number(least)), Math.min(SAFE, Number(most))];
  const digits = String(most);
  const digitsMax = Math.min(digits.length, REGULAR_DIGITS_MAX);
  const leadMax = /^9+$/.test(digits) ? 9 : Number(digits[0]) - 1;
  return {
    grade: (column, count, wides) =>
      kernels.gradeDecimals(column, count, scale, point, digitsMax, leadMax, least < 0, wides),
    read: (column, count, _, left) => kernels.parseDecimals(column, count, scale, point, low, high, left),
    write: (column, count, arena, text) =>
      kernels.formatDecimals(column, count, scale, point, text, arena.take(count * DECIMAL_SLOT_BYTES)),
  };
}

function momentCodec(type: DataType, format: ValueFormat): Codec | undefined {
  const kind = type.kind as MomentKind;
  const written = fixedLayoutOf(kind, writtenPattern(type, format));
  if (!written) return undefined;
  const patterns = format.pattern ? [format.pattern] : [STANDARD_PATTERNS[kind], ...OTHER_PATTERNS[kind]];
  let turn = 0;
  let layout = fixedLayoutOf(kind, patterns[0]) ?? written;
  return {
    grade: (column, count, wides) => kernels.gradeMoments(column, count, written, wides),
    read(column, count, arena, left) {
      const unread = kernels.readMoments(column, count, layout, arena.take(count * WIDE_BYTES), left);
      if (unread === count) layout = fixedLayoutOf(kind, patterns[++turn % patterns.length]) ?? written;
      return unread;
    },
    write: (column, count, arena, text) =>
      kernels.formatMoments(column, count, written, text, arena.take(count * MOMENT_SLOT_BYTES)),
  };
}

export function codecOf(type: DataType, format: ValueFormat): Codec | undefined {
  if (format.cFormat || format.daysSince) return undefined;
  if (isMoment(type.kind)) return momentCodec(type, format);
  const isPlain = type.kind === 'integer' || (type.kind === 'decimal' && !format.padsDecimals);
  return isPlain && scaleOf(type) <= SCALE_MAX ? decimalCodec(type, pointOf(format)) : undefined;
}
