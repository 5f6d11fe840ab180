// Tells a header from the titles above it, where no schema says what its names are.
import { marksIn } from './reading.ts';
import { above, below, filledWidth, isSetOff, isValue, type Sample, usualWidth } from './samples.ts';

const filledIn = (line: Sample): number => line.cells().filter(Boolean).length;

/** One cell, or a sentence with commas above a header that is none. */
const isOneText = (line: Sample, header: Sample): boolean =>
  filledWidth(line) === 1 ||
  (marksIn(line) < 1 && marksIn(header) >= 1 && below(line)[0]?.width !== line.width);

const isTitle = (line: Sample, header: Sample): boolean =>
  isOneText(line, header) || (isSetOff(line) && filledWidth(line) < filledIn(header));

/** By a blank line after it, a comment's mark, or a spreadsheet's padding. `id,` is as likely a header. */
const isMarked = (title: Sample, header: Sample): boolean =>
  isSetOff(title) || title.text.startsWith('#') || (title.width === filledIn(header) && title.width > 2);

/** Whether a line has only words, and a column of numbers or dates under it. */
function headsValues(line: Sample): boolean {
  const rows = below(line);
  if (line.cells().some(isValue) || usualWidth(rows) < filledIn(line)) return false;
  return line.cells().some((_, column) => {
    const cells = rows.flatMap((row) => row.cells()[column] || []);
    return cells.length > 0 && cells.every(isValue);
  });
}

/** Whether nothing above a line can be a header or a row. */
function isUnderTitles(line: Sample, titles: Sample[]): boolean {
  const [rows, unmarked] = [below(line), titles.filter((title) => !isMarked(title, line))];
  if (unmarked.length === 0 && titles.every((title) => isOneText(title, line)))
    return usualWidth(rows) >= filledIn(line) && !isValue(line.cells()[0]);
  const mayBeRows = unmarked.length > rows.length || unmarked.some((title) => isValue(title.cells()[0]));
  return !mayBeRows && titles.every((title) => isTitle(title, line)) && headsValues(line);
}

/** The first line, or a wider one under titles. Where that is in doubt, the two that it could be. */
export function headerAmong([first, ...rest]: Sample[]): [Sample, Sample?] {
  const wider = rest.filter((line) => above(line).every((other) => filledIn(other) < filledIn(line)));
  const headsRows = (line: Sample): boolean => below(line)[0]?.width !== 1 || usualWidth(below(line)) > 1;
  const table = wider.findLast(headsValues) ?? wider.find((line) => isTitle(first, line) && headsRows(line));
  if (!table) return rest[0] && isSetOff(first) && headsValues(rest[0]) ? [first, rest[0]] : [first];
  const titles = [first, ...rest.slice(0, rest.indexOf(table))];
  return isUnderTitles(table, titles)
    ? [table]
    : [titles.find((line) => !isOneText(line, table)) ?? first, table];
}
