// What a transform computes: variables, then the stage's condition, then each output's condition and columns.
import type { Schema } from '../../../config/schema.ts';
import type { Expression } from '../../expression/expression.ts';
import type { Loop, StateVariable } from '../../expression/row-program.ts';
import type { RejectPolicy } from '../rules.ts';

export interface Derived {
  name: string;
  expression: Expression;
}

export interface OutputProgram {
  where?: Expression;
  otherwise?: boolean;
  columns: Derived[];
}

export interface Program {
  /** The input's columns, and after them one for each variable. */
  schema: Schema;
  /** Variables that need no other row. A variable's slot is its column. */
  plain: (Derived & { slot: number })[];
  state: StateVariable[];
  loop?: Loop;
  where?: Expression;
  outputs: OutputProgram[];
  policy: RejectPolicy;
  /** Set where it is one step of another stage, so that the rows it drops are not reported as filtered. */
  isInner?: boolean;
}

/** The expressions that come after the variables. */
export function resultsOf({ where, outputs }: Program): Expression[] {
  const all = outputs.flatMap((output) => [
    output.where,
    ...output.columns.map(({ expression }) => expression),
  ]);
  return [where, ...all].filter((expression) => expression !== undefined);
}

export function expressionsOf(program: Program): Expression[] {
  const variables = [...program.plain, ...program.state, ...(program.loop?.variables ?? [])];
  return [...variables.map(({ expression }) => expression), ...resultsOf(program)];
}

export function withExpressions(program: Program, change: (expression: Expression) => Expression): Program {
  const { plain, state, loop, where, outputs } = program;
  const changed = <Item extends Derived>(items: Item[]): Item[] =>
    items.map((item) => ({ ...item, expression: change(item.expression) }));
  return {
    ...program,
    plain: changed(plain),
    state: changed(state),
    loop: loop && { ...loop, variables: changed(loop.variables) },
    where: where && change(where),
    outputs: outputs.map((output) => ({
      ...output,
      where: output.where && change(output.where),
      columns: changed(output.columns),
    })),
  };
}

export interface LoopConfig {
  schema: Schema;
  /** The columns before this are those of the stage's input. */
  width: number;
  state: StateVariable[];
  loop: Loop;
  policy: RejectPolicy;
}

export const expressionsIn = ({ state, loop }: Pick<LoopConfig, 'state' | 'loop'>): Expression[] => [
  loop.test,
  ...[...state, ...loop.variables].flatMap(({ initial, expression }) => [initial, expression]),
];

/** Whether a column holds the input's own values, and not a variable's. */
export function isInputColumn({ plain, state }: Program, input: { schema: Schema }, column: number): boolean {
  const isItsSlot = ({ slot }: { slot: number }): boolean => slot === column;
  return column < input.schema.length && !plain.some(isItsSlot) && !state.some(isItsSlot);
}

export function statelessProgram(schema: Schema, columns: Derived[], policy: RejectPolicy): Program {
  return { schema, plain: [], state: [], outputs: [{ columns }], policy };
}
