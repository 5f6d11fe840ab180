// Tells a copybook's format, fixed or free, and gives the code of each of its lines.
import { jobError } from '../diagnostics.ts';

/** In fixed format: the place of the mark for a comment or a continuation, the end of the code, and that of the line. */
const [INDICATOR, CODE_END, LINE_END] = [6, 72, 80];
const ENTRY = /^\s*(\d\d?\s+[\p{L}\d:#@$-]*\p{L}|copy\s)/iu;
const CLAUSE = /^\s*(PIC(TURE)?|USAGE|COMP(UTATIONAL)?(-\d)?|OCCURS|REDEFINES|SIGN|SYNC)[\s.]/;

const looksLikeComment = (line: string): boolean => /^\s*(\*|>>|\$|$)/.test(line);
const afterIndicator = (line: string): string => line.slice(INDICATOR + 1);

/** What stands beyond column 72 names the line, unless it plainly is code. */
function codeOf(line: string): string {
  const isCode = line.length > LINE_END || line.endsWith('.');
  return ' '.repeat(INDICATOR + 1) + line.slice(INDICATOR + 1, isCode ? undefined : CODE_END);
}

/** The first six columns may have any change tag, even one that looks like a level number. */
function isFree(lines: string[]): boolean {
  let [isInEntry, followsLevel] = [false, false];
  for (const line of lines.filter((own) => !looksLikeComment(own))) {
    const [indicator = ' ', code] = [line[INDICATOR], codeOf(line).trim()];
    if (!/[ */\-d$]/i.test(indicator)) return true;
    if (/[*/]/.test(indicator)) continue;
    const hasLevel = /^ {0,5}(\d\d?|copy)\s/i.test(line);
    const mayBeTag =
      !/\.(\s|$)/.test(line.slice(0, INDICATOR + 1)) && (isInEntry || code === '' || ENTRY.test(code));
    if ((hasLevel && !mayBeTag) || (followsLevel && code !== '' && !hasLevel && !ENTRY.test(code)))
      return true;
    followsLevel = hasLevel && code === '' && !isInEntry;
    if (code !== '') isInEntry = !code.endsWith('.');
  }
  return false;
}

/** Whether a line starts as a comment does in free format, but is code in fixed format. */
const isMarkedCode = (line: string): boolean =>
  /^ {0,5}(\*(?!>)|>>|\$)/.test(line) &&
  line[INDICATOR] === ' ' &&
  [ENTRY, CLAUSE].some((start) => start.test(afterIndicator(line)));

/** A mark that is part of a word is a change tag. A bare one makes a comment, unless other lines use the first seven columns as fixed format does. */
function commentsInFixed(lines: string[], file: string): boolean[] {
  const isStrict = lines.some((line) => /^ {6}[*/]|^ {0,5}\w/.test(line));
  return lines.map((line, index) => {
    if (!isMarkedCode(line)) return looksLikeComment(line) || /[*/d$]/i.test(line[INDICATOR] ?? '*');
    if (/^ *[*>$]+\w/.test(line)) return false;
    if (!isStrict) return true;
    throw jobError('this line could be a comment, or code with a change tag', {
      at: { file, line: index + 1 },
      hint: 'For a comment, put * in column 7. For code, clear columns 1 to 6.',
    });
  });
}

export function codeLines(text: string, file: string): string[] {
  const lines = text.split(/\r\n?|\n/).map((line) => {
    const pieces = line.replaceAll('\x1a', '').trimEnd().split('\t');
    return pieces.reduce((left, piece) => left + ' '.repeat(8 - (left.length % 8)) + piece);
  });
  if (isFree(lines)) return lines.map((line) => (looksLikeComment(line) ? '' : line));
  const code = commentsInFixed(lines, file).map((isComment, at) => (isComment ? '' : codeOf(lines[at])));
  for (let at = 0, last = 0; at < code.length; at++) {
    if (code[at] !== '' && lines[at][INDICATOR] === '-' && at > last) {
      const rest = code[at].trimStart();
      code[last] = /^['"]/.test(rest)
        ? code[last].padEnd(CODE_END) + rest.slice(1)
        : code[last].trimEnd() + rest;
      code[at] = '';
    } else if (code[at].trim() !== '') last = at;
  }
  return code;
}
