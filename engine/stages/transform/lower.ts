import { derivedShape, type Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { type Expression, fieldOf, usesFact } from '../../expression/expression.ts';
import { union } from '../../flow/columns.ts';
import { inOrder } from '../../flow/order.ts';
import { rejectReads, rejectShape, withLoss } from '../../flow/rejects.ts';
import { neededParts, type Program, transformOperator } from './program.ts';

function expressionsOf({ plain, state, where, outputs }: Program): Expression[] {
  const derived = [...plain, ...state, ...outputs.flatMap(({ columns }) => columns)].map(
    ({ expression }) => expression,
  );
  return [...derived, where, ...outputs.map((output) => output.where)].filter(
    (expression) => expression !== undefined,
  );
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
  const isSerial = carriesState && !byPartition && !knowsPartition;
  const isByPartition = !isSerial && (carriesState || knowsPartition);
  const input = isSerial ? inOrder(planner, link) : link;
  const width = input.schema.length;

  const sources = program.outputs.map(({ columns }) =>
    columns.map(({ expression }) =>
      expression.kind === 'column' && expression.column < width ? expression.column : undefined,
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
    label: isSerial ? 'transform, one row after another' : 'transform',
    input,
    isTappable: !carriesState && !knowsPartition && !program.policy.isWired,
    // A later stage that needs the rows in one task must not draw this one into it.
    outputs: [...shapes, rejectShape(input, program.policy)].map((shape) => ({
      ...shape,
      ordered: shape.ordered && !isByPartition,
    })),
    grouping: isSerial ? 'all' : isByPartition ? 'partition' : 'split',
    reads: (wanted) =>
      union(
        neededParts(program, wanted).read.filter((column) => column < width),
        rejectReads(program.policy, wanted.at(-1)!),
      ),
    config: () => program,
  });
  const reject = links.at(-1)!;
  return {
    outputs: sources.map((own, index) => withLoss(links[index], reject, program.policy, own)),
    reject,
  };
}
