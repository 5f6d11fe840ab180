// The SQL that users write, understood just far enough to put parameters into it safely.
import { jobError, showValue } from '../../../../config/diagnostics.ts';
import { type Parameters, REFERENCE, substitute } from '../../../../config/parameters.ts';
import { requireWithin } from '../../../../config/settings-file.ts';
import { type Dialect, literal } from './database.ts';

type Quoting = Pick<Dialect, 'hasBackslashes'>;

export interface Token {
  kind: 'quoted' | 'dollar' | 'comment' | 'word' | 'space' | 'mark';
  text: string;
}

const PARAMETER = REFERENCE.source.replace(/\((?!\?)/g, '(?:');
const WORD_CHARACTERS = /^[\p{L}\p{N}_]+$/u;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;
const BEFORE_NAMES = /^(from|join|into|update|table)$/i;

export function tokensOf(sql: string, { hasBackslashes }: Quoting = {}): Token[] {
  const inQuotes = (quote: string, escapes = hasBackslashes): string =>
    escapes
      ? String.raw`${quote}(?:[^${quote}\\]|\\[^]|${quote}{2})*${quote}`
      : `${quote}(?:[^${quote}]|${quote}{2})*${quote}`;
  const kinds = {
    quoted: [`[Ee]${inQuotes("'", true)}`, inQuotes("'"), inQuotes('"'), inQuotes('`', false)].join('|'),
    dollar: String.raw`(?<tag>\$(?:[A-Za-z_]\w*)?\$)[^]*?\k<tag>`,
    word: String.raw`(?:${PARAMETER}|[\p{L}\p{N}_.$])+`,
    comment: String.raw`--.*|/\*[^]*?(?:\*/|$)${hasBackslashes ? '|#.*' : ''}`,
    space: String.raw`\s+`,
    mark: '[^]',
  };
  const pattern = new RegExp(
    Object.entries(kinds)
      .map(([kind, source]) => `(?<${kind}>${source})`)
      .join('|'),
    'gu',
  );
  const names = Object.keys(kinds) as Token['kind'][];
  return Array.from(sql.matchAll(pattern), ({ 0: text, groups }, index) => {
    requireWithin('tokens', index + 1, () => undefined);
    return { text, kind: names.find((kind) => groups![kind] !== undefined)! };
  });
}

export const isMeaningful = ({ kind }: Token): boolean => kind !== 'space' && kind !== 'comment';

export const depthChange = ({ text }: Token): number => Number(text === '(') - Number(text === ')');

/** Cuts tokens at each of a mark that is outside all brackets. */
export function splitAt(tokens: Token[], mark: string): Token[][] {
  const parts: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += depthChange(token);
    if (token.text === mark && depth === 0) parts.push([]);
    else parts.at(-1)!.push(token);
  }
  return parts.filter((part) => part.some(isMeaningful));
}

export const joined = (tokens: Token[]): string => tokens.map(({ text }) => text).join('');

/** From the start of a block of a procedural language on, it stays whole. */
export function statementsOf(sql: string, quoting: Quoting): string[] {
  const tokens = tokensOf(sql, quoting);
  const parts = splitAt(tokens, ';');
  const block = parts.find((part) => {
    const first = part.find(isMeaningful)!.text.toLowerCase();
    // Oracle's declarations end in semicolons, before the block's BEGIN.
    const scope = first === 'declare' ? tokens : first === 'begin' || first === 'create' ? part : [];
    return scope.some(({ text }) => /^begin$/i.test(text));
  });
  const whole = block ? [tokens.slice(tokens.indexOf(block[0]))] : [];
  return [...parts.slice(0, block && parts.indexOf(block)), ...whole].map((part) => joined(part).trim());
}

/** The words that are outside all brackets, in small letters, with a space before and after each. */
export function outlineOf(sql: string, quoting: Quoting): string {
  let depth = 0;
  const words = tokensOf(sql, quoting).filter((token) => {
    depth += depthChange(token);
    return depth === 0 && (token.kind === 'word' || token.text === ';');
  });
  return ` ${words.map(({ text }) => text.toLowerCase()).join(' ')} `;
}

/** One query or condition, on lines of its own, so that it can stand inside another. */
export function enclosed(sql: string, quoting: Quoting): string {
  const [only, ...others] = splitAt(tokensOf(sql, quoting), ';');
  if (!only || others.length > 0) throw jobError('expected one piece of SQL');
  return `${joined(only)}\n`;
}

