import { textAt, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { isInvalid } from '../../../partitions/values/exact.ts';
import { readFloat } from '../../../partitions/values/number-text.ts';
import { define } from '../definition.ts';
import { knownText } from '../formats.ts';
import { requireTextSize, reserve, stored, written } from '../text-space.ts';
import { isAscii, isCharacterCode } from './characters.ts';

const DROPPED = -1;

/** Maps the bytes of text through a table, which leaves those beyond ASCII as they are. */
function mapBytes(table: Int16Array, start: number, end: number): number {
  const result = reserve(end - start);
  let out = result;
  for (let at = start; at < end; at++) {
    const byte = table[u8[at]];
    u8[out] = byte;
    if (byte !== DROPPED) out++;
  }
  return written(result, out);
}

function byteTable(map: (character: string) => string): Int16Array {
  return Int16Array.from({ length: 256 }, (_, byte) =>
    byte > 127 ? byte : (map(String.fromCharCode(byte)).codePointAt(0) ?? DROPPED),
  );
}

/** `first` is the first of the letters that change. */
function caseChanger(
  first: string,
  change: (text: string) => string,
): (start: number, end: number) => number {
  const code = first.charCodeAt(0);
  return (start, end) => {
    const result = reserve(end - start);
    return kernels.changeCase(start, end, code, result)
      ? written(result, result + end - start)
      : stored(change(textAt(start, end)));
  };
}

function convertText(from: string, to: string, text: string): string {
  const [sources, partners] = [[...from], [...to]];
  return Array.from(text, (character) =>
    sources.includes(character) ? (partners[sources.indexOf(character)] ?? '') : character,
  ).join('');
}

function repeat(text: string, times: number): string {
  requireTextSize(text.length * times);
  return text.repeat(Math.max(0, times));
}

function replace(text: string, old: string, replacement: string, most = 0, first = 1): string {
  const skipped = Math.max(first, 1);
  return text.split(old).reduce((result, piece, index) => {
    requireTextSize(result.length);
    return result + (index >= skipped && (most < 1 || index < skipped + most) ? replacement : old) + piece;
  });
}

const order = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));
const head = (text: string, count: number): string => [...text].slice(0, Math.max(0, count)).join('');

/** Runs of digits compare as numbers. */
function naturalOrder(a: string, b: string): number {
  const width = Math.max(a.length, b.length);
  const [left, right] = [a, b].map((text) => text.replace(/\d+/g, (digits) => digits.padStart(width, '0')));
  return order(left, right);
}

function character(code: number): string {
  if (!isCharacterCode(code)) throw new BadValue(`${code} is no character's code`);
  return String.fromCodePoint(code);
}

