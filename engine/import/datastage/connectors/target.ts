// A link into a database stage, as a `write`.
import { jobError } from '../../../../config/diagnostics.ts';
import { sameName } from '../../../../config/schema.ts';
import { columnName, type Settings } from '../../converted.ts';
import { keyOf, named, namesOf, schemaOf } from '../columns.ts';
import { outlineOf } from '../../../io/sql/driver/sql-text.ts';
import type { Link } from '../design.ts';
import type { Flow, Rows } from '../flow.ts';
import { columnOf, deliver, type Derived, REJECT_COLUMNS } from '../mapping.ts';
import type { Scripts, Target } from './request.ts';
import { eachRow, generatedSql, isEmptyBlock, readsRow } from './row-sql.ts';
import { aroundLoad, withoutRows } from './scripts.ts';
import { plainLoad, type RowStatement } from './sql.ts';

const KEYED = ['update', 'upsert', 'delete then insert'];
const ACTIONS = [...KEYED, 'insert', 'insert new', 'delete', 'own SQL'];

export interface Rejection {
  link: Link;
  /** Of ERRORCODE and ERRORTEXT, those that it adds. */
  extras: string[];
  /** Of insert, update and delete: those for which it also takes a row whose statement changed nothing. */
  misses?: string[];
  most?: number;
}

/** The settings that send the link's columns to those that the user's SQL names. */
function mapping(flow: Flow, rows: Rows, { pairs }: RowStatement): Settings {
  const sources = pairs.map(([, source]) => columnOf(flow, rows, source));
  const isRenamed = pairs.some(([column, source]) => !sameName(column, source));
  const isWhole = !rows.isOpen && sources.length === rows.columns.length;
  const isInOrder = isWhole && sources.every((own, at) => own === rows.columns[at]);
  return {
    schema: (isRenamed ? isInOrder : isWhole) ? undefined : schemaOf(sources),
    columns: isRenamed ? pairs.map(([column]) => column) : undefined,
  };
}

/** The rows whose keys the table already has. To upsert only these is to update. */
function rowsWithKnownKeys(flow: Flow, link: Link, place: Settings, key: RowStatement['pairs']): string {
  const rows = flow.rows(link);
  const columns = key.map(([name, source]) => ({ ...columnOf(flow, rows, source), name, nullable: true }));
  const keys = flow.add(`${link.name}_keys`, { type: 'read', ...place, schema: schemaOf(columns) });
  const on = Object.fromEntries(key.map(([column, source]) => [source, column]));
  return flow.add(`${link.name}_known`, { type: 'lookup', from: rows.link, in: keys, on, missing: 'drop' });
}

function sendRefused(flow: Flow, name: string, rows: Rows, { link, extras }: Rejection): void {
  const derive = (column: { name: string }): Derived | undefined => {
    if (named(rows.columns, column.name)) return undefined;
    if (/ERRORTEXT$/i.test(column.name)) return { expr: 'reject_reason' };
    if (!/ERRORCODE$/i.test(column.name)) return undefined;
    flow.note("a rejected row's error code is always 1, and its error text is restage's");
    return { expr: '1' };
  };
  const refused = { ...rows, link: `${name}.reject` };
  const isListed = (extra: string): boolean => link.columns.some(({ name }) => name.endsWith(extra));
  if (link.columns.length > 0 && extras.every(isListed)) return deliver(flow, link, refused, derive);
  const added = extras.map((own) => ({ name: `Reject${own}`, nullable: true }));
  if (link.columns.length === 0 && rows.isOpen) {
    const set = Object.fromEntries(added.map((own) => [own.name, derive(own)?.expr]));
    const marked = flow.setColumns(refused, `${link.name}_errors`, set);
    const sent = flow.pipe(marked, link.name, 'copy', { drop: REJECT_COLUMNS });
    return flow.send(link, { ...sent, columns: [...rows.columns, ...added] });
  }
  const columns = [...(link.columns.length > 0 ? link.columns : rows.columns), ...added];
  const select = Object.fromEntries(
    columns.map((own) => [own.name, derive(own)?.expr ?? columnName(own.name)]),
  );
  flow.send(link, flow.pipe({ link: refused.link, columns }, link.name, 'transform', { select }));
}

/** A write rejects just the rows that the database refuses. */
function checkRejection(
  flow: Flow,
  { statements }: Target,
  action: string,
  { misses = [] }: Rejection,
): void {
  const isOwn = (verb: string): boolean =>
    action === 'own SQL' && statements.some((sql) => outlineOf(sql, {}).includes(` ${verb} `));
  const missed = misses.find((verb) => isOwn(verb) || (verb === action && verb !== 'insert'));
  if (missed)
    flow.gap(
      'property',
      'RejectConditions',
      `its reject link takes the rows whose ${missed} changes nothing: find those with a lookup`,
    );
  if (action === 'insert new' && !misses.includes('insert'))
    flow.gap(
      'property',
      'RejectConditions',
      'its reject link would also get the rows that are not new: drop those with a lookup',
    );
}

/** Its scripts, with the emptying of a table in its place among them. */
function withClearing(target: Target, table: string | undefined): Scripts {
  if (!target.clears) return target;
  if (!table) throw jobError('it names no table');
  const before = [`DELETE FROM ${table}`];
  return {
    ...target,
    before: target.clearsFirst ? [...before, ...target.before] : [...target.before, ...before],
  };
}

