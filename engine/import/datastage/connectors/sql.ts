// The SQL in a database stage: what can be passed on, and what a `write` does by itself.
import { repeatedName, sameName } from '../../../../config/schema.ts';
import {
  joined,
  quotedTexts,
  statementsOf,
  tokensOf,
  valueReferences,
} from '../../../io/sql/driver/sql-text.ts';
import { selectListOf } from '../../select-list.ts';
import { hasName } from '../columns.ts';
import type { Flow } from '../flow.ts';
import { defaultOf } from '../parameters.ts';
import type { Target } from './request.ts';

const NAME = String.raw`(?:"[^"]+"|[\p{L}_][\p{L}\p{N}_$#]*)`;
const BOUND = String.raw`ORCHESTRATE\.(${NAME})`;
export const TABLE = String.raw`((?:"[^"]*"|[^\s("])+)`;

export const pattern = (source: string): RegExp => new RegExp(`^${source}$`, 'isu');
export const unquoted = (name: string): string => name.replace(/^"(.*)"$/, '$1');

/** DataStage pastes a parameter into SQL as text. Here it can only be a value or a name. */
export function passedOn(flow: Flow, raw: string): string {
  // Oracle's password is a name, which a parameter can only be in quotes.
  const secret = (before: string): string => {
    const reference = `#${flow.addSecret('password')}#`;
    return /\sby\s+$/i.test(before) ? `"${reference}"` : reference;
  };
  const plain = flow.withoutPasswords(raw, secret, true);
  const sql = flow.text(plain.replace(/(?<![ \t])[ \t]*\r?\n/g, '\n').trim());
  const tokens = tokensOf(sql);
  for (const { text } of valueReferences(tokens)) {
    const value = defaultOf(flow, text.slice(1, -1))?.trim() ?? '';
    if (text === sql || !(/^-?[\d.]*$/.test(value) || quotedTexts(value)))
      flow.gap('SQL dialect', 'SQL in a parameter', `${text} holds SQL, and can only be a value or a name`);
    else if (!value) flow.note(`in SQL, ${text} can only be a number, or texts in quotes`);
  }
  if (tokens.some(({ kind, text }) => text === '?' || (kind === 'word' && /^ORCHESTRATE\./i.test(text))))
    flow.gap(
      'SQL dialect',
      'a query for each row',
      'its SQL runs for each row: read the table, and look rows up',
    );
  flow.note('its SQL is passed on unchanged, in the dialect of its database');
  return sql;
}

export const oneOrAll = (statements: string[]): string | string[] =>
  statements.length === 1 ? statements[0] : statements;

/** Where a query does not give the link's names, its columns are matched by position, and so need those names. */
export function withNames(query: string, names: string[]): string {
  const list = selectListOf(query);
  if (!list || list.hasStar || list.items.length !== names.length) return query;
  if (names.every((wanted) => list.items.some(({ name = '' }) => sameName(name, wanted)))) return query;
  return list.with(
    list.items.map(({ text, value, name = '' }, at) =>
      sameName(name, names[at]) ? text : `${value} AS ${names[at]}`,
    ),
  );
}

/** Turns a plain query for the row with some key into one for all rows. Any other query stays as it is. */
export function forAllKeys(query: string, keys: string[]): string {
  const [, head, list, condition] =
    pattern(String.raw`(select\s(.*?)\sfrom\s.*?)\swhere\s(.*?)[\s;]*`).exec(query) ?? [];
  if (!head || /[('"]|\b(or|between|group|union|fetch|limit|top|rownum)\b/i.test(query.replace(/'\w*'/g, '')))
    return query;
  const selected = list.split(',').map((item) => item.trim());
  const isKey = (term: string): boolean => {
    const [, column, own, key] = pattern(String.raw`((?:\w+\.)?(\w+))\s*=\s*${BOUND}`).exec(term) ?? [];

    return Boolean(key) && sameName(own, key) && hasName(keys, key) && hasName(selected, column);
  };
  const rest = condition.split(/(?<!\s)\s+and\s+/i).filter((term) => !isKey(term.trim()));
  return rest.length > 0 ? `${head} WHERE ${rest.join(' AND ')}` : head;
}

export interface RowStatement {
  table: string;
  /** The table's columns, each with the link's that goes into it. */
  pairs: [column: string, source: string][];
  /** Of an update. */
  key?: string[];
}

function pairsOf(equations: string[]): RowStatement['pairs'] | undefined {
  const found = equations.map((own) => pattern(String.raw`\s*(${NAME})\s*=\s*${BOUND}\s*`).exec(own));
  return found.includes(null) ? undefined : found.map((own) => [unquoted(own![1]), unquoted(own![2])]);
}

/** Undefined for all but an INSERT or an UPDATE that takes the link's columns as they are. */
function rowStatement(raw: string): RowStatement | undefined {
  const sql = joined(tokensOf(raw).filter(({ kind }) => kind !== 'comment'))
    .replace(/(?<![\s;])[\s;]+$/, '')
    .trim();
  const insert = pattern(String.raw`insert\s+into\s+${TABLE}\s*\((.*?)\)\s*values\s*\((.*)\)`).exec(sql);
  if (insert) {
    const [columns, values] = [insert[2].split(','), insert[3].split(',')];
    const pairs = pairsOf(columns.map((column, at) => `${column}=${values[at]}`));
    return pairs && columns.length === values.length ? { table: insert[1], pairs } : undefined;
  }
  const update = pattern(String.raw`update\s+${TABLE}\s+set\s(.*?)\swhere\b(.*)`).exec(sql);
  if (!update) return undefined;
  const set = pairsOf(update[2].split(','));
  const key = pairsOf(update[3].replace(/[()]/g, ' ').split(/\sand\s/i));
  if (!set || !key) return undefined;
  const rest = set.filter((pair) => !key.some((own) => sameName(String(own), String(pair))));
  return { table: update[1], pairs: [...key, ...rest], key: key.map(([column]) => column) };
}

const areDistinct = (names: string[]): boolean => repeatedName(names) === undefined;

/** An INSERT, an UPDATE, or an upsert by one of each, in which a column of the link goes into one of the table. */
export function plainLoad({ statements, action }: Target): (RowStatement & { action: string }) | undefined {
  const parsed = statements.flatMap((sql) => statementsOf(sql, {})).map(rowStatement);
  const isPlain = (own?: RowStatement): boolean =>
    own !== undefined && [0, 1].every((side) => areDistinct(own.pairs.map((pair) => pair[side])));
  if (parsed.length === 0 || !parsed.every(isPlain) || (parsed.length > 1 && action !== 'upsert'))
    return undefined;
  const [insert, update] = [parsed.find((own) => !own!.key), parsed.find((own) => own!.key)];
  if (parsed.length === 1) return { ...parsed[0]!, action: insert ? 'insert' : 'update' };
  const shape = ({ table, pairs }: RowStatement): string =>
    String([table, ...pairs.map((pair) => String(pair).toLowerCase()).sort()]);
  if (parsed.length > 2 || !insert || !update || !sameName(shape(insert), shape(update))) return undefined;
  return { ...insert, key: update.key, action: 'upsert' };
}
