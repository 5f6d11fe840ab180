import { columnName, type Settings } from '../../converted.ts';
import { type SelectList, selectListOf, SQL_WORDS } from '../../select-list.ts';
import { columnsIn, type Draft, Refusal, textsOf } from '../plugin.ts';
import { inDoubleQuotes, isNative, type Shard, shardsOf } from '../servers.ts';
import {
  addReader,
  arranged,
  constantIn,
  distinct,
  funnelled,
  readAll,
  type Reader,
  type Rows,
} from './rows.ts';
import { withLeadingAlias, withoutBrackets } from './sql-server.ts';

const NAME = /^(?:([\p{L}_][\p{L}\p{N}_$]*)|`([^`]+)`|"([^"]+)")$/u;
/** They look like columns, but no table has them. */
const ORACLE_WORDS = /^(rowid|rownum|sysdate|systimestamp|ora_rowscn|uid)$/i;
/** Where PostgreSQL takes a name from, for a call or a cast that has none. */
const IMPLIED_NAME = /^(?:\w+\.)?(\w+)(?:\(.*\)$|::)/s;

const standard = (sql: string, product: string): string =>
  product === 'sqlserver' ? withoutBrackets(sql) : sql;

function listIn(setting: string, query: string, product: string): SelectList | undefined {
  const list = selectListOf(query, product === 'mysql');
  if (list?.items.length === 1 && /^\$\{\w+\}$/.test(list.items[0].text))
    throw new Refusal(
      setting,
      `has only ${list.items[0].text} for its columns, and a variable is a value: name them`,
    );
  return list && product === 'sqlserver' ? { ...list, items: list.items.map(withLeadingAlias) } : list;
}

/** A query in which no two columns have one name. With `namesAll`, each has one that is known, unless there is a star. */
function withDistinctNames(
  query: string,
  product: string,
  namesAll: boolean,
): { query: string; names?: string[] } {
  const list = listIn('querySql', query, product);
  if (!list) return { query };
  const taken = new Set<string>();
  const aliases = list.items.map(({ text, name }, at) => {
    if (text.endsWith('*')) return undefined;
    const own = (name ?? IMPLIED_NAME.exec(text)?.[1] ?? '').toLowerCase();
    const isKept = !taken.has(own) && (name !== undefined || !namesAll);
    taken.add(own);
    return isKept ? undefined : `column${at + 1}`;
  });
  const items = list.items.map(({ text, value }, at) => (aliases[at] ? `${value} AS ${aliases[at]}` : text));
  const names = list.items.map(({ name }, at) => aliases[at] ?? name);
  return {
    query: aliases.some(Boolean) ? list.with(items) : query,
    names: !list.hasStar && names.every((name) => name !== undefined) ? names : undefined,
  };
}

/** DataX takes the columns of each query by position, and a funnel takes them by name. */
function queried(draft: Draft, shards: Shard[], inWords: true | 'booleans'): Rows {
  const all = shards.flatMap(({ connection, queries }) => queries.map((query) => ({ connection, query })));
  const [{ product }] = shards;
  // Other databases want a name for each column of a query that stands inside another.
  const namesAll = all.length > 1 || !isNative(product);
  const reads = all.map((own) => ({
    ...own,
    ...withDistinctNames(standard(own.query, product), product, namesAll),
  }));
  const first = reads[0].names;
  const links = reads.map(({ connection, query, names }) => {
    const link = addReader(draft, { type: 'read', connection, query, inWords });
    if (!first || !names || String(names) === String(first)) return link;
    if (names.length !== first.length)
      throw new Refusal('querySql', 'has queries with different numbers of columns');
    const columns = first.map((name, at) => ({ name, value: columnName(names[at]) }));
    return arranged(draft, link, columns).link;
  });
  return { link: funnelled(draft, links), names: first };
}

export const database: Reader = (draft, plugin, isToText) => {
  plugin.refuse('session', 'mandatoryEncoding');
  plugin.pass('encoding', 'hint');
  const shards = shardsOf(draft, plugin);
  const [{ product }] = shards;
  const given = columnsIn(textsOf(plugin.take('column')).map((column) => standard(column, product)));
  const where = plugin.text('where')?.trim().replace(/;$/, '');
  const [isMySql, isOracle] = [product === 'mysql', product === 'oracle'];
  const isWord = (text: string): boolean => SQL_WORDS.test(text) || (isOracle && ORACLE_WORDS.test(text));
  const splitPk = plugin.text('splitPk');
  const splitBy = splitPk && !isWord(splitPk.trim()) ? splitPk : undefined;
  if (product === 'sqlserver' && isToText)
    draft.notes.push('a bit is read as 1 or 0, where DataX wrote true or false');
  const inWords = isToText || 'booleans';
  if (shards.some(({ queries }) => queries.length > 0)) return queried(draft, shards, inWords);
  if (shards.some(({ tables }) => tables.length === 0))
    throw new Refusal('table', 'or querySql must be given');
  if (given.length === 0) throw new Refusal('column', 'must be given');
  if (given.includes('*') && given.length > 1) throw new Refusal('column', 'has * beside other columns');
  const plain = (column: string): string | undefined =>
    // What MySQL makes of double quotes depends on its sql_mode.
    isWord(column) || (isMySql && column.startsWith('"')) ? undefined : NAME.exec(column)?.slice(1).join('');
  const key = splitBy && (plain(standard(splitBy.trim(), product)) ?? splitBy);
  const reading = (settings: (table: string) => Settings): string =>
    readAll(
      draft,
      shards.flatMap(({ connection, tables }) =>
        tables.map((table) => ({ type: 'read', connection, ...settings(table), inWords })),
      ),
    );
  const fromTables = (columns?: string[]): string =>
    reading((table) => ({ table: inDoubleQuotes(table), columns, where: where || undefined, splitBy: key }));
  const columns = given.map((column) => ({
    name: plain(column),
    // Oracle's empty text is null.
    value: isOracle && column === "''" ? undefined : constantIn(column),
  }));
  const names = distinct(columns.map(({ name }) => name));
  // A table may be any SQL that can follow FROM, such as a join, or a table behind a database link.
  const areNames = shards.every(({ tables }) =>
    tables.every((own) => !/[\s(@]/.test(inDoubleQuotes(own).replace(/"[^"]*"/g, ''))),
  );
  if (areNames && given[0] === '*') return { link: fromTables() };
  if (areNames && names.length > 0 && columns.every(({ name, value }) => name ?? value))
    return arranged(draft, fromTables(names), columns, names);

  // What the database computes needs a query.
  const { head, items, hasStar } = listIn('column', `SELECT ${given.join(', ')}`, product)!;
  const fromQueries = (list: string[], splitBy?: string): string =>
    reading((table) => ({
      query: `${head} ${list.join(', ')} FROM ${table}${where ? ` WHERE ${where}` : ''}`,
      splitBy,
    }));
  if (hasStar) return { link: fromQueries(items.map(({ text }) => text)) };
  const aliases = items.map((_, at) => `column${at + 1}`);
  const list = items.map(({ value }, at) => `${value} AS ${aliases[at]}`);
  // One more column would change which rows are distinct.
  const isSplit = splitBy && !/distinct/i.test(head);
  return arranged(
    draft,
    isSplit ? fromQueries([...list, `${splitBy} AS split_key`], 'split_key') : fromQueries(list),
    aliases.map((name) => ({ name })),
    isSplit ? undefined : aliases,
  );
};
