// Says what a file is, where its first bytes show that it is not what its reader expects.
import { isUtf8 } from 'node:buffer';
import { runError } from '../../../config/diagnostics.ts';
import { UTF8 } from './encoding.ts';

export const BOM = Buffer.from('\uFEFF');
export const KIND_BYTES = 512;

export const isArchive = (path: string): boolean => /\.zip$/i.test(path);

/** The file whose head is looked at. With `isCompressed`, that head has been unpacked. */
interface Input {
  name: string;
  isCompressed: boolean;
  encoding: string;
}

interface Kind {
  name: string;
  title: string;
  /** It is given a character for each of the first bytes. */
  mark: { test(head: string): boolean };
  hint?: string;
}

const shareOf = (head: string, bytes: RegExp): number => (head.match(bytes)?.length ?? 0) / head.length;
/** The head may end inside a character. */
const isUtf8Head = (head: string): boolean =>
  [0, 1, 2, 3].some((cut) => isUtf8(Buffer.from(head.slice(0, head.length - cut), 'latin1')));
/** EBCDIC has its letters and digits above 127, and its space at `@`. Stored numbers soon have a control byte. */
const isAsciiText = (head: string): boolean =>
  head.length >= (head.includes('\n') ? 6 : 16) &&
  !/[\0-\x08\x0b\x0e-\x19]/.test(head) &&
  shareOf(head, /@/g) < 0.2 &&
  (shareOf(head, /[\x80-\xff]/g) < 0.1 || isUtf8Head(head));
const isEbcdicText = (head: string): boolean =>
  shareOf(head, /[\x40\xf0-\xf9]/g) > 0.2 &&
  shareOf(head, /[\x20-\x3f\n]/g) < 0.15 &&
  shareOf(head, /[\x41-\x49\x51-\x59]/g) < 0.1 &&
  !isUtf8Head(head);
const unpackWith = (program: string): string => `Unpack it, or set filter: [${program}, -dc]`;

