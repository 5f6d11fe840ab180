import { derivedShape, type Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { fieldOf, usesFact } from '../../expression/expression.ts';
import { union } from '../../flow/columns.ts';
import { inOrder } from '../../flow/order.ts';
import { rejectReads, rejectShape, withLoss } from '../../flow/rejects.ts';
import { inWholePartitions } from '../../flow/repartition.ts';
import { expressionsOf, neededParts, type Program, transformOperator } from './program.ts';

/** How a part runs that carries something from one row to the next: over all the rows in order, or over each partition's. */
export function carryingState(
  planner: Planner,
  link: Link,
  byPartition: boolean,
): { input: Link; grouping: 'partition' | 'all'; ordered: boolean } {
  // A later stage that needs the rows in one task must not draw one that goes by partition into it.
  return byPartition
    ? { input: inWholePartitions(planner, link), grouping: 'partition', ordered: false }
    : { input: inOrder(planner, link), grouping: 'all', ordered: true };
}

/** Puts a program into the plan. With `byPartition`, state is kept for each partition, and not for all the rows. */
export function lowerProgram(
  planner: Planner,
  link: Link,
  program: Program,
  byPartition = false,
): { outputs: Link[]; reject: Link } {
  const expressions = expressionsOf(program);
  const knowsPartition = expressions.some((expression) => usesFact(expression, 'partition', 'partitions'));
  const carriesState =
    program.state.length > 0 ||
    expressions.some((expression) => usesFact(expression, 'inputRow', 'outputRow'));
  const { input, grouping, ordered } =
    carriesState || knowsPartition
      ? carryingState(planner, link, byPartition || knowsPartition)
      : { input: link, grouping: 'split' as const, ordered: link.ordered };
  const slots = [...program.plain, ...program.state].map(({ slot }) => slot);
  const isInput = (column: number): boolean => column < input.schema.length && !slots.includes(column);

  const sources = program.outputs.map(({ columns }) =>
    columns.map(({ expression }) =>
      expression.kind === 'column' && isInput(expression.column) ? expression.column : undefined,
    ),
  );
  const shapes = program.outputs.map(({ columns }, index) =>
    derivedShape(
      input,
      columns.map(({ name, expression }) => fieldOf(name, expression)),
      sources[index],
    ),
  );
  const { links } = planner.operator({
    part: transformOperator,
    label: grouping === 'all' ? 'transform, one row after another' : 'transform',
    input,
    isTappable: !carriesState && !knowsPartition && !program.policy.isWired,
    outputs: [...shapes, rejectShape(input, program.policy)].map((shape) => ({
      ...shape,
      ordered,
    })),
    grouping,
    reads: (wanted) =>
      union(neededParts(program, wanted).read.filter(isInput), rejectReads(program.policy, wanted.at(-1)!)),
    config: () => program,
  });
  const reject = links.at(-1)!;
  return {
    outputs: sources.map((own, index) => withLoss(links[index], reject, program.policy, own)),
    reject,
  };
}
