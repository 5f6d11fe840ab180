// What an importer makes of another product's job.

/** An object's text for the comment above it in the job file. */
export const COMMENT = Symbol('comment');

export type Settings = { [name: string]: unknown; [COMMENT]?: string };

/** Something in a job that restage cannot honour. */
export interface Gap {
  kind: 'stage' | 'property' | 'routine' | 'container' | 'job' | 'SQL dialect' | 'expression' | 'parameter';
  /** What is missing, so that gaps of one kind can be counted together. */
  name: string;
  /** Where, and what to do about it. */
  detail: string;
}

export interface Converted {
  name: string;
  kind: 'job' | 'sequence' | 'container';
  content: Settings;
  gaps: Gap[];
  /** Differences that need no work, but that its owner should know of. */
  notes: string[];
  /** Files that it needs beside it, by their paths from its folder. */
  files?: Map<string, string>;
}

export type MapPath = (path: string) => string;

/** Each rule is FROM=TO. The longest prefix wins, whatever its letter case and slashes. */
export function pathMapper(rules: [from: string, to: string][]): MapPath {
  const plain = (path: string): string => path.replaceAll('\\', '/').toLowerCase();
  const sorted = rules.toSorted(([a], [b]) => b.length - a.length);
  return (path) => {
    const [from, to] =
      sorted.find(
        ([own]) =>
          plain(path).startsWith(plain(own)) && /^$|[\\/]/.test(own.at(-1) + (path[own.length] ?? '/')),
      ) ?? [];
    if (from === undefined) return path;
    const rest = path.slice(from.length).replaceAll('\\', '/').replace(/^\//, '');
    return (rest === '' && !/[\\/]$/.test(path)) || to === ''
      ? to + rest
      : `${to!.replace(/\/$/, '')}/${rest}`;
  };
}

/** Without the settings that are unset or empty, so that no default is spelt out. */
export function compact<Own extends Settings>(settings: Own): Own {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || (typeof value === 'object' && value !== null && Object.keys(value).length === 0);
  for (const [name, value] of Object.entries(settings)) if (isEmpty(value)) delete settings[name];
  return settings;
}

/** Text as an expression. The language has no escapes. */
export function textConstant(text: string): string {
  const pieces = text.match(/\p{Cc}|[^'\p{Cc}]+$|[^"\p{Cc}]+|[^'\p{Cc}]+/gu) ?? [''];
  return pieces
    .map((piece) =>
      /^\p{Cc}$/u.test(piece)
        ? `Char(${piece.charCodeAt(0)})`
        : piece.includes("'")
          ? `"${piece}"`
          : `'${piece}'`,
    )
    .join(' : ');
}

/** The words of the expression language. */
export const KEYWORD = /^(if|then|else|and|or|not|cat|eq|ne|lt|gt|le|ge|match|matches)$/i;

/** A column as an expression. */
export function columnName(name: string): string {
  return /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) && !KEYWORD.test(name) ? name : `\`${name}\``;
}