/** No text starts as these do. The first that fits counts. */
const BINARY_KINDS: Kind[] = [
  {
    name: 'gzip',
    title: 'packed with gzip',
    mark: /^\x1f\x8b\x08[\0-\x1f]/,
    hint: 'Set compression: gzip, or end its name in .gz',
  },
  {
    name: 'ods',
    title: 'an OpenDocument file',
    mark: /^PK\x03\x04[^]{26}mimetype/,
    hint: 'Save it as .xlsx or as CSV.',
  },
  {
    name: 'xlsx',
    title: 'an Excel workbook',
    mark: /^PK\x03\x04[^]{26}(\[Content_Types|_rels\/|xl\/|docProps\/)/,
    hint: 'Set format: xlsx, or end its name in .xlsx',
  },
  {
    name: 'zip',
    title: 'a ZIP archive',
    mark: /^PK(\x03\x04|\x05\x06)/,
    hint: 'Set member: "*", or end its name in .zip',
  },
  {
    name: 'xls',
    title: 'an Excel workbook in the old format or with a password, or another Office document',
    mark: /^\xd0\xcf\x11\xe0/,
    hint: 'Save it as .xlsx, with no password.',
  },
  { name: 'parquet', title: 'a Parquet file', mark: /^PAR1\x15/, hint: 'Set format: parquet' },
  { name: 'arrow', title: 'an Arrow file', mark: /^ARROW1\0/, hint: 'Set format: arrow' },
  {
    name: 'dataset',
    title: 'a dataset',
    mark: /^restage dataset \d+ [\da-f]{16}\n/,
    hint: 'Set format: dataset',
  },
  {
    name: 'sqlite',
    title: 'an SQLite database',
    mark: /^SQLite format 3\0/,
    hint: 'Read its tables through a connection.',
  },
  { name: 'bzip2', title: 'packed with bzip2', mark: /^BZh\d1AY&SY/, hint: unpackWith('bzip2') },
  { name: 'xz', title: 'packed with xz', mark: /^\xfd7zXZ\0/, hint: unpackWith('xz') },
  { name: 'zstd', title: 'packed with Zstandard', mark: /^\x28\xb5\x2f\xfd/, hint: unpackWith('zstd') },
  {
    name: '7z',
    title: 'a 7-Zip or RAR archive',
    mark: /^(7z\xbc\xaf\x27\x1c|Rar!\x1a\x07)/,
    hint: 'Unpack it first.',
  },
  { name: 'pdf', title: 'a PDF document', mark: /^%PDF-\d/ },
];

/** These are refused only where a reader asks for it. */
const TEXT_KINDS: Kind[] = [
  {
    name: 'json',
    title: 'JSON',
    mark: /^(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:/,
    hint: 'Set format: json, or format: jsonl for an object on each line.',
  },
  { name: 'xml', title: 'XML or HTML', mark: /^(\xef\xbb\xbf)?\s*<(\?xml|!doctype html|html|table)\b/i },
  {
    name: 'ebcdic',
    title: 'in EBCDIC',
    mark: { test: isEbcdicText },
    hint: 'Set its encoding, such as IBM037.',
  },
  { name: 'text', title: 'text', mark: /^[^\0-\x08]+$/, hint: 'Set format: text' },
  {
    name: 'ascii',
    title: 'in ASCII',
    mark: { test: isAsciiText },
    hint: 'It may have been converted on its way. Have it sent in binary, or leave encoding unset.',
  },
];
export const ANY_TEXT = TEXT_KINDS.map(({ name }) => name);

/** These are read by position. */
const UNSTREAMED = ['xlsx', 'xls', 'ods', 'zip', 'parquet', 'arrow', 'dataset', 'sqlite'];
export const UNPACK_FIRST = 'Unpack it first. Only text is read through gzip.';

/**
 * `own` names the kinds that the reader takes, and `texts` the kinds of text that it cannot. `hintFor` may put other advice in
 * place of a kind's own.
 */
export function refuseKnownKind(
  head: Buffer,
  { name: file, isCompressed }: Input,
  expected: string,
  {
    own = [],
    texts = [],
    hintFor,
  }: { own?: string[]; texts?: string[]; hintFor?: (kind: string) => string | undefined },
): void {
  const start = head.toString('latin1', 0, KIND_BYTES);
  const kind = [...BINARY_KINDS, ...TEXT_KINDS.filter(({ name }) => texts.includes(name))].find(({ mark }) =>
    mark.test(start),
  );
  if (!kind || own.includes(kind.name)) return;
  const [title, hint] =
    isCompressed && UNSTREAMED.includes(kind.name)
      ? [`${kind.title}, packed with gzip`, UNPACK_FIRST]
      : [kind.title, hintFor?.(kind.name) ?? kind.hint];
  throw runError(`this is not ${expected}: it is ${title}`, { at: { file }, hint });
}

const UTF16_MARK = /^(fffe|feff)/;
const UTF16_LETTERS = /^(((?!00)..00){4}|(00(?!00)..){4})/;

/** For a reader of text. `toUtf16` says how UTF-16 can be read. With `hasNuls`, the byte 0 separates this file's fields or records. */
export function refuseOtherKinds(head: Buffer, input: Input, toUtf16: string, hasNuls = false): void {
  const [{ encoding }, at] = [input, { file: input.name, line: 1 }];
  const start = head.toString('hex', 0, 8);
  refuseKnownKind(head, input, 'text', {});
  if (UTF16_MARK.test(start) || (!hasNuls && UTF16_LETTERS.test(start))) {
    throw runError(`the text is not valid ${encoding}`, {
      at,
      hint: `It starts as UTF-16 does. If it is, ${toUtf16}`,
    });
  }
  if (encoding === UTF8) refuseKnownKind(head, input, 'UTF-8', { texts: ['ebcdic'] });
  else if (head.subarray(0, BOM.length).equals(BOM)) {
    throw runError(`the file starts with a UTF-8 byte-order mark, but is read as ${encoding}`, {
      at,
      hint: 'Set encoding: UTF-8',
    });
  }
}
