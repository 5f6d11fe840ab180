import { jobError } from '../../../config/diagnostics.ts';
import { i32, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { RESULT_END } from '../../../partitions/kernels/layout.ts';
import { define } from '../definition.ts';
import { reserve, slice, written } from '../text-space.ts';
import { nextCharacter, occursAt } from './characters.ts';

const isBlank = (at: number): boolean => u8[at] === 32 || u8[at] === 9;

function trimBlanks(start: number, end: number, front: boolean, back: boolean): number {
  while (front && start < end && isBlank(start)) start++;
  while (back && start < end && isBlank(end - 1)) end--;
  return slice(start, end);
}

function trim(start: number, end: number): number {
  const spare = reserve(end - start);
  const result = kernels.trimText(start, end, spare);
  return result === spare ? written(result, i32[RESULT_END]) : result;
}

/** Trim with a character and an option. */
function trimmer(option = 'R'): (start: number, end: number, mark: number, markEnd: number) => number {
  const choice = option.toUpperCase();
  if (choice === 'D') return trim;
  if (choice === 'E' || choice === 'F')
    return (start, end) => trimBlanks(start, end, choice === 'F', choice === 'E');
  if (!/^[ABLRT]$/.test(choice))
    throw jobError(`Trim has no option ${option}`, { hint: 'It has A, B, D, E, F, L, R and T.' });
  const [front, back, inside] = [choice !== 'T', choice !== 'L', choice === 'A' || choice === 'R'];
  return (start, end, mark, markEnd) => {
    if (mark === markEnd) return slice(start, end);
    const size = nextCharacter(mark, markEnd) - mark;
    while (front && start < end && occursAt(start, end, mark, size)) start += size;
    while (back && end - size >= start && occursAt(end - size, end, mark, size)) end -= size;
    if (!inside) return slice(start, end);
    const result = reserve(end - start);
    let out = result;
    for (let at = start; at < end;) {
      const isSurplus =
        occursAt(at, end, mark, size) && (choice === 'A' || occursAt(at + size, end, mark, size));
      if (isSurplus) at += size;
      else u8[out++] = u8[at++];
    }
    return written(result, out);
  };
}

export const trimmingFunctions = [
  define('Trim(s: bytes): bytes', {
    summary: 'Takes spaces and tabs off both ends, and squeezes each run of them inside to one.',
    examples: { "Trim('  Li   Wei ')": 'Li Wei', 'Trim(SetNull())': null },
    safe: true,
    run: trim,
  }),
  define('Trim(s: bytes, c: bytes, option?: format): bytes', {
    summary:
      'The same for the character c. Options: A all, B both ends, L leading, T trailing, R ends and runs (the default); ' +
      'and for spaces and tabs, D ends and runs, E trailing, F leading.',
    examples: {
      "Trim('..Remove..redundant..dots....', '.')": 'Remove.redundant.dots',
      "Trim('Remove..all..dots....', '.', 'A')": 'Removealldots',
      "Trim('Remove..trailing..dots....', '.', 'T')": 'Remove..trailing..dots',
      "Trim('00700', '0', 'L')": '700',
      "Trim(' a  b ', ' ', 'E')": ' a  b',
    },
    safe: true,
    bind: ({ constants: [option] }) => trimmer(option),
  }),
  ...(
    [
      ['TrimB', 'the back', ' a  b', false, true],
      ['TrimF', 'the front', 'a  b ', true, false],
      ['TrimLeadingTrailing', 'both ends', 'a  b', true, true],
    ] as const
  ).map(([name, where, result, front, back]) =>
    define(`${name}(s: bytes): bytes`, {
      summary: `Takes spaces and tabs off ${where}.`,
      examples: { [`${name}(' a  b ')`]: result },
      safe: true,
      run: (start: number, end: number) => trimBlanks(start, end, front, back),
    }),
  ),
  define('CompactWhiteSpace(s: string): string', {
    summary: 'Makes each run of white space one space.',
    examples: { "CompactWhiteSpace(' too   many ')": ' too many ' },
    safe: true,
    run: (text: string) => text.replace(/\s+/g, ' '),
  }),
  define('StripWhiteSpace(s: string): string', {
    summary: 'Removes all white space.',
    examples: { "StripWhiteSpace(' too   many ')": 'toomany' },
    safe: true,
    run: (text: string) => text.replace(/\s+/g, ''),
  }),
];
