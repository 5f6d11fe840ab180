// The SQL that a database stage runs before and after its rows: in the load's transaction, or else as the job's `sql`.
import { isMeaningful, outlineOf, statementsOf, tokensOf } from '../../../io/sql/driver/sql-text.ts';
import { kindOf, makesTemporary, type Moment } from '../../../io/sql/driver/statement-kinds.ts';
import { namesTable } from '../../../io/sql/driver/table-names.ts';
import type { Design } from '../design.ts';
import type { Flow } from '../flow.ts';
import type { Scripts } from './request.ts';
import { oneOrAll, passedOn, pattern, TABLE } from './sql.ts';

const TRUNCATE = pattern(String.raw`truncate\s+(?:table\s+)?${TABLE}(?:\s+immediate)?`);
const DELETE_ALL = pattern(String.raw`delete\s+from\s+${TABLE}`);
const CHANGES = new RegExp(String.raw`^(?:insert into|merge into|delete from|delete|update) ${TABLE}`, 'iu');
const TUNES = /^ alter session (enable|disable|force) parallel /;

const outline = (sql: string): string => outlineOf(sql, {});

function statementsIn(flow: Flow, scripts: string[]): string[] {
  const statements = scripts.flatMap((script) => statementsOf(script, {}));
  for (const sql of statements.filter((own) => kindOf(own) === 'transaction')) {
    const word = outline(sql).split(' ')[1].toUpperCase();
    flow.gap('SQL dialect', word, `its SQL has ${word}, but restage begins and ends the transactions`);
  }
  return statements;
}

function refuseSessionState(flow: Flow): void {
  flow.gap(
    'SQL dialect',
    'SQL for its session',
    'its SQL sets up its session, but would run on another connection than the rest of its work',
  );
}

/** In a server job, what follows a file starts when what fills the file has ended. */
const hasPhases = ({ kind, stages }: Design): boolean =>
  kind === 'server' &&
  stages.some(({ type, inputs, outputs }) => /File/.test(type) && inputs.length > 0 && outputs.length > 0);

function addToJob(
  flow: Flow,
  connection: string,
  moment: Moment,
  statements: string[],
  scripts: Scripts,
): void {
  if (statements.every((sql) => ['commit', 'session'].includes(kindOf(sql)))) return;
  if (flow.design.isContainer)
    return flow.gap('SQL dialect', 'SQL in a container', `move its SQL to the sql of the jobs that use it`);
  if (hasPhases(flow.design))
    flow.gap(
      'SQL dialect',
      'SQL between stages',
      'its SQL may belong between two parts of the job: split the job there',
    );
  if (scripts.ignoresErrors?.includes(moment))
    flow.gap(
      'property',
      'FailOnError',
      `it goes on when its SQL ${moment} the rows fails, and a job does not`,
    );
  if (statements.some((sql) => makesTemporary(sql) && moment === 'before')) refuseSessionState(flow);
  const sql = (flow.settings.sql ??= {}) as Partial<Record<Moment, Record<string, string | string[]>>>;
  const all = [sql[moment]?.[connection] ?? [], statements.map((own) => passedOn(flow, own))].flat();
  sql[moment] = { ...sql[moment], [connection]: oneOrAll(all) };
  flow.note(
    "its sql is outside the commit of its outputs, and a night's second run of it needs --allow again",
  );
}

/** For a stage that gives the database no rows, and takes none. */
export function withoutRows(flow: Flow, connection: string, scripts: Scripts): void {
  const [before, after] = [scripts.before, scripts.after].map((own) => statementsIn(flow, own));
  addToJob(flow, connection, 'before', before, scripts);
  addToJob(
    flow,
    connection,
    'after',
    [...before.filter((sql) => kindOf(sql) === 'session'), ...after],
    scripts,
  );
}

const besideRows = (flow: Flow, scripts: string[]): string[] =>
  statementsIn(flow, scripts).filter((sql) => !TUNES.test(outline(sql)));

export function aroundRead(flow: Flow, connection: string, scripts: Scripts): void {
  const [before, after] = [scripts.before, scripts.after].map((own) => besideRows(flow, own));
  if (before.some((sql) => kindOf(sql) === 'session')) refuseSessionState(flow);
  addToJob(flow, connection, 'before', before, scripts);
  addToJob(flow, connection, 'after', after, scripts);
}

/** Whether it may commit. A TRUNCATE does not, once it has become a DELETE. */
const isOutside = (sql: string): boolean =>
  ['schema', 'code'].includes(kindOf(sql)) && !TRUNCATE.test(sql) && !outline(sql).startsWith(' lock ');

/** Gives the settings of the write. What may commit goes to the job, with all that is further from the rows. */
export function aroundLoad(
  flow: Flow,
  connection: string,
  scripts: Scripts,
): Record<Moment, string | string[]> {
  const [before, after] = [scripts.before, scripts.after].map((own) => besideRows(flow, own));
  const first = before.splice(0, before.findLastIndex(isOutside) + 1);
  const last = after.some(isOutside) ? after.splice(after.findIndex(isOutside)) : [];
  const isSession = (sql: string): boolean => kindOf(sql) === 'session';
  const inside = [...before, ...after];
  if (
    first.some(isSession) ||
    (last.length > 0 && inside.some(isSession)) ||
    inside.some((sql) => outline(sql).startsWith(' alter '))
  )
    refuseSessionState(flow);
  addToJob(flow, connection, 'before', first, scripts);
  addToJob(flow, connection, 'after', last, scripts);
  const converted = (sql: string): string | string[] => {
    const [, emptied] = TRUNCATE.exec(sql) ?? DELETE_ALL.exec(sql) ?? [];
    if (emptied) return `DELETE FROM ${flow.text(emptied)}`;
    return kindOf(sql) === 'commit' ? [] : passedOn(flow, sql);
  };
  return { before: oneOrAll(before.flatMap(converted)), after: oneOrAll(after.flatMap(converted)) };
}

function changedTable(sql: string): string | undefined {
  const words = tokensOf(sql).map((token) => (isMeaningful(token) ? token.text : ' '));
  return CHANGES.exec(words.join('').replace(/\s+/g, ' ').trim())?.[1];
}

/** DataStage runs a target's SQL as the job starts. A write's `before` runs once the reads have ended. */
export function checkEarlySql(flow: Flow): void {
  const stages = Object.entries(flow.stages);
  // A parameter is a part of a name.
  const plain = (text: unknown): string =>
    String(text).replace(/#[^#\s]+#/g, (own) => own.replace(/\W/g, '_'));
  for (const [name, { type, connection, before = [] }] of stages)
    for (const table of type === 'write'
      ? [before as string].flat().flatMap((sql) => changedTable(sql) ?? [])
      : []) {
      const [reader] =
        stages.find(
          ([, own]) =>
            own.type === 'read' &&
            own.connection === connection &&
            namesTable(plain([own.table, own.query, own.where].filter(Boolean).join(' ')), plain(table)),
        ) ?? [];
      if (reader)
        flow.attempt(name, () =>
          flow.gap(
            'SQL dialect',
            'SQL ahead of a read',
            `its SQL changes ${table}, which ${reader} reads: if that must see the change, move the SQL to the job's sql`,
          ),
        );
    }
}
