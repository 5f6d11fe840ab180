// Stage variables that carry state. They are computed together, row after row, in one loop.
import { type DataType, holdsBytes } from '../../config/data-type.ts';
import type { Schema } from '../../config/schema.ts';
import { type Batch, type Column, newColumn } from '../../partitions/batch/batch.ts';
import { u8 } from '../../partitions/kernels/heap.ts';
import type { BadValue } from '../../partitions/values/bad-value.ts';
import type { Exact } from '../../partitions/values/exact.ts';
import type { Task } from '../contract/part.ts';
import { compile } from './compile.ts';
import { enterFrame, type Frame, storeCode } from './derivation.ts';
import type { Expression } from './expression.ts';
import { Generator, type Value } from './generator.ts';
import { space } from './text-space.ts';

export interface StateVariable {
  name: string;
  slot: number;
  type: DataType;
  initial: Expression;
  expression: Expression;
}

/** Between batches, text is kept outside the heap. */
type Saved = [isNull: boolean, value: Exact, end: number, bytes?: Uint8Array];

type Loop = (
  columns: Column[],
  rows: number,
  count: number,
  out: Column[],
  state: Saved[],
  frame: Frame & { variable: number },
) => void;

function generate(variables: StateVariable[]): { loop: Loop; columns: number[] } {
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
    lines.push(storeCode(value, `out[${index}]`, 'row', '0'));
    generator.assign(kept[index], value);
  });
  lines.push('} catch (error) { frame.variable = variable; frame.failed(row, error); }', '}');
  lines.push(...kept.map((value, index) => `state[${index}] = ${parts(value)};`));
  return {
    loop: compile<Loop>(generator, 'columns, rows, count, out, state, frame'),
    columns: generator.columns,
  };
}

export class RowProgram {
  /** Each variable's value in each row. */
  readonly results: Column[];
  readonly #variables: StateVariable[];
  readonly #schema: Schema;
  readonly #code: ReturnType<typeof generate>;
  readonly #state: Saved[] = [];

  constructor(task: Task, schema: Schema, variables: StateVariable[]) {
    this.results = variables.map(newColumn);
    this.#variables = variables;
    this.#schema = schema;
    this.#code = task.lasting(JSON.stringify(variables), () => generate(variables));
  }

  run(
    batch: Batch,
    rows: number,
    count: number,
    frame: Frame,
    refuse: (row: number, name: string, bad: BadValue) => void,
  ): void {
    for (const saved of this.#state) {
      const bytes = saved[3];
      if (!bytes) continue;
      saved[1] = space.arena.take(bytes.length);
      saved[2] = space.arena.next;
      u8.set(bytes, saved[1]);
    }
    const own = { ...frame, variable: 0 };
    const columns = enterFrame(own, batch, this.#schema, this.#code.columns, (row, bad) =>
      refuse(row, this.#variables[own.variable].name, bad),
    );
    this.#code.loop(columns, rows, count, this.results, this.#state, own);
    this.#state.forEach((saved, index) => {
      if (holdsBytes(this.#variables[index].type)) saved[3] = u8.slice(saved[1] as number, saved[2]);
    });
  }
}
