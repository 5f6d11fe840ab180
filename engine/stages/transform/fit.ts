import type { Path } from '../../../config/document.ts';
import { requireColumn, type Schema } from '../../../config/schema.ts';
import { emptyLink, type Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { assign } from '../../expression/coercion.ts';
import { columnOf } from '../../expression/expression.ts';
import { type RejectPolicy, rejectShape } from '../../flow/rejects.ts';
import { lowerProgram } from './lower.ts';

/** A link's rows with the columns and types of a schema, if there is one. A value that does not fit is a bad row. */
export function fitToSchema(
  planner: Planner,
  input: Link,
  schema: Schema | undefined,
  setting: Path,
  policy: RejectPolicy,
): { rows: Link; reject: Link } {
  if (!schema) return { rows: input, reject: emptyLink(rejectShape(input, policy).schema) };
  const columns = planner.each(schema, ({ name, type, nullable }) =>
    planner.at([...setting, name], () => {
      const index = requireColumn(input.schema, name);
      return { name, expression: assign(columnOf(input.schema[index], index), type, nullable) };
    }),
  );
  const { outputs, reject } = lowerProgram(planner, input, {
    schema: input.schema,
    plain: [],
    state: [],
    outputs: [{ columns }],
    policy,
  });
  return { rows: outputs[0], reject };
}
