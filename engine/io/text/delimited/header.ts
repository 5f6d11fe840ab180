// Finds where a file's records start, how they end, and what its columns are called.
import { runError } from '../../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../../config/limits.ts';
import { withScope } from '../../../../partitions/kernels/heap.ts';
import { BOM, refuseKnownKind, refuseOtherKinds } from '../../files/file-kind.ts';
import type { InputFile } from '../../files/input-file.ts';
import { LF } from '../../files/lines.ts';
import { type Dialect, outsideQuotes, terminatorOf } from './dialect.ts';
import { withoutEmptyColumns } from './empty-columns.ts';
import { quoteHint } from './faults.ts';
import { headerLine, type HeaderSettings, namesIn, type Place, requireFewFields } from './header-line.ts';
import { leadingLines } from './reading.ts';
import { above, sampleRecords } from './samples.ts';

const HEAD_BYTES = 16 * 1024;
/** The scanner's index doubles at a power of two. */
const HEAD_BYTES_MAX = limits.recordBytesMax - 64;
/** The line by which a file tells Excel its delimiter. */
const SEPARATOR_LINE = /^"?sep=([^\r\n"\x80-\xff])"?[,;\t]*(\r*\n|\r)/i;

interface HeadSettings extends HeaderSettings, Omit<Dialect, 'delimiter' | 'nulls' | 'unchanged' | 'names'> {
  delimiter?: string;
  skipFoot?: number;
  /** Whether columns at the end that have neither a name nor values are left out. */
  dropsEmptyColumns?: boolean;
}

export interface Head {
  dialect: Dialect;
  dataStart: number;
  /** The header's, in the file's order. With neither header nor schema, `1`, `2` and so on. Absent for an empty file. */
  names?: string[];
  hasHeader: boolean;
  line: number;
  /** Title lines that were passed over. */
  titles: number;
  /** The file up to its first record. */
  opening?: Buffer;
}

/** Whether a file is read as the one before: it has the same opening, and its first row has no delimiter too many. */
function opensAs(head: Buffer, { opening, names = [], dialect: { delimiter } }: Head): boolean {
  if (!opening?.equals(head.subarray(0, opening.length))) return false;
  const row = /^[^\r\n]+/m.exec(head.toString('latin1', opening.length))?.[0] ?? '';
  return !row.endsWith(delimiter) || row.split(delimiter).length <= names.length;
}

/** Lines may end in CR alone, with LF only inside quotes; or in CR CR LF, as Python writes them on Windows. */
function lineEndsOf(
  head: Buffer,
  isAll: boolean,
  { lineEnd, finalDelimiter, quote, escape }: Omit<Dialect, 'delimiter'>,
): Pick<Dialect, 'lineEnd' | 'finalDelimiter'> {
  const text = head.toString('latin1');
  if (!lineEnd.endsWith('\n') || !(isAll ? /\r(?!\n)/ : /\r[^\n]/).test(text))
    return { lineEnd, finalDelimiter };
  const unquoted = outsideQuotes(escape ? text.replaceAll(escape + quote, '') : text, quote);
  if (!text.includes('\n') || (unquoted.includes('\r') && !unquoted.includes('\n')))
    return { lineEnd: '\r', finalDelimiter };
  const isDoubled =
    unquoted.includes('\n') && !/(?<!\r\r)\n/.test(unquoted) && !finalDelimiter.endsWith('\r');
  return { lineEnd, finalDelimiter: isDoubled ? `${finalDelimiter}\r` : finalDelimiter };
}

export async function readHead(input: InputFile, given: HeadSettings, before?: Head): Promise<Head> {
  const hasNuls = [given.delimiter, given.finalDelimiter, given.lineEnd].join().includes('\0');
  for (let bytes = HEAD_BYTES; ; bytes *= 8) {
    const head = await input.head(Math.min(bytes, HEAD_BYTES_MAX));
    if (before && opensAs(head, before)) return before;
    const isAll = head.length < Math.min(bytes, HEAD_BYTES_MAX);
    const isLastTry = isAll || bytes >= limits.recordBytesMax / 2;
    refuseOtherKinds(head, input, 'set encoding: UTF-16', hasNuls);
    // Lines of JSON or XML may well be read as the values of one column, but not with a header or a delimiter to find.
    if (given.delimiter === undefined && given.header !== false && given.expected?.length !== 1)
      refuseKnownKind(head, input, 'delimited text', { texts: ['json', 'xml'] });
    const settings = { ...given, encoding: input.encoding, ...lineEndsOf(head, isAll, given) };
    const found = withScope(() => parseHead(head, isAll, isLastTry, settings, input.name));
    if (found) return found;
    if (!isLastTry) continue;
    const within = isAll ? '' : ` within ${formatBytes(limits.recordBytesMax)}`;
    const dialect = { ...settings, delimiter: given.delimiter ?? ',' };
    throw runError(`the first record has no end${within}`, {
      at: { file: input.name, line: (given.skipHead ?? 0) + 1 },
      hint: quoteHint(head.toString('latin1', 0, HEAD_BYTES), dialect),
    });
  }
}

