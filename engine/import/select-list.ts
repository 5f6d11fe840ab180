// The columns of a query. DataStage and DataX may take them by position, where restage needs a name for each.
import { isMeaningful, joined, outlineOf, splitAt, tokensOf } from '../io/sql/driver/sql-text.ts';

export interface Item {
  text: string;
  /** Without its alias. */
  value: string;
  /** Its alias, or the column that it is. */
  name?: string;
}

export interface SelectList {
  /** Up to the first item. */
  head: string;
  items: Item[];
  hasStar: boolean;
  /** The query with other items. */
  with(items: string[]): string;
}

const NAME = String.raw`"[^"]+"|\x60[^\x60]+\x60|[\p{L}_][\p{L}\p{N}_$#{}]*`;
const COLUMN = new RegExp(String.raw`^(?:(?:${NAME}|#[^#\s]+#|\$\{\w+\})\.)*(${NAME})$`, 'u');
const LAST_NAME = new RegExp(String.raw`(?<=[\s)'])(?:${NAME})$|(?<=\s)'[^']+'$`, 'u');
export const SQL_WORDS = /^(null|true|false|current_\w+|localtime(stamp)?|user)$/i;
const MODIFIERS = /^(distinct|all|sql_(no_cache|cache|\w+_result)|straight_join)$/i;
const CLAUSES = /^(from|where|union|except|intersect|order|limit|;)$/i;
const PREFIXES = /^(not|binary|prior|current)$/i;
const INFIXES = /^(and|or|xor|is|[ir]?like|regexp|div|mod|collate|escape|zone|from|to|for|over)$/i;
const ENDINGS = /^(end|isnull|notnull|precision|varying)$/i;
const UNIT = /^(year|quarter|month|week|day|hour|minute|(micro)?second)(s|_\w+)?$/i;

/** Whether the name that ends an item is its alias, with no AS before it. */
function isBareAlias(value: string, name: string, isMySql: boolean): boolean {
  const lexis = { hasBackslashes: isMySql };
  const before = tokensOf(value, lexis).filter(isMeaningful);
  const [{ kind, text }, earlier] = [before.at(-1)!, before.at(-2)?.text];
  if (kind === 'mark' && !/[)\]#]/.test(text)) return false;
  if (PREFIXES.test(text) || (earlier && INFIXES.test(text)) || ENDINGS.test(name)) return false;
  if (name.startsWith("'")) return isMySql && !/^(date|time|timestamp|_\w+|'.*)$/i.test(text);
  if (/^time zone$/i.test(`${text} ${name}`)) return false;
  // DB2 writes a period with no INTERVAL, as in d + 1 day.
  const isPeriod =
    outlineOf(value, lexis).includes(' interval ') || (!isMySql && /^[+-]$/.test(earlier ?? ''));
  return !(isPeriod && UNIT.test(name) && !UNIT.test(text));
}

function itemOf(tokens: ReturnType<typeof tokensOf>, isMySql: boolean): Item {
  const text = tokens
    .map((own) => (own.kind === 'comment' ? ' ' : own.text))
    .join('')
    .trim();
  const unquoted = (name: string): string => name.replace(/^(["'`])(.*)\1$/s, '$2');
  const last = LAST_NAME.exec(text);
  const value = text.slice(0, last?.index).trimEnd();
  if (last && /[\s)'"`]as$/i.test(value))
    return { text, value: value.slice(0, -2).trimEnd(), name: unquoted(last[0]) };
  if (last && isBareAlias(value, last[0], isMySql)) return { text, value, name: unquoted(last[0]) };
  const column = SQL_WORDS.test(text) ? undefined : COLUMN.exec(text)?.[1];
  return { text, value: text, name: column && unquoted(column) };
}

/** That of the first SELECT outside all brackets. */
export function selectListOf(query: string, isMySql = false): SelectList | undefined {
  const tokens = tokensOf(query, { hasBackslashes: isMySql });
  let depth = 0;
  // Of what is in brackets, only the closing one is left.
  const words = tokens
    .filter(({ text }) => (depth += Number(text === '(') - Number(text === ')')) === 0)
    .filter(isMeaningful);
  let last = words.findIndex(({ text }) => /^select$/i.test(text));
  if (last < 0) return undefined;
  const next = (count = 1): string => words[last + count]?.text ?? '';
  while (MODIFIERS.test(next())) last++;
  if (/^(on \)|top (\d+|#.*#|\)))$/i.test(`${next()} ${next(2)}`)) last += 2;
  const clause = words.find(
    ({ text }, at) => at > last && CLAUSES.test(text) && !/^distinct$/i.test(words[at - 1].text),
  );
  const [start, end] = [tokens.indexOf(words[last]) + 1, clause ? tokens.indexOf(clause) : tokens.length];
  const items = splitAt(tokens.slice(start, end), ',').map((own) => itemOf(own, isMySql));
  const head = joined(tokens.slice(0, start));
  return {
    head,
    items,
    hasStar: items.some(({ text }) => text.endsWith('*')),
    with: (own) => `${head} ${own.join(', ')} ${joined(tokens.slice(end))}`.trimEnd(),
  };
}
