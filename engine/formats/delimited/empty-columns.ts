// Lines that end in delimiters: a spreadsheet's, for cells that were once in use, or a program's, after each value.
import { sameName } from '../../../config/schema.ts';
import type { Dialect } from './dialect.ts';
import { nameOfUnnamed } from './names.ts';
import { below, filledWidth, type Sample, usualWidth } from './samples.ts';

/** One such row could as well have a delimiter inside a value, and nothing in its last column. */
const ROWS_WITH_SURPLUS_MIN = 2;

/** Leaves out the columns at the end that have neither a name nor values. Their delimiters become the final one. */
export function withoutEmptyColumns(
  header: Sample,
  names: string[],
  expected: string[] = [],
): { dialect: Dialect; names: string[] } {
  const [{ dialect }, rows] = [header, below(header).filter(({ text }) => text !== header.text)];
  const whole = { dialect, names };
  const rowWidth = rows.length > 0 ? usualWidth(rows) : header.width;
  if (rowWidth <= header.width && header.cells().at(-1) !== '') return whole;
  const usual = rows.filter(({ width }) => width === rowWidth);
  const isSure = usual.length >= ROWS_WITH_SURPLUS_MIN && rows.every(({ width }) => width !== header.width);
  if (rowWidth > header.width && !isSure) return whole;
  const isWanted = (_: string, field: number): boolean =>
    expected.some((name) => sameName(name, nameOfUnnamed(field)));
  const width = Math.max(...[header, ...usual].map(filledWidth), names.findLastIndex(isWanted) + 1);
  if (width > header.width || width > rowWidth) return { dialect, names: names.slice(0, width) };
  const finalDelimiter = dialect.delimiter.repeat(rowWidth - width) + dialect.finalDelimiter;
  if (!usual.every(({ text }) => text.endsWith(finalDelimiter))) return whole;
  return { dialect: { ...dialect, finalDelimiter }, names: names.slice(0, width) };
}