export const stringFunctions = [
  define('UpCase(s: bytes): bytes', {
    summary: 'In capitals.',
    examples: { "UpCase('CaMel cAsE')": 'CAMEL CASE', "UpCase('été')": 'ÉTÉ' },
    safe: true,
    bind: () => caseChanger('a', (text) => text.toUpperCase()),
  }),
  define('DownCase(s: bytes): bytes', {
    summary: 'In small letters.',
    examples: { "DownCase('CaMel cAsE')": 'camel case' },
    safe: true,
    bind: () => caseChanger('A', (text) => text.toLowerCase()),
  }),
  define('Convert(from: bytes, to: bytes, s: bytes): bytes', {
    summary:
      'Replaces each character of from by the one at the same place in to, or deletes it if there is none.',
    examples: {
      "Convert('TI', 'XY', 'NOW IS THE TIME')": 'NOW YS XHE XYME',
      "Convert('- ', '', '0571-88 66')": '05718866',
      "Convert('東', '西', 'a東')": 'a西',
    },
    safe: true,
    bind({ args }) {
      const isFixed = args.slice(0, 2).every((arg) => knownText(arg) !== undefined);
      let table: Int16Array | undefined;
      return (from: number, fromEnd: number, to: number, toEnd: number, start: number, end: number) => {
        if (table) return mapBytes(table, start, end);
        const [sources, partners] = [textAt(from, fromEnd), textAt(to, toEnd)];
        if (isFixed && isAscii(from, fromEnd) && isAscii(to, toEnd))
          table = byteTable((one) => convertText(sources, partners, one));
        return stored(convertText(sources, partners, textAt(start, end)));
      };
    },
  }),
  define('Ereplace(s: string, old: string, new: string, count?: int, first?: int): string', {
    summary:
      "Replaces count matches (all, if it is below 1), from match number first. If old is '', new goes in front.",
    examples: {
      "Ereplace('AAABBBCCCDDDBBB', 'BBB', 'ZZZ')": 'AAAZZZCCCDDDZZZ',
      "Ereplace('a-b-c-d', '-', '+', 1, 2)": 'a-b+c-d',
      "Ereplace('b', '', 'a')": 'ab',
    },
    run: (text: string, old: string, replacement: string, most?: number, first?: number) =>
      old === '' ? replacement + text : replace(text, old, replacement, most, first),
  }),
  define('Change(s: string, old: string, new: string, count?: int, first?: int): string', {
    summary: "As Ereplace, but if old is '', s stays as it is.",
    examples: { "Change('a-b-c', '-', '')": 'abc', "Change('b', '', 'a')": 'b' },
    run: (text: string, old: string, replacement: string, most?: number, first?: number) =>
      old === '' ? text : replace(text, old, replacement, most, first),
  }),
  define('Reverse(s: string): string', {
    summary: 'Back to front.',
    examples: { "Reverse('Hello world')": 'dlrow olleH' },
    safe: true,
    run: (text: string) => [...text].reverse().join(''),
  }),
  define('Str(s: string, n: int): string', {
    summary: 's, n times.',
    examples: { "Str('ab', 3)": 'ababab' },
    run: repeat,
  }),
  define('Space(n: int): string', {
    summary: 'n spaces.',
    examples: { 'Space(2)': '  ' },
    run: (count: number) => repeat(' ', count),
  }),
  define('PadString(s: string, c: string, n: int): string', {
    summary: 'Appends n copies of c. It does not pad to a width.',
    examples: { "PadString('AB175', '0', 5)": 'AB17500000' },
    run: (text: string, pad: string, count: number) => text + repeat(head(pad, 1), count),
  }),
  define('DQuote(s: string): string', {
    summary: 'In double quotes.',
    examples: { "DQuote('a')": '"a"' },
    safe: true,
    run: (text: string) => `"${text}"`,
  }),
  define('SQuote(s: string): string', {
    summary: 'In single quotes.',
    examples: { "SQuote('a')": "'a'" },
    safe: true,
    run: (text: string) => `'${text}'`,
  }),
  define('Alpha(s: string): test', {
    summary: 'Whether it is all letters.',
    examples: { "Alpha('12redroses')": '0', "Alpha('roses')": '1' },
    safe: true,
    run: (text: string) => /^\p{L}+$/u.test(text),
  }),
  define('AlNum(s: string): test', {
    summary: 'Whether it is all letters and digits.',
    examples: { "AlNum('12redroses')": '1', "AlNum('a b')": '0' },
    safe: true,
    run: (text: string) => /^[\p{L}\p{Nd}]+$/u.test(text),
  }),
  define('Num(s: bytes): test', {
    summary: 'Whether it reads as a number.',
    examples: { "Num('22')": '1', "Num('twenty two')": '0', "Num('')": '0' },
    safe: true,
    run: (start: number, end: number) => !isInvalid(readFloat(start, end, 46)),
  }),
  define('Compare(a: string, b: string, side?: string): int', {
    summary: "-1, 0 or 1 as a is before, equal to or after b. With 'R', runs of digits compare as numbers.",
    examples: { "Compare('AB99', 'AB100')": '1', "Compare('AB99', 'AB100', 'R')": '-1' },
    safe: true,
    run: (a: string, b: string, side = 'L') =>
      side.toUpperCase() === 'R' ? naturalOrder(a, b) : order(a, b),
  }),
  define('CompareNoCase(a: string, b: string): int', {
    summary: 'As Compare, whatever the letter case.',
    examples: { "CompareNoCase('Chocolate', 'chocolate')": '0' },
    safe: true,
    run: (a: string, b: string) => order(a.toLowerCase(), b.toLowerCase()),
  }),
  define('CompareNum(a: string, b: string, n: int): int', {
    summary: 'As Compare, on the first n characters.',
    examples: { "CompareNum('Chocolate', 'Choccy Treat', 4)": '0' },
    safe: true,
    run: (a: string, b: string, count: number) => order(head(a, count), head(b, count)),
  }),
  define('CompareNumNoCase(a: string, b: string, n: int): int', {
    summary: 'As CompareNum, whatever the letter case.',
    examples: { "CompareNumNoCase('chocolate', 'Choccy Treat', 4)": '0' },
    safe: true,
    run: (a: string, b: string, count: number) =>
      order(head(a, count).toLowerCase(), head(b, count).toLowerCase()),
  }),
  define('Char(code: int, allow8bits?: any): string', {
    summary: 'The character with this Unicode number. The second argument changes nothing.',
    examples: { 'Char(65)': 'A', 'Char(200, 1)': 'È' },
    run: character,
  }),
  ...['StringToUString', 'UStringToString'].map((name) =>
    define(`${name}(s: bytes): bytes`, {
      summary: 'The text as it is, since all text is Unicode here.',
      examples: { [`${name}('é')`]: 'é' },
      expand: ({ args }) => args[0],
    }),
  ),
  define('Seq(s: string): int', {
    summary: "The Unicode number of the first character; 0 for ''.",
    examples: { "Seq('A')": '65' },
    safe: true,
    run: (text: string) => text.codePointAt(0) ?? 0,
  }),
  define('SeqAt(s: string, index: int): int', {
    summary: 'The Unicode number of a character, counted from 0; -1 if there is none.',
    examples: { "SeqAt('horse', 1)": '111' },
    safe: true,
    run: (text: string, index: number) => [...text][index]?.codePointAt(0) ?? -1,
  }),
];
