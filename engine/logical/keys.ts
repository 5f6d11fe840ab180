import { INT64 } from '../../config/data-type.ts';
import { indexOfColumn } from '../../config/schema.ts';
import { derivedShape, type Link } from './link.ts';
import type { Planner } from './planner.ts';
import { addSifting, type Sifted } from './rejects.ts';
import type { KeyRequest, RejectPolicy } from './rules.ts';

/** Adds a column of surrogate keys for each request, or replaces the column of that name. */
export function assignKeys(
  planner: Planner,
  input: Link,
  wanted: KeyRequest[],
  policy: RejectPolicy,
): Sifted {
  const schema = [...input.schema];
  const requests = wanted.map((request) => {
    const { name, domain } = request;
    const column = indexOfColumn(schema, name) < 0 ? schema.length : indexOfColumn(schema, name);
    schema[column] = { name, type: INT64, nullable: true };
    planner.provenance.ids = { ...planner.provenance.ids, [name.toLowerCase()]: domain };
    return { ...request, column };
  });
  const sources = schema.map((_, index) =>
    requests.some(({ column }) => column === index) ? undefined : index,
  );
  const shape = derivedShape(input, schema, sources);
  return addSifting(planner, { kind: 'assignKeys', requests, policy }, [input], shape, policy);
}
