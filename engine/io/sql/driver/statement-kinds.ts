// What the first words of a user's statement tell of how it acts.
import type { Dialect } from './database.ts';
import { outlineOf, tokensOf } from './sql-text.ts';

type Quoting = Pick<Dialect, 'hasBackslashes'>;

/** When a script runs: before the rows, or after them. */
export type Moment = 'before' | 'after';

/**
 *   rows         reads or changes rows, and can be undone
 *   session      lasts as long as its connection
 *   schema       some databases commit at it; if it fails, it has done nothing
 *   commit       a plain COMMIT
 *   transaction  any other way to begin or end one
 *   code         a block or a call, which may do anything, and commit on its way
 */
export type StatementKind = 'rows' | 'session' | 'schema' | 'commit' | 'transaction' | 'code';

export const ENDS_TRANSACTION =
  /^ (commit|rollback(?! to)|abort|end|start|begin(?= (work|transaction|isolation|read|deferred|immediate|exclusive|;|$))|prepare transaction|set autocommit)\b/;

/** SQL Server needs no semicolon between statements. */
const ALONE = String.raw`(?!.* (insert|update|delete|merge|exec|execute|call) )`;
const KINDS: [StatementKind, RegExp][] = [
  ['commit', /^ commit( work)? $/],
  ['transaction', ENDS_TRANSACTION],
  ['rows', /^ (select|insert|update|delete|merge|replace|with|values) /],
  ['session', new RegExp(`^ (set(?! integrity| password| global)|use|pragma|alter session)${ALONE} `)],
  [
    'schema',
    new RegExp(`^ (grant|revoke|(create|drop|alter|rename|truncate|comment|analyze|vacuum)${ALONE}) `),
  ],
];

export function kindOf(sql: string, quoting: Quoting = {}): StatementKind {
  const outline = outlineOf(sql, quoting);
  return KINDS.find(([, pattern]) => pattern.test(outline))?.[0] ?? 'code';
}

/** Whether a block spells out a COMMIT, or SQL that is made as it runs. */
export const commitsWithin = (sql: string, quoting: Quoting = {}): boolean =>
  / (commit|rollback(?! to)|execute immediate) /.test(outlineOf(sql, quoting));

const MAKES_TEMPORARY =
  /^ (create( local| multiset| set)? (temp|temporary|volatile)|declare global temporary) /;

/** Whether it makes a table that ends with its connection. */
export const makesTemporary = (sql: string, quoting: Quoting = {}): boolean =>
  MAKES_TEMPORARY.test(outlineOf(sql, quoting));

const KEEPS_ROWS = new RegExp(
  `^ (grant|revoke|(comment|analyze|vacuum|create( \\w+){1,2} if not exists)${ALONE}) `,
);
const CLEARS = new RegExp(`^ (truncate|delete|drop \\w+ if exists)${ALONE} `);
const CHOOSES_ROWS = /^(select|limit|top|rownum|fetch|using|join|output)$/i;

/** Whether to run it a second time can do no harm. To clear rows is harmless only `isAhead` of the work that fills them. */
export function isRepeatable(sql: string, quoting: Quoting, isAhead: boolean): boolean {
  const outline = outlineOf(sql, quoting);
  if (['session', 'commit'].includes(kindOf(sql, quoting)) || KEEPS_ROWS.test(outline)) return true;
  return (
    isAhead && CLEARS.test(outline) && !tokensOf(sql, quoting).some(({ text }) => CHOOSES_ROWS.test(text))
  );
}
