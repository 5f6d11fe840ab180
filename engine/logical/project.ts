import { jobError } from '../../config/diagnostics.ts';
import { eitherMask, indexOfColumn, namesOf, type Schema } from '../../config/schema.ts';
import { typeInCommon } from './columns.ts';
import { carriedLosses, derivedShape, type Link } from './link.ts';
import type { ColumnSources } from './nodes.ts';
import type { Planner } from './planner.ts';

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
export function unionAll(planner: Planner, links: Link[], names: string[] = []): Link {
  if (links.length === 1) return links[0];
  const schema = schemaOfAll(links, names);
  const sources = links.map((link) => schema.map(({ name }) => indexOfColumn(link.schema, name)));
  const losses = links.flatMap((link, index) => carriedLosses(link, sources[index]));
  return planner.add({ kind: 'union', sources }, links, { schema, losses });
}

/** A link's rows under another schema, whose types are no narrower. A column with no source is null. */
export function project(planner: Planner, input: Link, schema: Schema, sources: ColumnSources): Link {
  return planner.add({ kind: 'project' }, [input], derivedShape(input, schema, sources));
}
