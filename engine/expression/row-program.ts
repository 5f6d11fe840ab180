// Stage variables that carry state. They are computed together, row after row, in one loop.
import { type DataType, holdsBytes } from '../../config/data-type.ts';
import { showCount } from '../../config/diagnostics.ts';
import { limits } from '../../config/limits.ts';
import type { Schema } from '../../config/schema.ts';
import { type Batch, type Column, ColumnList, newColumn } from '../../partitions/batch/batch.ts';
import { type Address, u8 } from '../../partitions/kernels/heap.ts';
import { RESULT_END } from '../../partitions/kernels/layout.ts';
import { BadValue } from '../../partitions/values/bad-value.ts';
import type { Exact } from '../../partitions/values/exact.ts';
import type { Task } from '../contract/operator.ts';
import { compile } from './compile.ts';
import { enterFrame, type Frame, storeCode } from './derivation.ts';
import type { Expression } from './expression.ts';
import { Generator, type Value } from './generator.ts';
import { copied, space } from './text-space.ts';

export interface StateVariable {
  name: string;
  slot: number;
  type: DataType;
  initial: Expression;
  expression: Expression;
}

/** In each pass its first variable is computed, then the test, and if that holds the other variables. */
export interface Loop {
  test: Expression;
  variables: StateVariable[];
}

/** Receives the passes of a loop. */
export interface Passes {
  /** The row of the results that the next pass's variables go to. */
  count: number;
  /** Returns true if it has given `space` another arena. The old one lasts until it does so again. */
  add(row: number, iteration: number): boolean;
  save(row: number): number;
  restore(row: number): number;
}

const ENDLESS = new BadValue(`the loop has not ended after ${showCount(limits.loopPassesMax)} passes`);

/** Between batches, text is kept outside the heap. */
type Saved = [isNull: boolean, value: Exact, end: number, bytes?: Uint8Array];

type Code = (
  columns: Address,
  rows: number,
  count: number,
  out: Column[],
  state: Saved[],
  frame: Frame & { variable: number },
  passes?: Passes,
) => void;

function generateLoop(generator: Generator, { test, variables }: Loop, outer: Value[], kept: Value[]): void {
  const { lines } = generator;
  const compute = (value: Value, index: number, expression: Expression): void => {
    lines.push(`variable = ${outer.length + index};`);
    generator.assign(value, generator.generate(expression));
  };
  const own = variables.map(({ type, slot, initial }, index) => {
    const value = generator.declare(type);
    compute(value, index, initial);
    generator.variables.set(slot, value);
    return value;
  });
  lines.push('for (let iteration = 1; ; iteration++) {');
  variables.forEach(({ expression }, index) => {
    compute(own[index], index, expression);
    if (index > 0) return;
    lines.push(`if (!${generator.isTrue(generator.generate(test))}) break;`);
    lines.push(`if (iteration > ${limits.loopPassesMax}) throw ${generator.slot(ENDLESS)};`);
  });
  lines.push(
    ...[...outer, ...own].map((value, index) => storeCode(value, `out[${index}]`, 'passes.count', '0')),
  );
  lines.push('if (passes.add(row, iteration)) {');
  for (const { value, end } of [...kept, ...outer, ...own])
    if (end)
      lines.push(`${value} = ${generator.slot(copied)}(${value}, ${end}); ${end} = i32[${RESULT_END}];`);
  lines.push('}', '}');
}

function generate(variables: StateVariable[], loop?: Loop): { run: Code; columns: number[] } {
  const generator = new Generator();
  const { lines } = generator;
  const kept = variables.map(({ type }) => generator.declare(type));
  const parts = ({ isNull, value, end = 'unused' }: Value): string => `[${isNull}, ${value}, ${end}]`;
  lines.push('let unused = 0, row = 0;', 'if (state.length === 0) {');
  variables.forEach(({ initial }, index) => generator.assign(kept[index], generator.generate(initial)));
  lines.push('} else {', ...kept.map((value, index) => `${parts(value)} = state[${index}];`), '}');

  lines.push(
    'for (let index = 0; index < count; index++) {',
    'row = i32[(rows >> 2) + index];',
    'let variable = 0;',
    'try {',
  );
  // A row works on copies, so that a bad one leaves the state as it was.
  const current = variables.map(({ type, slot }, index) => {
    const value = generator.declare(type);
    generator.assign(value, kept[index]);
    generator.variables.set(slot, value);
    return value;
  });
  variables.forEach(({ expression }, index) => {
    lines.push(`variable = ${index};`);
    generator.assign(current[index], generator.generate(expression));
  });
  current.forEach((value, index) => {
    if (!loop) lines.push(storeCode(value, `out[${index}]`, 'row', '0'));
    generator.assign(kept[index], value);
  });
  if (loop) generateLoop(generator, loop, current, kept);
  lines.push('} catch (error) { frame.variable = variable; frame.failed(row, error); }', '}');
  lines.push(...kept.map((value, index) => `state[${index}] = ${parts(value)};`));
  return {
    run: compile<Code>(generator, 'columns, rows, count, out, state, frame, passes'),
    columns: generator.columns,
  };
}

export class RowProgram {
  /** Each variable's value in each row, or with a loop in each pass. */
  readonly results: Column[];
  readonly #variables: StateVariable[];
  readonly #schema: Schema;
  readonly #code: ReturnType<typeof generate>;
  readonly #columns: ColumnList;
  readonly #state: Saved[] = [];

  constructor(task: Task, schema: Schema, variables: StateVariable[], loop?: Loop) {
    this.#variables = [...variables, ...(loop?.variables ?? [])];
    this.results = this.#variables.map(newColumn);
    this.#schema = schema;
    this.#code = task.lasting(JSON.stringify([variables, loop]), () => generate(variables, loop));
    this.#columns = new ColumnList(this.#code.columns);
  }

  run(
    batch: Batch,
    rows: number,
    count: number,
    frame: Frame,
    refuse: (row: number, name: string, bad: BadValue) => void,
    passes?: Passes,
  ): void {
    for (const saved of this.#state) {
      const bytes = saved[3];
      if (!bytes) continue;
      saved[1] = space.arena.take(bytes.length);
      saved[2] = space.arena.next;
      u8.set(bytes, saved[1]);
    }
    const own = { ...frame, variable: 0 };
    enterFrame(own, batch, this.#schema, this.#code.columns, (row, bad) =>
      refuse(row, this.#variables[own.variable].name, bad),
    );
    this.#code.run(
      this.#columns.addressFor(batch.columns),
      rows,
      count,
      this.results,
      this.#state,
      own,
      passes,
    );
    this.#state.forEach((saved, index) => {
      if (holdsBytes(this.#variables[index].type)) saved[3] = u8.slice(saved[1] as number, saved[2]);
    });
  }
}
