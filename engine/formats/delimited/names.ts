// The names in a header, and how they meet a schema's.
import { runError, showValue, suggest } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { repeatedName, sameName } from '../../../config/schema.ts';
import { delimiterHint } from './faults.ts';
import { isValue, type Sample } from './samples.ts';

export function nameOfUnnamed(field: number): string {
  return `column${field + 1}`;
}

/** A row may have such a name by chance. */
export function isWeakName(name: string): boolean {
  return isValue(name) || /^column\d+$/i.test(name);
}

export function namesIn(header: Sample, at: { file: string; line: number }): string[] {
  if (/^\s*\[?\s*\{\s*"/.test(header.text))
    throw runError('this is JSON, not delimited text', {
      at,
      hint: 'If each line holds one object, set format: jsonl',
    });
  if (header.flaw) throw runError(header.flaw.bad.reason, { at, hint: header.flaw.bad.hint });
  if (header.width > limits.columnsMax)
    throw runError(`a record may have at most ${limits.columnsMax} fields`, { at });
  const names = header.cells().map((name, index) => name || nameOfUnnamed(index));
  if (!header.text.includes('"') && names.some((name) => name.includes('\r')))
    throw runError('lines end both in CR and in LF', {
      at,
      hint: 'Save the file with one kind of line end.',
    });
  const twice = repeatedName(names);
  if (!twice) return names;
  throw runError(`the header has two columns named ${showValue(twice)}`, {
    at,
    hint: `To read the columns by position, set header: false, delimiter: ${showValue(header.dialect.delimiter)} and skipHead: ${at.line}. If this line is a row, skip one line less.`,
  });
}

function mismatchHint(
  names: string[],
  expected: string[],
  absent: string[],
  surplus: string[],
): string | undefined {
  if (absent.length === 0)
    return `The column ${showValue(surplus[0])} must be in the schema, and in the other files that the stage reads.`;
  if (names.length === 1 && expected.length > 1) return delimiterHint(names[0], expected.length);
  if (names.every((name) => /^'.*'$/.test(name))) return `If these are quotes, set quote: "'"`;
  const near = suggest(absent[0], surplus);
  return near?.startsWith('Did you mean') ? near : undefined;
}

/** The field that holds each of the expected columns. `asRow` is advice for a line that may be no header. */
export function matchHeader(
  names: string[],
  expected: string[],
  at: { file: string; line: number },
  against: string,
  asRow?: string,
): number[] {
  const fields = expected.map((name) => names.findIndex((other) => sameName(name, other)));
  const absent = expected.filter((_, index) => fields[index] < 0);
  const surplus = names.filter((_, field) => !fields.includes(field));
  if (absent.length === 0 && surplus.length === 0) return fields;
  const show = (list: string[]): string =>
    list.slice(0, 12).map(showValue).join(', ') + (list.length > 12 ? ', ...' : '');
  const faults = [absent.length > 0 && `lacks ${show(absent)}`, surplus.length > 0 && `has ${show(surplus)}`];
  throw runError(`the header does not match ${against}: it ${faults.filter(Boolean).join(' and ')}`, {
    at,
    hint: [mismatchHint(names, expected, absent, surplus), asRow].filter(Boolean).join('\n  ') || undefined,
  });
}
