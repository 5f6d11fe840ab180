// Says what a file is, where its first bytes show that it is not the text that was expected.
import { runError } from '../../../config/diagnostics.ts';
import { UTF8 } from './encoding.ts';
import type { InputFile } from './input-file.ts';

export const BOM = Buffer.from('\uFEFF');
export const KIND_BYTES = 8;

/** By the first bytes, in hexadecimal. */
const KINDS: [RegExp, string, string][] = [
  [/^1f8b08/, 'packed with gzip', 'Set compression: gzip, or end its name in .gz'],
  [/^504b0304/, 'a ZIP archive or an Excel workbook', 'Unpack it, or save the sheet as CSV.'],
  [/^d0cf11e0/, 'an Excel workbook or another Office document', 'Save the sheet as CSV.'],
  [/^5041523115/, 'a Parquet file', 'Set format: parquet'],
];
const UTF16_MARK = /^(fffe|feff)/;
const UTF16_LETTERS = /^(((?!00)..00){4}|(00(?!00)..){4})/;

/** `toUtf16` says how UTF-16 can be read. With `hasNuls`, the byte 0 separates this file's fields or records. */
export function refuseOtherKinds(
  head: Buffer,
  { name: file, encoding }: InputFile,
  toUtf16: string,
  hasNuls = false,
): void {
  const at = { file, line: 1 };
  const start = head.toString('hex', 0, KIND_BYTES);
  const [, kind, hint] = KINDS.find(([mark]) => mark.test(start)) ?? [];
  if (kind) throw runError(`this is not text: it is ${kind}`, { at: { file }, hint });
  if (UTF16_MARK.test(start) || (!hasNuls && UTF16_LETTERS.test(start))) {
    throw runError(`the text is not valid ${encoding}`, {
      at,
      hint: `It starts as UTF-16 does. If it is, ${toUtf16}`,
    });
  }
  if (encoding !== UTF8 && head.subarray(0, BOM.length).equals(BOM)) {
    throw runError(`the file starts with a UTF-8 byte-order mark, but is read as ${encoding}`, {
      at,
      hint: 'Set encoding: UTF-8',
    });
  }
}
