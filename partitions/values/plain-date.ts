// Nearly all dates are %yyyy, %mm and %dd in some order, with or without one mark between them.
// Those are read and written a word at a time.
import { heapView, u8 } from '../kernels/heap.ts';
import { dateFrom, partsOf } from './calendar.ts';
import { Part, type PatternStep } from './date-pattern.ts';
import type { Formatter, Parser } from './number-text.ts';

const ZEROS = 0x30303030;

interface Layout {
  /** Where each part starts. */
  year: number;
  month: number;
  day: number;
  size: number;
  /** The byte between the parts, and the two places where it stands. It is -1 where there is none. */
  mark: number;
  firstMark: number;
  secondMark: number;
}

function layoutOf(steps: PatternStep[]): Layout | undefined {
  const startOf = (index: number): number =>
    steps.slice(0, index).reduce((size, { part, most }) => size + (part === Part.literal ? 1 : most), 0);
  const find = (wanted: number, digits: number): number =>
    steps.findIndex(
      ({ part, least, most, style }) =>
        part === wanted && style === 'digits' && least === digits && most === digits,
    );
  const indexes = [find(Part.year, 4), find(Part.month, 2), find(Part.day, 2)];
  const hasMarks =
    steps.length === 5 &&
    [1, 3].every((index) => steps[index].part === Part.literal && steps[index].least === steps[1].least);
  if (indexes.includes(-1) || !(hasMarks || steps.length === 3)) return undefined;
  const [year, month, day] = indexes.map(startOf);
  return {
    year,
    month,
    day,
    size: startOf(5),
    mark: hasMarks ? steps[1].least : -1,
    firstMark: startOf(1),
    secondMark: startOf(3),
  };
}

/** Puts the quick way in front of a parser, where the format allows it. */
export function orPlainDate(steps: PatternStep[], parse: Parser): Parser {
  const layout = layoutOf(steps);
  if (!layout) return parse;
  const { year, month, day, size, mark, firstMark, secondMark } = layout;
  return (start, end) => {
    if (
      end - start !== size ||
      (mark >= 0 && (u8[start + firstMark] !== mark || u8[start + secondMark] !== mark))
    )
      return parse(start, end);
    const years = heapView.getInt32(start + year, true) ^ ZEROS;
    const rest =
      (heapView.getUint16(start + month, true) | (heapView.getUint16(start + day, true) << 16)) ^ ZEROS;
    // A byte above 9 gets its top bit from the addition, if it lacks it.
    if ((years | rest | (years + 0x76767676) | (rest + 0x76767676)) & 0x80808080) return NaN;
    return dateFrom(100 * pairOf(years) + pairOf(years >> 16), pairOf(rest), pairOf(rest >> 16));
  };
}

function pairOf(digits: number): number {
  return 10 * (digits & 0xff) + ((digits >> 8) & 0xff);
}

function writePair(value: number, at: number): void {
  const tens = (value * 103) >> 10;
  heapView.setUint16(at, tens | ((value - 10 * tens) << 8) | ZEROS, true);
}

export function plainDateFormatter(steps: PatternStep[]): Formatter | undefined {
  const layout = layoutOf(steps);
  return (
    layout && {
      bytesMax: layout.size,
      write(date, at) {
        const { year, month, day } = partsOf(date as number);
        const century = (year / 100) | 0;
        writePair(century, at + layout.year);
        writePair(year - 100 * century, at + layout.year + 2);
        writePair(month, at + layout.month);
        writePair(day, at + layout.day);
        if (layout.mark >= 0) u8[at + layout.firstMark] = u8[at + layout.secondMark] = layout.mark;
        return at + layout.size;
      },
    }
  );
}
