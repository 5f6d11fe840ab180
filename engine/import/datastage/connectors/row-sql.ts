// The statements of a database stage that no mode of a `write` stands for, as its `each`.
import { jobError } from '../../../../config/diagnostics.ts';
import { doubleQuoted } from '../../../io/sql/driver/database.ts';
import { isMeaningful, outlineOf, statementsOf, tokensOf } from '../../../io/sql/driver/sql-text.ts';
import { commitsWithin, isRepeatable, kindOf } from '../../../io/sql/driver/statement-kinds.ts';
import { namesTable } from '../../../io/sql/driver/table-names.ts';
import type { Settings } from '../../converted.ts';
import { keyOf, namesOf } from '../columns.ts';
import type { Link } from '../design.ts';
import type { Flow, Rows } from '../flow.ts';
import { columnOf } from '../mapping.ts';
import type { Target } from './request.ts';
import { oneOrAll, passedOn, TABLE, unquoted } from './sql.ts';

const CHANGED_TABLE = new RegExp(
  String.raw`(?<!\S)(?:insert into|merge into|delete from|(?<!for )update) ${TABLE}`,
  'iu',
);
const PLAIN_NAME = /^[\p{L}_][\p{L}\p{N}_]*$/u;

const spelt = (name: string): string => (PLAIN_NAME.test(name) ? name : doubleQuoted(name));

/** Puts :COLUMN for each ORCHESTRATE.COLUMN. Oracle's connector takes :COLUMN too. */
function withColumns(flow: Flow, rows: Rows, sql: string): string {
  const tokens = tokensOf(sql);
  const column = (name: string): string => {
    if (/^\d/.test(name)) throw jobError('its SQL takes columns by their places: give their names');
    return spelt(columnOf(flow, rows, unquoted(name)).name);
  };
  const pieces = tokens.map(({ kind, text }, at) => {
    const [before, earlier] = [tokens[at - 1]?.text ?? '', tokens[at - 2]];
    const own = kind === 'word' ? /^ORCHESTRATE\.(.*)/is.exec(text)?.[1] : undefined;
    if (own !== undefined) return `${before === ':' ? '' : ':'}${own && column(own)}`;
    const followsColon = before === ':' && earlier?.text !== ':' && earlier?.kind !== 'word';
    const isName = kind === 'word' || text.startsWith('"');
    return isName && (followsColon || /^ORCHESTRATE\.$/i.test(before)) ? column(text) : text;
  });
  return pieces.join('');
}

export const readsRow = (sql: string): boolean =>
  tokensOf(sql).some(({ kind, text }) => text === '?' || (kind === 'word' && /^ORCHESTRATE\./i.test(text))) ||
  /:[\w"]/.test(
    tokensOf(sql)
      .map(({ kind, text }) => (kind === 'comment' || text[0] === "'" ? ' ' : text))
      .join(''),
  );

export const isEmptyBlock = (sql: string): boolean =>
  /^ begin ((null|return) ; )+end (; )?$/.test(outlineOf(sql, {}));

/** What DataStage generates for an update or a delete. */
export function generatedSql(flow: Flow, link: Link, { action, table, key: given }: Target): string {
  const rows = flow.rows(link);
  const key = given ?? namesOf(keyOf(link.columns));
  if (key.length === 0) throw jobError(`it has no key by which to ${action} rows`);
  const equation = (name: string): string => `${spelt(name)} = :${spelt(name)}`;
  const where = `WHERE ${key.map(equation).join(' AND ')}`;
  if (action === 'delete') return `DELETE FROM ${table} ${where}`;
  const keyColumns = key.map((name) => columnOf(flow, rows, name));
  const others = rows.columns.filter((own) => !keyColumns.includes(own));
  if (rows.isOpen || others.length === 0) throw jobError('its link does not list the columns to update');
  return `UPDATE ${table} SET ${namesOf(others).map(equation).join(', ')} ${where}`;
}

function tableOf(flow: Flow, { table }: Target, statements: string[]): string {
  const code = tokensOf(statements.join('\n;'))
    .filter((token) => isMeaningful(token) || token.kind === 'space')
    .map(({ text }) => (text.startsWith("'") ? "''" : text))
    .join('')
    .replace(/[\s;]+/g, ' ');
  const changed = CHANGED_TABLE.exec(code)?.[1];
  const name = table && (!changed || namesTable(code, table)) ? table : changed;
  if (name && !/[@[`]/.test(name)) return flow.text(name);
  flow.gap(
    'SQL dialect',
    'user-defined SQL',
    'its SQL does not show which table it changes: name that table',
  );
  return '';
}

/** `isSettled` says that the statements only set columns to the row's values. */
export function eachRow(flow: Flow, rows: Rows, target: Target, isSettled: boolean): Settings {
  const lists = target.statements.map((script) => statementsOf(script, {}));
  const all = lists.flat();
  const mayCommit = (sql: string): boolean => !['rows', 'code'].includes(kindOf(sql)) || commitsWithin(sql);
  if (all.some(mayCommit))
    flow.gap(
      'SQL dialect',
      'a commit for each row',
      'its SQL commits for each row, and a load is one transaction',
    );
  if (all.some((sql) => kindOf(sql) === 'code'))
    flow.note('the procedures that it calls for each row must not commit, since a load is one transaction');
  const converted = (statements: string[]) =>
    oneOrAll(statements.map((sql) => passedOn(flow, withColumns(flow, rows, sql))));
  const isChoice = target.action === 'upsert' && lists.length === 2;
  return {
    table: tableOf(flow, target, all),
    each: converted(isChoice ? lists[0] : all),
    otherwise: isChoice ? converted(lists[1]) : undefined,
    repeatable: isSettled || all.every((sql) => isRepeatable(sql, {}, true)) || undefined,
  };
}