function namePart(value: string, reference: string): string {
  if (value.split('.').every((part) => WORD_CHARACTERS.test(part))) return value;
  throw jobError(`${reference} is part of a name here, and ${showValue(value)} cannot be`, {
    hint: 'Put the name in quotes, or give it in the setting table.',
  });
}

/** The texts in a value that is itself one or more constants in quotes, such as 'A', 'B'. */
export function quotedTexts(value: string): string[] | undefined {
  const parts = splitAt(tokensOf(value), ',').map((part) => part.filter(({ kind }) => kind !== 'space'));
  const isText = ([{ kind, text }, ...rest]: Token[]): boolean =>
    kind === 'quoted' && text.startsWith("'") && rest.length === 0;
  return parts.length > 0 && parts.every(isText)
    ? parts.map(([{ text }]) => text.slice(1, -1).replaceAll("''", "'"))
    : undefined;
}

/** The parameters that stand for values, and not for names or inside quotes. */
export function valueReferences(tokens: Token[]): Token[] {
  const whole = new RegExp(`^(?:${PARAMETER})$`, 'u');
  return tokens.filter(isMeaningful).filter(({ text }, at, all) => {
    const before = all[at - 1]?.text ?? '';
    return whole.test(text) && !BEFORE_NAMES.test(before) && before !== '.';
  });
}

/** Text that is meant as SQL would be a constant, which MySQL and SQLite compare with no error, and find no rows. */
function refuseSqlInValue(tokens: Token[], token: Token, value: string | string[]): void {
  if (Array.isArray(value) || NUMBER.test(value)) return;
  const words = (part: Token[]): string =>
    part
      .filter(isMeaningful)
      .map(({ kind, text }) => (kind === 'quoted' ? 'text' : text))
      .join(' ');
  const at = tokens.indexOf(token);
  const before = words(tokens.slice(0, at)).replace(/\bbetween .*? and\b/gi, '=');
  const after = words(tokens.slice(at + 1));
  if (/(^| )in \($/i.test(before) && value.includes(','))
    throw jobError(`${token.text} is one value here, and ${showValue(value)} looks like several`, {
      hint: `Declare the parameter as a list. If it is one text, write '${token.text}'.`,
    });
  if (
    /(^|\b(where|having|and|or))[ (]*$/i.test(before) &&
    /^[ )]*($|;|(and|or|group|order|limit)\b)/i.test(after)
  )
    throw jobError(`${token.text} stands where SQL must, and a parameter is only ever a value`, {
      hint: "Write the SQL in the job, with parameters for its values, as in day = '${day}'.",
    });
}

/**
 * A parameter inside quotes stays inside them. One that is, or is part of, a table's name must have only letters and
 * digits. Any other is a constant: a number if it reads as one, and otherwise text. A list gives several,
 * and so do texts that are in quotes already.
 */
export function withParameters(sql: string, parameters: Parameters, quoting: Quoting): string {
  const constant = (value: string): string =>
    NUMBER.test(value) ? value.replace(/^-.*/, '($&)') : literal(quoting, value);
  const tokens = tokensOf(sql, quoting);
  if (
    sql.search(REFERENCE) >= 0 &&
    tokens.some(({ kind, text }) => kind === 'comment' && text.includes('/*', 2))
  )
    throw jobError('SQL with parameters cannot have a comment inside a comment');
  const values = valueReferences(tokens);
  const filled = tokens.map((token) => {
    const { kind, text } = token;
    if (kind === 'comment') return text;
    return text.replace(REFERENCE, (reference) => {
      const value = substitute(reference, parameters, () => undefined) as string | string[];
      if (String(value).includes('\0'))
        throw jobError(`${reference} holds the character 0, which SQL cannot`);
      const texts = values.includes(token) && !Array.isArray(value) && quotedTexts(value);
      if (texts) return texts.map((own) => literal(quoting, own)).join(', ');
      if (reference === text) refuseSqlInValue(tokens, token, value);
      if (kind !== 'quoted')
        return values.includes(token)
          ? [value].flat().map(constant).join(', ')
          : namePart(String(value), reference);
      const quote = text.at(-1)!;
      const escapes = quote !== '`' && (quoting.hasBackslashes || /^e/i.test(text));
      return String(value).replace(new RegExp(escapes ? `[${quote}\\\\]` : quote, 'g'), '$&$&');
    });
  });
  return filled.join('');
}
