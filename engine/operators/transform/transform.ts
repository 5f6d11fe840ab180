// Runs a transform's program.
import {
  ALL_ROWS,
  type Batch,
  type Column,
  Gatherer,
  newRowList,
  NULLS,
} from '../../../partitions/batch/batch.ts';
import type { Refuse } from '../../../partitions/batch/column-text.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { i32 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS } from '../../../partitions/kernels/layout.ts';
import { defineOperator, type Output, type Task } from '../../contract/operator.ts';
import { mayFail } from '../../expression/calls.ts';
import {
  condition,
  type Condition,
  derivation,
  type Derivation,
  type Frame,
  newFrame,
} from '../../expression/derivation.ts';
import { columnsOf, usesFact } from '../../expression/expression.ts';
import { RowProgram } from '../../expression/row-program.ts';
import { space } from '../../expression/text-space.ts';
import { columnSet } from '../../logical/columns.ts';
import type { NodeKinds } from '../../logical/nodes.ts';
import { isInputColumn, type Program } from '../../logical/transform/program.ts';
import { rejectReads, Rejects } from '../rejects.ts';
import { carryingState, defineStep, type Projections, type StepFor } from '../step.ts';

/** What must be computed for the projected columns. Whatever can make a row bad always is, so that every phase sees the same rows. */
function neededParts({ plain, state, where, outputs }: Program, projections: Projections) {
  const columns = outputs.map((output, index) =>
    [...output.columns.keys()].filter(
      (column) => projections[index]?.includes(column) || mayFail(output.columns[column].expression),
    ),
  );
  const expressions = [
    where,
    ...state.map(({ expression }) => expression),
    ...outputs.flatMap((output, index) => [
      output.where,
      ...columns[index].map((column) => output.columns[column].expression),
    ]),
  ];
  const read = new Set(expressions.flatMap((expression) => (expression ? columnsOf(expression) : [])));
  const variables = plain.toReversed().filter(({ slot, expression }) => {
    const isNeeded = read.has(slot) || mayFail(expression);
    if (isNeeded) for (const column of columnsOf(expression)) read.add(column);
    return isNeeded;
  });
  return { columns, variables: variables.reverse(), read: [...read] };
}

interface RunningOutput {
  output: Output;
  where?: Condition;
  otherwise?: boolean;
  derivations: { index: number; name: string; derive: Derivation }[];
  columns: Column[];
  frame: Frame;
  rows: number;
  count: number;
}

class Transformer {
  readonly #task: Task;
  readonly #rejects: Rejects;
  readonly #variables: { slot: number; name: string; derive: Derivation }[];
  readonly #state?: { program: RowProgram; slots: number[] };
  readonly #where?: Condition;
  readonly #outputs: RunningOutput[];
  readonly #frame: Frame;
  readonly #rows = newRowList();
  readonly #arena = new Arena();
  readonly #gatherer = new Gatherer();
  /** The number of the latest batch in which each row went to an output. */
  readonly #taken = new Float64Array(BATCH_ROWS);
  readonly #isInner?: boolean;
  #batches = 0;

