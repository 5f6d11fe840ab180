// Says what is wrong with a record, and under which setting it could be read.
import { showValue } from '../../../../config/diagnostics.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { UTF8 } from '../../files/encoding.ts';
import { type Dialect, outsideQuotes, USUAL_DELIMITERS } from './dialect.ts';

/** How much of a line is searched for a hint. Millions of delimiters would fill Node's heap. */
const HINT_CHARACTERS = 64 * 1024;

export const REPEATED_HEADER = new BadValue(
  'this line has the names of the columns, so it is a header among the rows',
  'If files were joined to make this one, read them with a glob.',
);

export function notEncoded({ encoding }: Dialect): BadValue {
  return new BadValue(
    `the text is not valid ${encoding}`,
    `Name the right one, as in encoding: ${encoding === UTF8 ? 'windows-1252, or encoding: GBK' : UTF8}`,
  );
}

/** For text that shows signs of a backslash as an escape, or of blanks outside quotes. */
function dialectHint(line: string, { quote, delimiter, escape, trims }: Dialect): string | undefined {
  const text = line.slice(0, HINT_CHARACTERS);
  const isEscaped = [quote, delimiter, '\n'].some((mark) => mark && `${text}\n`.includes(`\\${mark}`));
  const marked = `\n${text}\n`.replaceAll(delimiter, '\n').replace(/[ \t]+/g, ' ');
  const isPadded = quote !== '' && [`\n ${quote}`, `${quote} \n`].some((edge) => marked.includes(edge));
  const hints = [
    isEscaped && !escape && 'If a backslash escapes the character after it, set escape: backslash',
    isPadded && !trims && 'If blanks stand around quoted values, set trim: true',
  ];
  return hints.filter(Boolean).join('. ') || undefined;
}

export function quoteHint(text: string, dialect: Dialect): string {
  return (
    dialectHint(text, dialect) ??
    'A quote inside quotes is written twice. If quotes are ordinary text in this file, set quote: none'
  );
}

export function brokenQuote(text: string, dialect: Dialect): BadValue {
  return new BadValue('a quoted field goes on after its closing quote', () => quoteHint(text, dialect));
}

/** Names another mark that would cut a line into the right number of fields. It may be unusual if nothing else cuts it. */
export function delimiterHint(line: string, fields: number, tried?: string): string | undefined {
  const isUncut = tried === undefined || !line.includes(tried);
  const unusual = (isUncut && line.slice(0, HINT_CHARACTERS).match(/[^\p{L}\p{N}" ]/gu)) || [];
  const mark = [...new Set([...USUAL_DELIMITERS, ...unusual])].find(
    (own) => own !== tried && fields > 1 && line.split(own, fields + 1).length === fields,
  );
  return mark && `If ${showValue(mark)} separates the fields, set delimiter: ${showValue(mark)}`;
}

/** For a line whose `surplus` fields at the end are all empty. */
function endHint(line: string, surplus: number, { delimiter, finalDelimiter }: Dialect): string | undefined {
  if (surplus < 1) return undefined;
  const last = line
    .slice(0, line.length - finalDelimiter.length)
    .slice(-HINT_CHARACTERS)
    .split(delimiter)
    .slice(-surplus);
  const end = last.map((cell) => delimiter + cell).join('') + finalDelimiter.replace(/\r$/, '');
  const isUsable = last.length === surplus && last.every((cell) => cell.trim() === '');
  return isUsable ? `If every record ends so, set finalDelimiter: ${showValue(end)}` : undefined;
}

/** A delimiter that a file of one column is unlikely to have. */
export const oneColumnSetting = ({ delimiter }: Dialect): string =>
  `delimiter: ${showValue(delimiter === '\t' ? '|' : '\t')}`;

function shapeHint(text: string, found: number, fields: number, dialect: Dialect, isUsual: boolean): string {
  const own =
    endHint(text, found - fields, dialect) ??
    delimiterHint(outsideQuotes(text.slice(0, HINT_CHARACTERS), dialect.quote), fields, dialect.delimiter);
  if (isUsual && own) return own;
  const uncut = fields === 1 ? ` If it has one column, set ${oneColumnSetting(dialect)}\n ` : '';
  return `The file was read with delimiter ${showValue(dialect.delimiter)}.${uncut} To pass over N lines of titles, set skipHead: N. For a trailer, set skipFoot: N`;
}

/** `isUsual` says that no record near this one is good, so that the fault may be one of the whole file's settings. */
export function misshapen(
  text: string,
  found: number,
  fields: number,
  dialect: Dialect,
  isUsual: boolean,
): BadValue {
  const [, reason] = (dialect.hasReasons && found > fields && /^"((?:[^"]|"")*)"/.exec(text)) || [];
  if (reason) return new BadValue(reason.replaceAll('""', '"'));
  if (dialect.isSheet)
    return new BadValue(
      `the row has ${found} columns, and the table has ${fields}: ${showValue(text)}`,
      'To pass over N rows of titles, set skipHead: N. For rows under the table, set skipFoot: N',
    );
  if (!text.endsWith(dialect.finalDelimiter))
    return new BadValue(
      `the record does not end with ${showValue(dialect.finalDelimiter)}`,
      () => dialectHint(text, dialect) ?? 'If it is a trailer of N lines, set skipFoot: N',
    );
  return new BadValue(
    `expected ${fields} field${fields === 1 ? '' : 's'}, but found ${found}: ${showValue(text)}`,
    () => dialectHint(text, dialect) ?? shapeHint(text, found, fields, dialect, isUsual),
  );
}
