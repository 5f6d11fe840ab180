// The patterns for what a delivery says of itself, such as T|{rows}|{sum AMOUNT}.
import { runError, showValue } from '../../../config/diagnostics.ts';
import { text } from '../../../config/options.ts';
import { type Exact, exact } from '../../../partitions/values/exact.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';

export const LINE_BYTES_MAX = 4096;
const FIELD = /\{(date|rows(?: [^{}]+)?|sum [^{}]+)\}/;
const [FIELDS_MAX, STARS_MAX] = [16, 2];

/** Its text, and between the pieces of that what stood in braces. */
const piecesOf = (pattern: string): string[] => pattern.split(FIELD);
export const fieldsOf = (pattern: string): string[] => piecesOf(pattern).filter((_, at) => at % 2 === 1);

export const pattern = () =>
  text()
    .refine((given) => FIELD.test(given), { error: 'expected {date}, {rows} or {sum COLUMN} in it' })
    .refine(
      (given) =>
        new Set(fieldsOf(given)).size === fieldsOf(given).length &&
        fieldsOf(given).length <= FIELDS_MAX &&
        given.split('*').length <= STARS_MAX + 1,
      {
        error: `expected each of at most ${FIELDS_MAX} fields in braces once, and * at most twice`,
      },
    )
    .optional();

const escaped = (literal: string): string => literal.replace(/\W/g, '\\$&');

/** The text of each field. `what` names the content for a message. */
export function matched(
  given: string,
  content: string,
  format: ValueFormat,
  what: string,
  file: string,
): Map<string, string> {
  const [mark, thousands] = [format.decimalSeparator ?? '.', format.thousandsSeparator ?? ''].map(escaped);
  const number = String.raw`(?=${mark}?\d)[\d${thousands}]*(?:${mark}\d*)?(?![\d${mark}${thousands}])`;
  const sourceOf = (field: string): string =>
    field === 'date'
      ? String.raw`(\d{4}[-/.]?\d\d[-/.]?\d\d)`
      : field.startsWith('rows')
        ? String.raw`\s*(\d+)(?!\d)`
        : String.raw`\s*([-+]?${number}(?:[-+](?!\d))?)`;
  const literalOf = (piece: string): string =>
    piece === '*' ? '.*?' : /^\s+$/.test(piece) ? String.raw`\s+` : escaped(piece);
  const source = piecesOf(given).map((piece, at) =>
    at % 2 === 1
      ? sourceOf(piece)
      : piece
          .split(/(\*|\s+)/)
          .map(literalOf)
          .join(''),
  );
  const match = new RegExp(`^${source.join('')}`, 'is').exec(content.trim().slice(0, LINE_BYTES_MAX));
  if (match) return new Map(fieldsOf(given).map((field, at) => [field, match[at + 1]]));
  throw runError(`${what} should read ${showValue(given)}, but is ${showValue(content.trim())}`, {
    at: { file },
    hint: 'The delivery may be cut short.',
  });
}

/** A matched amount's digits as a whole number; and if it has a decimal mark, how many of them follow that. */
export function unitsOf(amount: string, decimalSeparator: string): [units: Exact, decimals?: number] {
  const [whole, fraction] = amount.split(decimalSeparator).map((part) => part.replace(/\D/g, ''));
  const size = BigInt(whole + (fraction ?? ''));
  return [exact(amount.includes('-') ? -size : size), fraction?.length];
}