/** In a short file, a trailer could pass for the header, and the records for its titles. */
function withoutFooter(text: Buffer, lines = 0, terminator: number): Buffer {
  let end = text.length;
  for (let left = lines; left > 0 && end > 0;) {
    const start = text.subarray(0, end - 1).lastIndexOf(terminator) + 1;
    if (text.subarray(start, end - 1).some((byte) => byte > 32)) left--;
    end = start;
  }
  return text.subarray(0, end);
}

/** Undefined where more of the file is needed. */
function parseHead(
  head: Buffer,
  isAll: boolean,
  isLastTry: boolean,
  settings: HeadSettings,
  file: string,
): Head | undefined {
  const { quote, finalDelimiter, lineEnd, encoding, trims, padsQuotes, escape, isSheet } = settings;
  const { expected, skipHead = 0 } = settings;
  const terminator = terminatorOf(settings);
  const whole = isAll
    ? Buffer.concat([head, Buffer.of(terminator)])
    : head.subarray(0, head.lastIndexOf(terminator) + 1);
  let start = head.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0;
  for (let line = 0; line < skipHead && start < whole.length; line++)
    start = whole.indexOf(terminator, start) + 1;
  const [separatorLine = '', separator] =
    SEPARATOR_LINE.exec(whole.toString('latin1', start, start + 4096)) ?? [];
  start += separatorLine.length;
  const delimiter = settings.delimiter ?? separator;
  const framing = { quote, finalDelimiter, lineEnd, encoding, trims, padsQuotes, escape, isSheet };
  const plain = { delimiter: delimiter ?? ',', ...framing };
  const text = withoutFooter(whole.subarray(start), isAll ? settings.skipFoot : 0, terminator);
  const titles = separator ? 1 : 0;
  const headless: Head = {
    dialect: plain,
    dataStart: Math.min(start, head.length),
    names: expected,
    hasHeader: settings.header ?? false,
    line: skipHead + titles + 1,
    titles,
  };
  if (!isAll && text.length === 0 && skipHead > 0) return undefined;
  if (settings.header === false && expected) return headless;
  if (isAll && text.toString().trim() === '') return { ...headless, names: undefined };
  if (!isLastTry && text.toString('latin1').split(String.fromCharCode(terminator), 9).length < 9)
    return undefined;

  if (settings.header === false) {
    const samples = sampleRecords(text, plain);
    const first = samples.find(({ isBlank }) => !isBlank) ?? samples.find((sample) => sample.text.trim());
    if (!first) return undefined;
    requireFewFields(first, { file });
    return { ...headless, names: Array.from({ length: first.width }, (_, index) => String(index + 1)) };
  }
  const lines = leadingLines(text, plain, delimiter !== undefined);
  if (lines.length === 0) {
    if (!settings.header) return headless;
    const isEmpty = isAll && sampleRecords(text, plain).at(-1)?.end === text.length;
    return isEmpty ? { ...headless, dataStart: head.length, names: undefined } : undefined;
  }
  const at: Place = (sample) => ({
    file,
    line: whole.subarray(0, start + sample.start).filter((byte) => byte === terminator).length + 1,
  });
  const header = headerLine(lines, settings, at);
  if (!header) return headless;
  const [names, end] = [namesIn(header, at(header)), start + header.end];
  const table = settings.dropsEmptyColumns
    ? withoutEmptyColumns(header, names, expected)
    : { dialect: header.dialect, names };
  const isPlain = head[end - 1] === LF && header.cells().at(-1) && table.dialect === header.dialect;
  return {
    ...table,
    dataStart: Math.min(end, head.length),
    hasHeader: true,
    line: at(header).line,
    titles: titles + above(header).length,
    opening: isPlain ? Buffer.from(head.subarray(0, end)) : undefined,
  };
}
