// The names in a header, and how they meet a schema's.
import { likelyMeant, runError, showValue } from '../../../../config/diagnostics.ts';
import { sameName } from '../../../../config/schema.ts';
import { type Drift, DRIFT_HINT } from '../../drift.ts';
import { delimiterHint } from './faults.ts';

/** A number, a date or a time, which is seldom the name of a column. */
export const isValue = (cell: string): boolean => /^[-+]?\d[-\d.,/: ]*$/.test(cell);

export const nameOfUnnamed = (field: number): string => `column${field + 1}`;

/** A row may have such a name by chance. */
export const isWeakName = (name: string): boolean => isValue(name) || /^column\d+$/i.test(name);

interface Leeway {
  /** Advice for a line that may be no header. */
  asRow?: string;
  drift?: Drift;
  isSheet?: boolean;
}

function mismatchHint(
  names: string[],
  absent: string[],
  surplus: string[],
  { drift, isSheet }: Leeway,
): string | undefined {
  if (absent.length === 0 && drift === 'add')
    return 'With drift: add, all the files of one read must have the new column. Read the others in another stage, or set drift: ignore.';
  if (absent.length === 0)
    return `The column ${showValue(surplus[0])} must be in the schema, and in the other files that the stage reads.\n  ${DRIFT_HINT}`;
  if (!isSheet && names.length === 1 && absent.length > 1) return delimiterHint(names[0], absent.length);
  if (!isSheet && names.every((name) => /^'.*'$/.test(name))) return `If these are quotes, set quote: "'"`;
  const near = likelyMeant(absent[0], surplus);
  return near && !isValue(near) ? `Did you mean ${near}?` : undefined;
}

/** The field that holds each of the expected columns. */
export function matchHeader(
  names: string[],
  expected: string[],
  at: { file: string; line: number },
  against: string,
  leeway: Leeway = {},
): number[] {
  const fields = expected.map((name) => names.findIndex((other) => sameName(name, other)));
  const absent = expected.filter((_, index) => fields[index] < 0);
  const surplus = names.filter((_, field) => !fields.includes(field));
  if (absent.length === 0 && (surplus.length === 0 || leeway.drift === 'ignore')) return fields;
  const show = (list: string[]): string =>
    list.slice(0, 12).map(showValue).join(', ') + (list.length > 12 ? ', ...' : '');
  const faults = [absent.length > 0 && `lacks ${show(absent)}`, surplus.length > 0 && `has ${show(surplus)}`];
  throw runError(`the header does not match ${against}: it ${faults.filter(Boolean).join(' and ')}`, {
    at,
    hint:
      [mismatchHint(names, absent, surplus, leeway), leeway.asRow].filter(Boolean).join('\n  ') || undefined,
  });
}
