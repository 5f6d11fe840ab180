// For stages that are made of transforms whose expressions no user wrote.
import type { DataType } from '../../../config/data-type.ts';
import type { Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import type { Call } from '../../expression/checker.ts';
import { columnOf, constant, type Expression, maskOf } from '../../expression/expression.ts';
import { NO_REJECTS, type RejectPolicy } from '../../flow/rejects.ts';
import { planProgram } from './plan.ts';
import type { Derived } from './program.ts';

/** A link's columns as expressions. */
export function valuesOf({ schema }: Pick<Link, 'schema'>): Expression[] {
  return schema.map(columnOf);
}

/** The value without its mask. A cell that has only a mask stops the run. */
export function unmasked(value: Expression, call: Call): Expression {
  return maskOf(value) ? call('If', call('IsUnchanged', value), value, value) : value;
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
): { rows: Link; reject: Link } {
  const program = {
    schema: input.schema,
    plain: [],
    state: [],
    where,
    outputs: [{ columns }],
    policy,
    isInner: true,
  };
  const { outputs, reject } = planProgram(planner, input, program);
  return { rows: outputs[0], reject };
}

/** A bad row fails the run. */
export function derive(planner: Planner, input: Link, columns: Derived[], where?: Expression): Link {
  return deriveOrReject(planner, input, NO_REJECTS, columns, where).rows;
}
