// A link into a database stage, as a `write`.
import { jobError } from '../../../../config/diagnostics.ts';
import { sameName } from '../../../../config/schema.ts';
import { columnName, type Settings } from '../../converted.ts';
import { keyOf, named, namesOf, schemaOf } from '../columns.ts';
import type { Link } from '../design.ts';
import type { Flow, Rows } from '../flow.ts';
import { columnOf, deliver, type Derived, REJECT_COLUMNS } from '../mapping.ts';
import type { Target } from './request.ts';
import { aroundLoad, plainLoad, type RowStatement } from './sql.ts';

const KEYED = ['update', 'upsert', 'delete then insert'];

export interface Rejection {
  link: Link;
  /** Of ERRORCODE and ERRORTEXT, those that it adds. */
  extras: string[];
  most?: number;
}

/** The settings that send the link's columns to those that the user's SQL names. */
function mapping(flow: Flow, rows: Rows, { pairs }: RowStatement): Settings {
  const sources = pairs.map(([, source]) => columnOf(flow, rows, source));
  if (new Set(namesOf(sources)).size < sources.length)
    flow.gap('SQL dialect', 'user-defined SQL', 'its SQL puts one column into two');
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

export function addTarget(
  flow: Flow,
  link: Link,
  connection: string,
  target: Target,
  rejection?: Rejection,
): void {
  const rows = flow.rows(link);
  const own = target.statements.length > 0 ? plainLoad(target.statements) : undefined;
  const action = target.action === 'insert new' ? target.action : (own?.action ?? target.action);
  const isKeyed = KEYED.includes(action);
  if (!isKeyed && !['insert', 'insert new'].includes(action))
    return flow.gap('SQL dialect', action, `a write cannot do this: ${action}`);
  if (target.statements.length > 0 && !own)
    return flow.gap(
      'SQL dialect',
      'user-defined SQL',
      'its SQL is more than a plain insert, update or upsert',
    );
  if (!own && !target.table) throw jobError('it names no table');
  const table = flow.text(own?.table ?? target.table!);
  const key = own ? (own.key ?? []) : namesOf(keyOf(link.columns));
  if (action === 'update' && (key.length === 0 || rejection || target.clears || target.before.length > 0))
    return flow.gap('SQL dialect', action, 'an update must have a key, and no reject link or SQL before it');
  if (action === 'delete then insert')
    flow.note(`${table} is upserted, in place of a delete and an insert for each row`);
  if (target.clears && target.creates)
    flow.note(`${table} is emptied, in place of being dropped and made again`);
  // A table action is for the stage's own table, whichever the user's SQL names.
  const cleared = target.table ?? table;
  const clearsFirst = target.clearsFirst && target.before.length > 0;
  const isReplaced = target.clears && !clearsFirst && !isKeyed && sameName(cleared, table);
  const deletes = target.clears && !isReplaced ? [`DELETE FROM ${cleared}`] : [];
  const keyPairs = key.map(
    (name): [string, string] => own?.pairs.find(([column]) => sameName(column, name)) ?? [name, name],
  );
  const name = flow.add(link.target.inputs.length > 1 ? `${link.target.name}_${link.name}` : link.target, {
    type: 'write',
    from: action === 'update' ? rowsWithKnownKeys(flow, link, { connection, table }, keyPairs) : rows.link,
    connection,
    table,
    mode: isKeyed ? 'upsert' : isReplaced ? 'replace' : 'append',
    key: isKeyed || target.creates ? key : undefined,
    create: target.creates || undefined,
    drift: target.dropsUnmatched && !own ? 'ignore' : undefined,
    ...(own && mapping(flow, rows, own)),
    before: aroundLoad(flow, clearsFirst ? [...deletes, ...target.before] : [...target.before, ...deletes]),
    after: aroundLoad(flow, target.after),
    maxRejects: rejection?.most,
  });
  if (rejection) sendRefused(flow, name, rows, rejection);
  else if (target.isLenient || action === 'insert new') flow.setAside(name);
}
