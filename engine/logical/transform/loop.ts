// A transform's loop gives a row for each pass, with the variables as columns.
import { INT64 } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import {
  columnOf,
  constant,
  type Expression,
  factOf,
  rewritten,
  usesFact,
} from '../../expression/expression.ts';
import type { Loop } from '../../expression/row-program.ts';
import { derivedShape, type Link } from '../link.ts';
import type { Planner } from '../planner.ts';
import { addSifting, type Sifted } from '../rejects.ts';
import { stateScope } from './node.ts';
import { expressionsIn, type LoopConfig, type Program, resultsOf, withExpressions } from './program.ts';

/** The program's plain variables must be columns of the link. Returns the program whose results are left to compute. */
export function planLoop(
  planner: Planner,
  link: Link,
  given: Program & { loop: Loop },
  width: number,
  byPartition: boolean,
): Sifted & { program: Program } {
  const schema = [...link.schema];
  const variables = [...given.loop.variables];
  let program: Program = given;
  for (const fact of ['iteration', 'inputRow'] as const) {
    if (!resultsOf(given).some((expression) => usesFact(expression, fact))) continue;
    const slot = schema.push({ name: '', type: INT64, nullable: false }) - 1;
    variables.push({
      name: '',
      slot,
      type: INT64,
      initial: constant(null, INT64),
      expression: factOf(fact, INT64),
    });
    program = withExpressions(program, (expression) =>
      rewritten(expression, (node) =>
        node.kind === 'fact' && node.fact === fact ? columnOf(schema[slot], slot) : undefined,
      ),
    );
  }
  const slots = [...given.state, ...variables].map(({ slot }) => slot);
  const running = (expression: Expression): Expression =>
    rewritten(expression, (node) =>
      node.kind === 'column' && slots.includes(node.column)
        ? { kind: 'variable', slot: node.column, type: node.type, nullable: true }
        : undefined,
    );
  const loop = {
    ...given.loop,
    test: running(given.loop.test),
    variables: variables.map((variable) => ({
      ...variable,
      initial: running(variable.initial),
      expression: running(variable.expression),
    })),
  };
  const config: LoopConfig = { schema, width, state: given.state, loop, policy: given.policy };
  const uses = (...facts: Parameters<typeof usesFact>[1][]): boolean =>
    expressionsIn(config).some((expression) => usesFact(expression, ...facts));
  if (uses('outputRow'))
    throw jobError("@OUTROWNUM is not known in a transform's variables when it has a loop");
  const carriesState = given.state.length > 0 || uses('inputRow', 'save');
  const scope = stateScope(expressionsIn(config), carriesState, byPartition);
  const sources = schema.map((_, index) => (index < width && !uses('restore') ? index : undefined));
  const shape = derivedShape(link, schema, sources);
  return { ...addSifting(planner, { kind: 'loop', config, scope }, [link], shape, given.policy), program };
}
