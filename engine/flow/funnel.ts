import { jobError } from '../../config/diagnostics.ts';
import { eitherMask, indexOfColumn, namesOf, type Schema } from '../../config/schema.ts';
import type { Link } from '../contract/link.ts';
import type { Planner } from '../contract/planner.ts';
import { typeInCommon } from './columns.ts';
import { conform } from './conform.ts';
import { inOrder } from './order.ts';

/** Splits that are funnelled again and again multiply the passes over their source, so beyond this the rows are kept. */
const WAYS_MAX = 8;

function schemaOfAll(links: Link[], names: string[]): Schema {
  return links.reduce((all, { schema }, index) => {
    const odd = namesOf([...all, ...schema]).find(
      (name) => indexOfColumn(all, name) < 0 || indexOfColumn(schema, name) < 0,
    );
    if (odd) {
      const [has, lacks] = indexOfColumn(all, odd) < 0 ? [index, 0] : [0, index];
      throw jobError(`${names[has]} has the column ${odd}, and ${names[lacks]} does not`, {
        hint: 'Add it or drop it with a transform.',
      });
    }
    return all.map((field) => {
      const other = schema[indexOfColumn(schema, field.name)];
      const nullable = field.nullable || other.nullable;
      return { name: field.name, type: typeInCommon(field, other), nullable, mask: eitherMask(field, other) };
    });
  }, links[0].schema);
}

/** The rows of several links, one link after another. Columns are matched by name; `names` are for messages. */
export function funnelled(planner: Planner, links: Link[], names: string[] = []): Link {
  if (links.length === 1) return links[0];
  const schema = schemaOfAll(links, names);
  let span = 0;
  const parts = links.map((link) => {
    const sources = schema.map(({ name }) => indexOfColumn(link.schema, name));
    const shift = span;
    span += link.span;
    return conform(planner, link, schema, sources, shift);
  });
  const all: Link = {
    schema,
    span,
    // Each link's rows come in a phase of their own, and no state lasts from one phase to the next.
    ordered: false,
    branched: parts.some(({ branched }) => branched),
    bytes: () => parts.reduce((sum, { bytes }) => sum + bytes(), 0),
    losses: parts.flatMap(({ losses }) => losses),
    feeds: parts.flatMap(({ feeds }) => feeds),
  };
  return planner.waysTo(all) > Math.max(WAYS_MAX, links.length) ? inOrder(planner, all) : all;
}
