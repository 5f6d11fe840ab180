import { kernels } from '../../../partitions/kernels/kernels.ts';
import { define } from '../definition.ts';
import { requireTextSize, slice } from '../text-space.ts';
import { findText, nextCharacter, occursAt, skipBack, skipForward } from './characters.ts';

const LIST = "'chocolate drops, chocolate ice cream, chocolate bars, chocolate dippers'";

/** The address of the nth occurrence, or -1. `stride` is how far after one the search for the next starts. */
function findNth(
  start: number,
  end: number,
  pattern: number,
  size: number,
  nth: number,
  stride: number,
): number {
  let at = findText(start, end, pattern, size);
  while (--nth > 0 && at >= 0) at = findText(at + stride, end, pattern, size);
  return at;
}

function countOccurrences(start: number, end: number, pattern: number, size: number, stride: number): number {
  if (size === 0) return kernels.countCharacters(start, end);
  let count = 0;
  for (let at = start; (at = findText(at, end, pattern, size)) >= 0; at += stride) count++;
  return count;
}

function field(start: number, end: number, mark: number, markEnd: number, nth: number, pieces = 1): number {
  if (mark === markEnd) return slice(start, nth <= 1 ? end : start);
  const size = nextCharacter(mark, markEnd) - mark;
  if (nth > 1) {
    const before = findNth(start, end, mark, size, nth - 1, size);
    if (before < 0) return slice(end, end);
    start = before + size;
  }
  const after = findNth(start, end, mark, size, pieces, size);
  return slice(start, after < 0 ? end : after);
}

function fieldStore(text: string, delimiter: string, nth: number, count: number, value: string): string {
  const [mark = '|'] = delimiter;
  const first = Math.max(nth, 1) - 1;
  requireTextSize(first + count);
  const pieces = text.split(mark);
  const padded = (list: string[], length: number): string[] =>
    Array.from({ length }, (_, index) => list[index] ?? '');
  const added = count > 0 ? padded(value.split(mark), count) : [value];
  return [...padded(pieces, first), ...added, ...pieces.slice(first + Math.abs(count))].join(mark);
}

export const substringFunctions = [
  define('Len(s: bytes): int', {
    summary: 'The number of characters.',
    examples: { "Len('chocolate')": '9', "Len('東西')": '2' },
    safe: true,
    run: kernels.countCharacters,
  }),
  define('Substring(s: bytes, start: int, length: int): bytes', {
    summary: 'Also written `s[start, length]`. Counts from 1, and stops at the end.',
    examples: { "'abcdef'[2, 3]": 'bcd', "'abc'[0, 2]": 'ab', "'abc'[4, 1]": '', "'東西南北'[3, 9]": '南北' },
    safe: true,
    run(start: number, end: number, first: number, length: number) {
      const from = skipForward(start, end, first - 1);
      return slice(from, skipForward(from, end, length));
    },
  }),
  define('Left(s: bytes, n: int): bytes', {
    summary: 'The first n characters.',
    examples: { [`Left(${LIST}, 9)`]: 'chocolate' },
    safe: true,
    run: (start: number, end: number, count: number) => slice(start, skipForward(start, end, count)),
  }),
  define('Right(s: bytes, n: int): bytes', {
    summary: 'The last n characters; also written `s[n]`.',
    examples: { [`Right(${LIST}, 7)`]: 'dippers', "'東西南北'[2]": '南北' },
    safe: true,
    run: (start: number, end: number, count: number) => slice(skipBack(start, end, count), end),
  }),
  define('Field(s: bytes, delimiter: bytes, n: int, pieces?: int): bytes', {
    summary:
      "The nth piece, or several from it on; also written `s[delimiter, n, pieces]`. Only the delimiter's first character counts.",
    examples: {
      "Field('###DHHH#KK', '#', 4)": 'DHHH',
      "Field('ACADABA', 'A', 2)": 'C',
      "'+1+2+3ABAC'['+', 2, 2]": '1+2',
      [`Field(${LIST}, ', ', 2)`]: ' chocolate ice cream',
      "Field('abc', '-', 2)": '',
    },
    safe: true,
    run: field,
  }),
  define('FieldStore(s: string, delimiter: string, n: int, count: int, value: string): string', {
    summary:
      'Replaces count pieces from the nth by those of value. With a count of 0 or less, value goes in whole, in place of -count pieces.',
    examples: {
      "FieldStore('racecar|level', '|', 2, 2, 'noon')": 'racecar|noon|',
      "FieldStore('a,c', ',', 2, 0, 'b')": 'a,b,c',
    },
    run: fieldStore,
  }),
  define('Index(s: bytes, t: bytes, n: int): int', {
    summary: 'Where the nth t starts, from 1; 0 if there is none.',
    examples: {
      [`Index(${LIST}, 'chocolate', 2)`]: '18',
      "Index('東西', '西', 1)": '2',
      "Index('abc', 'x', 1)": '0',
    },
    safe: true,
    run(start: number, end: number, pattern: number, patternEnd: number, nth: number) {
      if (pattern === patternEnd) return 1;
      const at = nth < 1 ? -1 : findNth(start, end, pattern, patternEnd - pattern, nth, 1);
      return at < 0 ? 0 : kernels.countCharacters(start, at) + 1;
    },
  }),
  define('Count(s: bytes, t: bytes, apart?: int): int', {
    summary: 'How often t occurs, counting overlaps unless the third argument is 1.',
    examples: { "Count('TTTT', 'TT')": '3', "Count('TTTT', 'TT', 1)": '2' },
    safe: true,
    run: (start: number, end: number, pattern: number, patternEnd: number, apart = 0) =>
      countOccurrences(start, end, pattern, patternEnd - pattern, apart ? patternEnd - pattern : 1),
  }),
  define('DCount(s: bytes, delimiter: bytes): int', {
    summary: "The number of pieces; 0 for ''.",
    examples: { "DCount('88.9.B.7', '.')": '4', "DCount('', '.')": '0', "DCount('abc', '')": '4' },
    safe: true,
    run: (start: number, end: number, mark: number, markEnd: number) =>
      start === end ? 0 : countOccurrences(start, end, mark, markEnd - mark, markEnd - mark) + 1,
  }),
  define('Contains(s: bytes, t: bytes): test', {
    summary: 'Whether t is in s.',
    examples: { "Contains('warehouse', 'eho')": '1' },
    safe: true,
    run: (start: number, end: number, part: number, partEnd: number) =>
      findText(start, end, part, partEnd - part) >= 0,
  }),
  define('StartsWith(s: bytes, t: bytes): test', {
    summary: 'Whether s starts with t.',
    examples: { "StartsWith('warehouse', 'ware')": '1' },
    safe: true,
    run: (start: number, end: number, part: number, partEnd: number) =>
      occursAt(start, end, part, partEnd - part),
  }),
  define('EndsWith(s: bytes, t: bytes): test', {
    summary: 'Whether s ends with t.',
    examples: { "EndsWith('warehouse', 'ware')": '0' },
    safe: true,
    run: (start: number, end: number, part: number, partEnd: number) =>
      occursAt(Math.max(start, end - (partEnd - part)), end, part, partEnd - part),
  }),
];