/** A stage must have a link, so one that is only there for its SQL is given an empty block, or a generator's one row or none. */
function addOnlySql(flow: Flow, link: Link, connection: string, target: Target): boolean {
  const { statements } = target;
  const from = flow.rows(link).link;
  const { type, rows } = flow.stages[from] ?? {};
  const isGenerated = type === 'generate' && link.source.type === 'PxRowGenerator';
  const isBlock = target.action === 'own SQL';
  const hasScripts = target.before.length + target.after.length > 0;
  const isIdle = (isBlock && statements.every(isEmptyBlock)) || (isGenerated && String(rows) === '0');
  const isOnce =
    isBlock && isGenerated && String(rows) === '1' && !statements.some(readsRow) && !target.isLenient;
  if (target.creates || !((isIdle && (hasScripts || target.clears)) || isOnce)) return false;
  const after = [...(isIdle ? [] : statements), ...target.after];
  withoutRows(flow, connection, { ...withClearing(target, target.table), after });
  if (isGenerated) delete flow.stages[from];
  else flow.add(link.name, { type: 'write', from, path: '/dev/null' });
  return true;
}

/** The settings of a write that runs statements for each row. */
function byStatements(
  flow: Flow,
  link: Link,
  connection: string,
  target: Target,
  isSettled: boolean,
): Settings {
  const statements = target.statements.length > 0 ? target.statements : [generatedSql(flow, link, target)];
  if (target.creates)
    flow.gap('SQL dialect', 'CREATE', 'it makes the table for its own SQL: make it beforehand');
  const { table, ...each } = eachRow(flow, flow.rows(link), { ...target, statements }, isSettled);
  const around = aroundLoad(flow, connection, withClearing(target, target.table ?? String(table)));
  return { from: flow.rows(link).link, connection, table, ...each, ...around };
}

/** The settings of a write that has a mode. `own` is what the user's SQL does. */
function byMode(flow: Flow, link: Link, connection: string, target: Target, own?: RowStatement): Settings {
  const [rows, { action }] = [flow.rows(link), target];
  const isKeyed = KEYED.includes(action);
  const table = flow.text(own?.table ?? target.table!);
  const key = own ? (own.key ?? []) : (target.key ?? namesOf(keyOf(link.columns)));
  if (action === 'update' && key.length === 0) throw jobError('it has no key by which to update rows');
  if (action === 'delete then insert')
    flow.note(`${table} is upserted, in place of a delete and an insert for each row`);
  if (target.clears && target.creates)
    flow.note(`${table} is emptied, in place of being dropped and made again`);
  // A table action is for the stage's own table, whichever the user's SQL names.
  const cleared = target.table ?? table;
  const clearsFirst = target.clearsFirst && target.before.length > 0;
  const isReplaced = target.clears && !clearsFirst && !isKeyed && sameName(cleared, table);
  const keyPairs = key.map(
    (name): [string, string] => own?.pairs.find(([column]) => sameName(column, name)) ?? [name, name],
  );
  return {
    from: action === 'update' ? rowsWithKnownKeys(flow, link, { connection, table }, keyPairs) : rows.link,
    connection,
    table,
    mode: isKeyed ? 'upsert' : isReplaced ? 'replace' : 'append',
    key: isKeyed || target.creates ? key : undefined,
    create: target.creates || undefined,
    drift: target.dropsUnmatched && !own ? 'ignore' : undefined,
    ...(own && mapping(flow, rows, own)),
    ...aroundLoad(flow, connection, isReplaced ? target : withClearing(target, cleared)),
  };
}

export function addTarget(
  flow: Flow,
  link: Link,
  connection: string,
  target: Target,
  rejection?: Rejection,
): void {
  if (!ACTIONS.includes(target.action))
    return flow.gap('SQL dialect', target.action, `a write cannot do this: ${target.action}`);
  const hasSql = target.statements.length > 0;
  if (!hasSql && target.action === 'own SQL')
    return flow.gap('SQL dialect', 'user-defined SQL', 'its SQL is not in the export');
  if (!hasSql && !target.table) throw jobError('it names no table');
  if (!rejection && addOnlySql(flow, link, connection, target)) return;
  const own = plainLoad(target);
  const action = target.action === 'insert new' ? target.action : (own?.action ?? target.action);
  if (rejection) checkRejection(flow, target, action, rejection);
  // An update in bulk looks for its keys before the load begins, and passes on only the rows that it finds.
  const isSingly =
    action === 'delete' || (action === 'update' && (rejection || target.clears || target.before.length > 0));
  const settings =
    isSingly || (hasSql && !own)
      ? byStatements(flow, link, connection, target, !hasSql || own !== undefined)
      : byMode(flow, link, connection, { ...target, action }, own);
  const name = flow.add(link.target.inputs.length > 1 ? `${link.target.name}_${link.name}` : link.target, {
    type: 'write',
    ...settings,
    maxRejects: rejection?.most,
  });
  if (rejection) sendRefused(flow, name, flow.rows(link), rejection);
  else if (target.isLenient || action === 'insert new') flow.setAside(name);
}
