// Reads each of a file's first lines by the delimiter that the line itself shows.
import { type Position, runError, showValue } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { type Dialect, outsideQuotes, USUAL_DELIMITERS } from './dialect.ts';
import { type Sample, sampleRecords } from './samples.ts';

const PADDING_TABS = /\t(?=[,;|])|(?<=[,;|])\t/g;

/** A line under each delimiter that it could have, the likeliest first. */
export type Readings = Sample[];

/**
 * How often a line has its delimiter outside quotes. Commas before a space may be prose, and one at the end may be
 * padding, so all those together count for less than any other. Those between stray quotes, and tabs beside another delimiter, count for less still.
 */
export function marksIn({ text, width, dialect: { delimiter, quote } }: Sample): number {
  if (width === 1) return 0;
  const bare = outsideQuotes(text, quote);
  const pieces = (delimiter === '\t' ? bare.replace(PADDING_TABS, '') : bare)
    .split(delimiter, limits.columnsMax + 1)
    .slice(1);
  const isWeak = (piece: string, index: number): boolean =>
    piece === '' ? index === pieces.length - 1 : delimiter === ',' && piece.startsWith(' ');
  return pieces.length - pieces.filter(isWeak).length || (pieces.length > 0 ? 0.5 : 0.25);
}

/** The lines among which a header may be. With `isSettled`, the dialect's delimiter is the only one. */
export function leadingLines(text: Buffer, dialect: Dialect, isSettled: boolean): Readings[] {
  const others = USUAL_DELIMITERS.filter(
    (mark) => !isSettled && mark !== dialect.delimiter && text.includes(mark),
  );
  const byStart = new Map<number, Readings>();
  for (const delimiter of [dialect.delimiter, ...others])
    for (const line of sampleRecords(text, { ...dialect, delimiter }))
      byStart.set(line.start, [...(byStart.get(line.start) ?? []), line]);
  const lines: Readings[] = [];
  for (let own = byStart.get(0); own && lines.length <= limits.titleLinesMax; own = byStart.get(own[0].end)) {
    own.sort((a, b) => marksIn(b) - marksIn(a));
    if (!own[0].isBlank) lines.push(own);
  }
  return lines;
}

/** Refuses a header that has two delimiters equally often. */
export function requireOneDelimiter([one, other]: Readings, at: Position): void {
  if (!other || marksIn(other) === 0 || marksIn(other) < marksIn(one)) return;
  const [first, second] = [one, other].map(({ dialect }) => showValue(dialect.delimiter));
  throw runError(`the delimiter could be ${first} or ${second}`, {
    at,
    hint: `Set delimiter: ${first}, or delimiter: ${second}`,
  });
}
