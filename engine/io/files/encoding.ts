import { createRequire } from 'node:module';
import type * as Iconv from 'iconv-lite';
import { jobError } from '../../../config/diagnostics.ts';
import { heapBuffer, i32, textAt } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { RESULT_COUNT } from '../../../partitions/kernels/layout.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { ebcdicEncodings } from './ebcdic.ts';

export const UTF8 = 'UTF-8';

let library: typeof Iconv | undefined;

/** Loaded on first use, since most runs never need it. */
export function iconv(): typeof Iconv {
  if (library) return library;
  const { load } = createRequire(import.meta.url)('#load') as {
    load(name: string): { exports: typeof Iconv };
  };
  library = load('iconv-lite').exports;
  library.addEncoding(ebcdicEncodings());
  return library;
}

/** Turns any usual name of an encoding, DataStage's too, into one that the library knows. */
export function encodingNamed(name: string): string {
  const plain = name.replace(/^ASCL_/i, '').replace(/^(?:MS|PC)-?(?=\d)/i, 'CP');
  if (/^utf-?8(-?(bom|sig))?$/i.test(plain)) return UTF8;
  if (iconv().encodingExists(plain) && !/^(hex|base64|utf-?7)/i.test(plain)) return plain;
  throw jobError(`unknown encoding: ${name}`, {
    hint: 'Usual ones are UTF-8, GBK, GB18030, Big5, Shift_JIS and windows-1252.',
  });
}

const ASCII = String.fromCharCode(...Array(128).keys());

/** Whether a file in this encoding can be cut at line ends, and its ASCII left as it is. */
export function extendsAscii(encoding: string): boolean {
  return encoding === UTF8 || iconv().decode(Buffer.from(ASCII, 'latin1'), encoding) === ASCII;
}

export function isEbcdic(encoding: string): boolean {
  return encoded('0', encoding)![0] === 0xf0;
}

/** Whether an ASCII byte can be the second of a character. */
export function hasTrailBytes(encoding: string): boolean {
  return encoding !== UTF8 && extendsAscii(encoding) && encoded('東', encoding) !== undefined;
}

export const BOM_BYTES = 4;

export function byteOrderMarkOf(encoding: string): Buffer | undefined {
  return encoded('\uFEFF', encoding);
}

const REPLACEMENT = Buffer.from('\uFFFD');

/** Decoded text as UTF-8. What could not be decoded becomes bytes that are not UTF-8, so that one check finds both. */
export function decodedBytes(text: string): Buffer {
  const bytes = Buffer.from(text);
  for (let at = text.includes('\uFFFD') ? 0 : -1; at >= 0 && (at = bytes.indexOf(REPLACEMENT, at)) >= 0;) {
    bytes.fill(0xff, at, at + REPLACEMENT.length);
  }
  return bytes;
}

/** The text in an encoding; undefined if that lacks one of its characters. */
export function encoded(text: string, encoding: string): Buffer | undefined {
  if (encoding === UTF8) return Buffer.from(text);
  const bytes = iconv().encode(text, encoding, { addBOM: false });
  return iconv().decode(bytes, encoding, { stripBOM: false }) === text ? bytes : undefined;
}

/** Converts blocks between UTF-8 and an encoding, with one library call a block. Each result is valid until the next. */
export class Recoder {
  start = 0;
  end = 0;
  readonly #encoding: string;
  readonly #extendsAscii: boolean;
  readonly #spans = new Region();
  readonly #runs = new Region();
  readonly #result = new Region();

  constructor(encoding: string) {
    this.#encoding = encoding;
    this.#extendsAscii = extendsAscii(encoding);
  }

  decode(start: number, end: number): void {
    this.#convert(start, end, (from, to) =>
      decodedBytes(iconv().decode(heapBuffer.subarray(from, to), this.#encoding, { stripBOM: false })),
    );
  }

  /** Returns false if the encoding lacks one of the characters. */
  encode(start: number, end: number): boolean {
    return this.#convert(start, end, (from, to) => encoded(textAt(from, to), this.#encoding));
  }

  #convert(start: number, end: number, convert: (start: number, end: number) => Buffer | undefined): boolean {
    const room = 2 ** Math.ceil(Math.log2(end - start + 1));
    const spans = this.#spans.reserve(4 * room + 8);
    const runs = this.#runs.reserve(2 * room);
    const bytes = this.#extendsAscii
      ? convert(runs, kernels.extractRuns(start, end, runs, spans))
      : convert(start, end);
    if (!bytes) return false;
    const count = i32[RESULT_COUNT];
    this.start = this.#result.reserve(2 ** Math.ceil(Math.log2(end - start + bytes.length + 1)));
    const converted = this.#extendsAscii ? this.#runs.reserve(bytes.length) : this.start;
    this.end = converted + bytes.copy(heapBuffer, converted);
    if (this.#extendsAscii)
      this.end = kernels.spliceRuns(start, end, spans, count, converted, this.end, this.start);
    return true;
  }
}
