// A job can be checked before all its parameters have values: a secret, say, may be set only where the job runs.
import type { Path } from './document.ts';

/** How an unknown value is spelt inside a setting. It passes for a number, a name or a path, so the rest can be checked. */
const PLACEHOLDER = '0000000000001';

/** A value that only the run will know, or text that has one inside it. */
export class Unknown {
  readonly #text: string;

  constructor(text = PLACEHOLDER) {
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }
}

/** For a list: whether any item is. */
export const isUnknown = (value: unknown): boolean => [value].flat().some((item) => item instanceof Unknown);

/** A secret, a variable of the environment, or a member of a set. */
export const mayComeLater = ({ name, secret }: { name: string; secret?: boolean }): boolean =>
  Boolean(secret) || name.startsWith('$') || name.includes('.');

/** Turns the unknown values in some settings into text, and tells where each was. */
export function withPlaceholders(value: unknown, onUnknown?: (path: Path) => void, path: Path = []): unknown {
  const visit = (item: unknown, key: PropertyKey): unknown =>
    withPlaceholders(item, onUnknown, [...path, key]);
  if (value instanceof Unknown) {
    onUnknown?.(path);
    return String(value);
  }
  if (Array.isArray(value)) return value.map(visit);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item, key)]));
}

/** Ask only in a check that has met an unknown value: a real one may be spelt the same. */
export const quotesUnknown = (message: string): boolean => message.includes(PLACEHOLDER);

export const showUnknowns = (message: string): string => message.replaceAll(PLACEHOLDER, '???');
