// A link out of a database stage, as a `read`.
import { jobError } from '../../../../config/diagnostics.ts';
import { type Column, keyOf, namesOf, schemaOf } from '../columns.ts';
import type { Link } from '../design.ts';
import type { Flow, Rows } from '../flow.ts';
import { deliver, propagates } from '../mapping.ts';
import type { Source } from './request.ts';
import { aroundRead } from './scripts.ts';
import { forAllKeys, passedOn, withNames } from './sql.ts';

/** A server job enforces neither lengths nor nulls. */
const loosened = ({ name, type }: Column): Column => ({
  name,
  type: type?.replace(/\[max=\d+\]/, ''),
  nullable: true,
});

/** A query that each node runs for its share of the rows. One node's share is all of them. */
const forOneNode = (query: string): string =>
  query.replace(/\[\[node-(count|number-base-one)]]/gi, '1').replace(/\[\[node-number]]/gi, '0');

export function addSource(flow: Flow, link: Link, connection: string, source: Source): void {
  const { table, where, limit } = source;
  const isKeyed = flow.design.kind === 'server' && link.role === 'reference';
  const query =
    source.query && isKeyed ? forAllKeys(source.query, namesOf(keyOf(link.columns))) : source.query;
  if (!table && !query) throw jobError('it names neither a table nor a query');
  aroundRead(flow, connection, source);
  const columns = flow.design.kind === 'server' ? link.columns.map(loosened) : link.columns;
  // With generated SQL the link's columns are the query's, so nothing else can travel.
  const isOpen = columns.length === 0 || (Boolean(query) && /select\s+\*/i.test(query!) && propagates(link));
  const name = flow.add(link.source.outputs.length > 1 ? link.name : link.source, {
    type: 'read',
    connection,
    ...(query
      ? { query: withNames(passedOn(flow, forOneNode(query)), namesOf(columns)) }
      : { table: flow.text(table!), where: where && passedOn(flow, where) }),
    schema: isOpen ? undefined : schemaOf(columns),
  });
  let rows: Rows = { link: name, columns: isOpen ? [] : columns, isOpen };
  if (limit) rows = flow.pipe(rows, `${name}_limit`, 'head', { rows: Number(limit) || flow.text(limit) });
  if (isOpen) deliver(flow, link, rows);
  else flow.send(link, rows);
}
