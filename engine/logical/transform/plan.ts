// Most transforms are one node. One that looks ahead, makes keys or loops becomes several, each of which leaves its
// results in columns for the next.
import { jobError } from '../../../config/diagnostics.ts';
import { allColumns } from '../../../config/schema.ts';
import { callsOf, type Expression, usesFact } from '../../expression/expression.ts';
import { NEXT_KEY, PLANNED } from '../../expression/functions/planned.ts';
import { passedThrough } from '../derivations.ts';
import type { Link } from '../link.ts';
import type { Planner } from '../planner.ts';
import { project, unionAll } from '../project.ts';
import { KeyHoister } from './hoisting.ts';
import { planLookAhead } from './look-ahead.ts';
import { planLoop } from './loop.ts';
import { addTransform, stateScope } from './node.ts';
import { expressionsOf, type Program, resultsOf } from './program.ts';

const makesKeys = (expression: Expression): boolean =>
  callsOf(expression, 'SurrogateKey', NEXT_KEY).length > 0;

function refuseStrayQueueing(program: Program): void {
  const stray = program.loop
    ? [...resultsOf(program), ...program.plain.map(({ expression }) => expression)]
    : expressionsOf(program);
  if (stray.some((expression) => usesFact(expression, 'save', 'restore')))
    throw jobError(
      'SaveInputRecord and GetSavedInputRecord belong in the variables of a transform with a loop',
    );
}

function refuseStrayKeys({ state, loop }: Program): void {
  const inLoop = loop ? [loop.test, ...loop.variables.map(({ expression }) => expression)] : [];
  const starts = [...state, ...(loop?.variables ?? [])].map(({ initial }) => initial);
  if ([...starts, ...inLoop].some((expression) => callsOf(expression, NEXT_KEY).length > 0))
    throw jobError(`${NEXT_KEY} cannot be in an initial value, nor in a loop's condition or variables`);
}

/** With `byPartition`, state is kept for each partition, and not for all the rows. */
export function planProgram(
  planner: Planner,
  input: Link,
  given: Program,
  byPartition = false,
): { outputs: Link[]; reject: Link } {
  refuseStrayQueueing(given);
  refuseStrayKeys(given);
  const isSimple = (expression: Expression): boolean => callsOf(expression, ...PLANNED).length === 0;
  if (!given.loop && expressionsOf(given).every(isSimple))
    return addTransform(planner, input, given, byPartition);

  const width = input.schema.length;
  const sources = allColumns(given.schema).map((index) => (index < width ? index : undefined));
  const padded = project(planner, input, given.schema, sources);
  const { link, program } = planLookAhead(planner, padded, given, width, byPartition);
  const isPartitioned = stateScope(expressionsOf(given), true, byPartition) === 'partition';
  const steps = new KeyHoister(planner, link, program.policy, isPartitioned);
  const lower = (part: Pick<Program, 'plain' | 'state'>): void => {
    if (part.plain.length + part.state.length === 0) return;
    const { schema } = steps.link;
    const own = { ...part, schema, outputs: [{ columns: passedThrough(schema) }], policy: program.policy };
    const { outputs, reject } = addTransform(planner, steps.link, own, byPartition);
    steps.advance(outputs[0], reject);
  };

  let plain: Program['plain'] = [];
  for (const variable of program.plain) {
    if (makesKeys(variable.expression)) {
      lower({ plain, state: [] });
      plain = [];
    }
    plain.push(...steps.inVariables([variable]));
  }
  lower({ plain, state: [] });
  const state = steps.inVariables(program.state);
  let results = program;
  if (program.loop) {
    const loop = { ...program.loop, variables: steps.inVariables(program.loop.variables) };
    const looped = planLoop(planner, steps.link, { ...program, state, loop }, width, byPartition);
    steps.advance(looped.rows, looped.reject);
    results = looped.program;
  } else lower({ plain: [], state });

  const last = { ...steps.inResults(results), plain: [], state: [], loop: undefined };
  const lastProgram = { ...last, schema: steps.link.schema };
  const { outputs, reject } = addTransform(planner, steps.link, lastProgram, byPartition);
  return { outputs, reject: unionAll(planner, [...steps.rejects, reject]) };
}
