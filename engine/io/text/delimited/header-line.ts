// Chooses the header among a file's first lines: by a schema's names, or else by their shape. Doubt is an error.
import { type Position, runError, showValue } from '../../../../config/diagnostics.ts';
import { limits } from '../../../../config/limits.ts';
import { repeatedName } from '../../../../config/schema.ts';
import { oneColumnSetting } from './faults.ts';
import { isValue, isWeakName, nameOfUnnamed } from './names.ts';
import { marksIn, type Readings, requireOneDelimiter } from './reading.ts';
import { above, filledWidth, isSetOff, type Sample } from './samples.ts';
import { headerAmong } from './titles.ts';

export interface HeaderSettings {
  /** Unset, which needs `expected`: there is one if the first line has any of those names. */
  header?: boolean;
  /** Where it is set, it also settles which of two lines is the header. */
  skipHead?: number;
  /** The schema's names, where there is one. */
  expected?: string[];
  /** For a file that has been loaded with those names: nothing about it is in doubt, and a line with only some is a row. */
  isLoaded?: boolean;
}

export type Place = (line: Sample) => { file: string; line: number };

function byShape(lines: Readings[], { skipHead }: HeaderSettings, at: Place): Sample {
  const [upper, lower] = headerAmong(lines.map(([line]) => line));
  if (lower && skipHead === undefined) {
    const [{ file, line: first }, { line: second }] = [at(upper), at(lower)];
    const isCut =
      !upper.dialect.isSheet && upper.width === 1 && upper.dialect.delimiter === lower.dialect.delimiter;
    const uncut = isCut ? ` and ${oneColumnSetting(upper.dialect)}` : '';
    throw runError(`the header could be line ${first} or line ${second}`, {
      at: { file },
      hint: `For line ${first}, set skipHead: ${first - 1}${uncut}. For line ${second}, under titles, set skipHead: ${second - 1}`,
    });
  }
  const readings = lower ? lines[0] : lines.find(([line]) => line === upper)!;
  requireOneDelimiter(readings, at(readings[0]));
  return readings[0];
}

/** Names that differ only in case, accents, spaces and punctuation are a sign of a header, though they do not match. */
const lettersOf = (text: string): string =>
  text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, '') || text;

/**
 * The first line with most of the names, or else the first that has any or is no title. It is read by the delimiter
 * that gives it most of them, and `known` is their number.
 */
function namedLine(lines: Readings[], expected: string[]): { line: Sample; known: number } {
  const wanted = expected.map(lettersOf);
  const knownIn = (line: Sample): number => {
    const names = line.cells().map((cell, field) => cell || nameOfUnnamed(field));
    // Hive puts the table's name before each column's.
    const isQualified = names.length > 1 && names.every((name) => /^\w+\.\w+$/.test(name));
    const cells = new Set(
      [...names, ...(isQualified ? names.map((name) => name.split('.')[1]) : [])].map(lettersOf),
    );
    const found = expected.filter((_, index) => cells.has(wanted[index]));
    return found.length < expected.length && found.every(isWeakName) ? 0 : found.length;
  };
  const best = (readings: Readings) =>
    readings.map((line) => ({ line, known: knownIn(line) })).reduce((a, b) => (b.known > a.known ? b : a));
  const hasMost = (readings: Readings): boolean => {
    // Most lines are ruled out without being cut into cells.
    const letters = lettersOf(readings[0].text);
    const inText = wanted.filter((name) => letters.includes(name) || name.startsWith('column'));
    return 2 * inText.length > wanted.length && 2 * best(readings).known > wanted.length;
  };
  const isNoTitle = (readings: Readings): boolean =>
    expected.length === 1 ||
    (filledWidth(readings[0]) > 1 && readings[0].width >= expected.length) ||
    best(readings).known > 0;
  return best(lines.find(hasMost) ?? lines.find(isNoTitle) ?? lines[0]);
}

/** Whether a line above the header is as wide as a row, by the header's delimiter or by its own. */
function hasRowAbove(header: Sample, lines: Readings[], isPromised: boolean): boolean {
  const [titles, width] = [above(header), filledWidth(header)];
  const asTheyAre = lines
    .map(([line]) => line)
    .filter((line) => line.start < header.start && marksIn(line) >= 1);
  const isShort = (line: Sample): boolean =>
    line.width < width ||
    (filledWidth(line) < width && (filledWidth(line) === 1 || isSetOff(titles.at(-1)!)));
  // A file that is said to have a header does not start with a row of words.
  const isHeading = (line: Sample): boolean =>
    isPromised && line.start === titles[0].start && !line.cells().some(isValue);
  return [...titles, ...asTheyAre].some((line) => !isShort(line) && !isHeading(line));
}

function byNames(lines: Readings[], settings: HeaderSettings, at: Place): Sample | undefined {
  const { header = false, expected = [], isLoaded } = settings;
  const { line, known } = namedLine(lines, expected);
  if (known === 0) return header ? line : undefined;
  const isUnderRows = hasRowAbove(line, lines, header);
  if (isLoaded) return header || (known === expected.length && !isUnderRows) ? line : undefined;
  if (isUnderRows) {
    const asRows = header ? '' : '. If the file has no header, set header: false';
    throw runError('this line has the names of the columns, but those above it could be rows', {
      at: at(line),
      hint: `If they are titles, set skipHead: ${at(line).line - 1}${asRows}`,
    });
  }
  if (!header && expected.length === 1 && line.width === 1)
    throw runError("this line is the column's name, so it could be a header or a row", {
      at: at(line),
      hint: 'Set header: true, or header: false',
    });
  return line;
}

export function requireFewFields({ width }: Sample, at: Position): void {
  if (width > limits.columnsMax)
    throw runError(`a record may have at most ${limits.columnsMax} fields`, { at });
}

export function namesIn(header: Sample, at: ReturnType<Place>): string[] {
  const refusal = (reason: string, hint?: string): Error => runError(reason, { at, hint });
  if (/^\s*\[?\s*\{\s*"/.test(header.text))
    throw refusal('this is JSON, not delimited text', 'If each line holds one object, set format: jsonl');
  if (header.flaw) throw refusal(header.flaw.bad.reason, header.flaw.bad.hint);
  requireFewFields(header, at);
  const names = header.cells().map((name, index) => name || nameOfUnnamed(index));
  if (!header.text.includes('"') && names.some((name) => name.includes('\r')))
    throw refusal('lines end both in CR and in LF', 'Save the file with one kind of line end.');
  const twice = repeatedName(names);
  if (!twice) return names;
  const cutting = header.dialect.isSheet ? '' : `, delimiter: ${showValue(header.dialect.delimiter)}`;
  throw refusal(
    `the header has two columns named ${showValue(twice)}`,
    `To read the columns by position, set header: false${cutting} and skipHead: ${at.line}. If this line is a row, skip one line less.`,
  );
}

/** Undefined where there is none. */
export function headerLine(lines: Readings[], settings: HeaderSettings, at: Place): Sample | undefined {
  return (settings.expected ? byNames : byShape)(lines, settings, at);
}
