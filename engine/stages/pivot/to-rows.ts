import { INT32, STRING } from '../../../config/data-type.ts';
import { eitherMask, type Schema } from '../../../config/schema.ts';
import { typeInCommon } from '../../logical/columns.ts';
import { derivedShape, type Link } from '../../logical/link.ts';
import type { Planner } from '../../logical/planner.ts';

export function planToRows(
  planner: Planner,
  input: Link,
  kept: number[],
  lists: [name: string, sources: number[]][],
): Link {
  const spread = lists.map(([name, sources]) => {
    const fields = sources.map((source) => input.schema[source]);
    const type = planner.at(['toRows', name], () =>
      fields.reduce((common, field) => typeInCommon({ ...field, type: common }, field), fields[0].type),
    );
    return {
      field: { name, type, nullable: fields.some(({ nullable }) => nullable), mask: eitherMask(...fields) },
      sources,
    };
  });
  const added: Schema = [
    ...spread.map(({ field }) => field),
    { name: '@index', type: INT32, nullable: false },
    { name: '@label', type: STRING, nullable: false },
  ];
  const schema = [...kept.map((index) => input.schema[index]), ...added];
  const shape = derivedShape(input, schema, [...kept, ...added.map(() => undefined)]);
  return planner.add({ kind: 'unpivot', kept, spread }, [input], shape);
}
