import { type Expression, fieldOf, usesFact } from '../../expression/expression.ts';
import { derivedShape, type Link } from '../link.ts';
import type { StateScope } from '../nodes.ts';
import type { Planner } from '../planner.ts';
import { rejectShape, withLoss } from '../rejects.ts';
import { type Derived, expressionsOf, isInputColumn, type Program } from './program.ts';

/** With `byPartition`, state is kept for each partition, and not for all the rows. */
export function stateScope(
  expressions: Expression[],
  carriesState: boolean,
  byPartition: boolean,
): StateScope {
  if (expressions.some((expression) => usesFact(expression, 'partition', 'partitions'))) return 'partition';
  return carriesState ? (byPartition ? 'partition' : 'all') : 'row';
}

/** Adds the node of a program that needs no other. */
export function addTransform(
  planner: Planner,
  input: Link,
  program: Program,
  byPartition = false,
): { outputs: Link[]; reject: Link } {
  const expressions = expressionsOf(program);
  const carriesState =
    program.state.length > 0 ||
    expressions.some((expression) => usesFact(expression, 'inputRow', 'outputRow'));
  const sourceOf = ({ expression: own }: Derived): number | undefined =>
    own.kind === 'column' && isInputColumn(program, input, own.column) ? own.column : undefined;
  const shapes = program.outputs.map(({ columns }) => {
    const schema = columns.map(({ name, expression }) => fieldOf(name, expression));
    return derivedShape(input, schema, columns.map(sourceOf));
  });
  const links = planner.addFork(
    { kind: 'transform', program, scope: stateScope(expressions, carriesState, byPartition) },
    [input],
    [...shapes, rejectShape(input, program.policy)],
  );
  const reject = links.pop()!;
  return {
    outputs: links.map((link, index) => withLoss(link, reject, program.policy, shapes[index].sources!)),
    reject,
  };
}
