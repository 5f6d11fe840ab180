// For stages that are made of transforms whose expressions no user wrote.
import type { DataType } from '../../config/data-type.ts';
import type { Path } from '../../config/document.ts';
import { requireColumn, type Schema } from '../../config/schema.ts';
import type { Call } from '../expression/checker.ts';
import { assign } from '../expression/coercion.ts';
import { columnOf, constant, type Expression, maskOf } from '../expression/expression.ts';
import { emptyLink, type Link } from './link.ts';
import type { Planner } from './planner.ts';
import { NO_REJECTS, rejectShape, type Sifted } from './rejects.ts';
import type { RejectPolicy } from './rules.ts';
import { planProgram } from './transform/plan.ts';
import { type Derived, statelessProgram } from './transform/program.ts';

/** A link's columns as expressions. */
export function valuesOf({ schema }: Pick<Link, 'schema'>): Expression[] {
  return schema.map(columnOf);
}

/** The value without its mask. A cell that has only a mask stops the run. */
export function unmasked(value: Expression, call: Call): Expression {
  return maskOf(value) ? call('If', call('IsUnchanged', value), value, value) : value;
}

export function hasNoNull(values: Expression[], call: Call): Expression {
  return values.map((value) => call('IsNotNull', value)).reduce((a, b) => call('And', a, b));
}

/** Stands for a value of a type, but makes its row bad, for a reason made of these pieces. */
export function refusal(
  call: Call,
  type: DataType,
  reason: (string | Expression)[],
  hint?: string,
): Expression {
  const text = reason
    .map((piece) => (typeof piece === 'string' ? constant(piece) : piece))
    .reduce((a, b) => call(':', a, b));
  const refuse = call('.refuse', text, ...(hint ? [constant(hint)] : []));
  return { kind: 'if', args: [refuse, constant(null, type), constant(null, type)], type, nullable: false };
}

export function deriveOrReject(
  planner: Planner,
  input: Link,
  policy: RejectPolicy,
  columns: Derived[],
  where?: Expression,
): Sifted {
  const program = { ...statelessProgram(input.schema, columns, policy), where, isInner: true };
  const { outputs, reject } = planProgram(planner, input, program);
  return { rows: outputs[0], reject };
}

/** A bad row fails the run. */
export function derive(planner: Planner, input: Link, columns: Derived[], where?: Expression): Link {
  return deriveOrReject(planner, input, NO_REJECTS, columns, where).rows;
}

/** A link's rows with the columns and types of a schema, if there is one. A value that does not fit is a bad row. */
export function fitToSchema(
  planner: Planner,
  input: Link,
  schema: Schema | undefined,
  setting: Path,
  policy: RejectPolicy,
): Sifted {
  if (!schema) return { rows: input, reject: emptyLink(rejectShape(input, policy).schema) };
  const columns = planner.each(schema, ({ name, type, nullable }) =>
    planner.at([...setting, name], () => {
      const index = requireColumn(input.schema, name);
      return { name, expression: assign(columnOf(input.schema[index], index), type, nullable) };
    }),
  );
  return deriveOrReject(planner, input, policy, columns);
}