  constructor(program: Program, task: Task, outputs: Output[]) {
    const { schema, state, where } = program;
    const needed = neededParts(
      program,
      outputs.map(({ projection }) => projection),
    );
    this.#task = task;
    this.#isInner = program.isInner;
    this.#frame = newFrame(task);
    this.#rejects = new Rejects(program.policy, task, outputs.at(-1)!);
    this.#variables = needed.variables.map(({ slot, name, expression }) => ({
      slot,
      name,
      derive: derivation(task, schema, expression),
    }));
    if (state.length > 0)
      this.#state = { program: new RowProgram(task, schema, state), slots: state.map(({ slot }) => slot) };
    this.#where = where && condition(task, schema, where);
    this.#outputs = program.outputs.map(({ where: own, otherwise, columns }, at) => ({
      output: outputs[at],
      where: own && condition(task, schema, own),
      otherwise,
      // Rows are numbered last, when the bad ones are known.
      derivations: needed.columns[at]
        .toSorted(
          (a, b) =>
            Number(usesFact(columns[a].expression, 'outputRow')) -
            Number(usesFact(columns[b].expression, 'outputRow')),
        )
        .map((index) => ({
          index,
          name: columns[index].name,
          derive: derivation(task, schema, columns[index].expression),
        })),
      columns: columns.map(() => NULLS),
      frame: newFrame(task),
      rows: newRowList(),
      count: 0,
    }));
  }

  push(input: Batch): void {
    space.arena = this.#arena;
    this.#arena.reset();
    const [rows, rejects] = [this.#rows, this.#rejects];
    const batch = { ...input, columns: [...input.columns] };
    let count = this.#listAll(rows, input.count);
    for (const { slot, name, derive } of this.#variables) {
      batch.columns[slot] = derive(batch, rows, count, this.#frame, this.#refuse(name));
      count = rejects.removeFrom(rows, count);
    }
    if (this.#state) {
      const { program, slots } = this.#state;
      program.run(batch, rows, count, this.#frame, (row, name, bad) => rejects.add(row, name, bad));
      slots.forEach((slot, index) => (batch.columns[slot] = program.results[index]));
      count = rejects.removeFrom(rows, count);
    }
    this.#route(batch, rows, count);
    rejects.flush(input);
    this.#frame.inputRows += input.count;
  }

  #refuse(name: string): Refuse {
    return (row, bad) => this.#rejects.add(row, name, bad);
  }

  /** Every output is computed before any is pushed, so that a bad row goes to none. */
  #route(batch: Batch, rows: number, candidates: number): void {
    const rejects = this.#rejects;
    const stamp = ++this.#batches;
    const count = this.#where?.(batch, rows, candidates, rows, this.#frame, this.#refuse('')) ?? candidates;
    this.#frame.outputRows += count;
    const isAlone = this.#outputs.length === 1;
    for (const output of this.#outputs) {
      output.frame.inputRows = this.#frame.inputRows;
      kernels.copyBytes(output.rows, rows, 4 * count);
      output.count = output.otherwise ? this.#keepUntaken(output.rows, count, stamp) : count;
      if (output.where)
        output.count = output.where(
          batch,
          output.rows,
          output.count,
          output.rows,
          output.frame,
          this.#refuse(''),
        );
      if (!isAlone) this.#markTaken(output.rows, output.count, stamp);
      for (const { index, name, derive } of output.derivations) {
        output.count = rejects.removeFrom(output.rows, output.count);
        output.columns[index] = derive(batch, output.rows, output.count, output.frame, this.#refuse(name));
      }
    }
    for (const output of this.#outputs) output.count = rejects.removeFrom(output.rows, output.count);
    const filtered = isAlone
      ? batch.count - rejects.size - this.#outputs[0].count
      : rejects.removeFrom(rows, this.#keepUntaken(rows, this.#listAll(rows, batch.count), stamp));
    if (!this.#isInner) this.#task.count('filtered', filtered);
    for (const { output, columns, rows: chosen, count: kept, frame } of this.#outputs) {
      frame.outputRows += kept;
      output.push(this.#gatherer.select({ ...batch, columns }, chosen, kept));
    }
  }

  #listAll(rows: number, count: number): number {
    kernels.copyBytes(rows, ALL_ROWS, 4 * count);
    return count;
  }

  #markTaken(rows: number, count: number, stamp: number): void {
    for (let index = 0; index < count; index++) this.#taken[i32[(rows >> 2) + index]] = stamp;
  }

  #keepUntaken(rows: number, count: number, stamp: number): number {
    let kept = 0;
    for (let index = 0; index < count; index++) {
      const row = i32[(rows >> 2) + index];
      if (this.#taken[row] !== stamp) i32[(rows >> 2) + kept++] = row;
    }
    return kept;
  }
}

const transformOperator = defineOperator<Program>('transform', (program, task, outputs) => {
  const transformer = new Transformer(program, task, outputs);
  return { push: (batch) => transformer.push(batch) };
});

/** With `hasSkipped`, its source passes over rows that it would filter out. */
export const transformStep: StepFor<NodeKinds['transform'] & { hasSkipped?: boolean }> = (
  { program, scope, hasSkipped },
  [input],
) =>
  defineStep({
    ...carryingState(scope),
    role: 'operator',
    operator: transformOperator,
    label: scope === 'all' ? 'transform, one row after another' : 'transform',
    reads: (projections) => [
      columnSet(
        neededParts(program, projections).read.filter((column) => isInputColumn(program, input, column)),
        rejectReads(program.policy, projections.at(-1)),
      ),
    ],
    ignoresOrdinals: true,
    canBePulled: scope === 'row' && !program.policy.isWired,
    config: () => program,
    counters:
      hasSkipped && !program.isInner ? () => ({ filtered: input.producer!.step.rows!(0) }) : undefined,
  });
