// An expression as a loop over some rows of a batch. Each column has a small loop of its own, which is quick to
// optimise however wide the table is; columns with the same expression share one.
import { type Schema, VALUE_MISSING } from '../../config/schema.ts';
import {
  ALL_ROWS,
  type Batch,
  type Column,
  ColumnList,
  copyColumn,
  newColumn,
  newRowList,
  originOf,
} from '../../partitions/batch/batch.ts';
import { setNull } from '../../partitions/batch/cells.ts';
import { CodeMemo } from '../../partitions/batch/codes.ts';
import type { Refuse } from '../../partitions/batch/column-text.ts';
import { missingValueError } from '../../partitions/batch/key-encoder.ts';
import { Arena } from '../../partitions/kernels/arena.ts';
import { type Address, allocate, i32 } from '../../partitions/kernels/heap.ts';
import { kernels } from '../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, MISSING, NULL } from '../../partitions/kernels/layout.ts';
import { BadValue } from '../../partitions/values/bad-value.ts';
import { isSubtype } from '../../partitions/values/cast.ts';
import type { Task } from '../contract/operator.ts';
import { mayFail } from './calls.ts';
import { compile } from './compile.ts';
import { columnsOf, type Expression, isPure, maskOf } from './expression.ts';
import { Generator, type Value } from './generator.ts';
import { space } from './text-space.ts';

/** What a loop gets beside its columns. */
export interface Frame {
  places: number;
  partition: number;
  partitions: number;
  /** The rows that came before this batch. */
  inputRows: number;
  outputRows: number;
  /** The error for a masked cell with no value. `column` is an index into the loop's own list. */
  missing(column: number, row: number): Error;
  failed(row: number, error: unknown): void;
}

export function newFrame({ partition, partitions }: Task): Frame {
  return {
    places: 0,
    partition,
    partitions,
    inputRows: 0,
    outputRows: 0,
    missing: () => new Error(),
    failed: () => undefined,
  };
}

/** Readies a frame for a loop that reads these columns of a batch. */
export function enterFrame(
  frame: Frame,
  batch: Batch,
  schema: Schema,
  columns: readonly number[],
  refuse: Refuse,
): void {
  frame.places = batch.places;
  frame.missing = (column, row) => missingValueError(schema[columns[column]].name, originOf(batch, row));
  frame.failed = (row, error) => {
    if (!(error instanceof BadValue)) throw error;
    refuse(row, error);
  };
}

export function storeCode({ isNull, value, end }: Value, column: string, row: string, flags: string): string {
  const store = end
    ? `setSpan(${column}, ${row}, ${value}, ${end}, ${flags})`
    : `setNumber(${column}, ${row}, ${value}, space.arena, ${flags})`;
  return `if (${isNull}) setSpan(${column}, ${row}, 0, 0, ${flags} | ${NULL}); else ${store};`;
}

/** How far a loop has come, so that it can go on after a bad row. V8 inlines no kernel's call that is inside a `try`. */
const progress = { index: 0, passed: 0 };

type Loop = (
  columns: Address,
  rows: number,
  count: number,
  out: number,
  masks: number,
  frame: Frame,
) => number;

function loopOver(
  task: Task,
  kind: string,
  expression: Expression,
  body: (generator: Generator) => void,
): Loop {
  const columns = columnsOf(expression);
  const name = JSON.stringify(expression, (key, value: unknown) =>
    key === 'column' ? columns.indexOf(value as number) : value,
  );
  const loop = task.lasting(kind + name, () => {
    const generator = new Generator();
    columns.forEach((column) => generator.columnName(column));
    const at = generator.slot(progress);
    generator.lines.push(
      `const before = frame.outputRows; let passed = ${at}.passed;`,
      `for (let index = ${at}.index; index < count; index++) {`,
      `const row = i32[(rows >> 2) + index], outputRows = before + passed; ${at}.index = index; ${at}.passed = passed;`,
    );
    body(generator);
    generator.lines.push('}', 'return passed;');
    return compile<Loop>(generator, 'columns, rows, count, out, masks, frame');
  });
  return (addresses, rows, count, out, masks, frame) => {
    for (progress.index = progress.passed = 0; ; progress.index++) {
      try {
        return loop(addresses, rows, count, out, masks, frame);
      } catch (error) {
        frame.failed(i32[(rows >> 2) + progress.index], error);
      }
    }
  };
}

/** Computes the listed rows of a column, which are in ascending order. The others mean nothing. */
export type Derivation = (batch: Batch, rows: number, count: number, frame: Frame, refuse: Refuse) => Column;

/** `Trim(COLUMN)` is so common in cleaning that it has a kernel for the whole column. */
function trimmedColumn(expression: Expression): number | undefined {
  const isTrim = expression.kind === 'call' && expression.name === 'Trim' && expression.args.length === 1;
  return isTrim && expression.args[0].kind === 'column' ? expression.args[0].column : undefined;
}

/** Most of the rows of `If … Then … Else COLUMN` keep that column's cells, which are copied all at once. */
function keptColumn(expression: Expression): number | undefined {
  const otherwise = expression.kind === 'if' ? expression.args[2] : undefined;
  return otherwise?.kind === 'column' && !otherwise.mask ? otherwise.column : undefined;
}

export function derivation(task: Task, schema: Schema, expression: Expression): Derivation {
  if (expression.kind === 'column') return (batch) => batch.columns[expression.column];
  if (
    expression.kind === 'cast' &&
    !maskOf(expression) &&
    isSubtype(expression.args[0].type, expression.type)
  )
    return derivation(task, schema, expression.args[0]);
  const derive = computation(task, schema, expression);
  if (expression.kind !== 'constant') return derive;
  let column: Column | undefined;
  return (batch, _rows, _count, frame, refuse) => {
    if (column !== undefined) return column;
    const { arena } = space;
    space.arena = new Arena();
    column = derive(batch, ALL_ROWS, BATCH_ROWS, frame, refuse);
    space.arena = arena;
    return column;
  };
}

function computation(task: Task, schema: Schema, expression: Expression): Derivation {
  const out = newColumn();
  const trimmed = trimmedColumn(expression);
  if (trimmed !== undefined) {
    return (batch, rows, count) => {
      space.arena.fill(count, (index, spare, limit) =>
        kernels.trimColumn(batch.columns[trimmed], out, rows, index, count, spare, limit),
      );
      return out;
    };
  }
  const mask = maskOf(expression);
  const columns = columnsOf(expression);
  const list = new ColumnList(columns);
  const masks = mask ? allocate(BATCH_ROWS) : 0;
  const kept = keptColumn(expression);
  const loop = loopOver(task, 'derive', expression, (generator) => {
    let stored = expression;
    if (expression.kind === 'if' && kept !== undefined) {
      const test = generator.isTrue(generator.generate(expression.args[0]));
      generator.lines.push(`if (!${test}) { passed++; continue; }`);
      stored = expression.args[1];
    }
    generator.lines.push(`const mask = ${mask ? 'u8[masks + row]' : 0};`);
    if (mask === VALUE_MISSING)
      generator.lines.push(`if (mask & ${MISSING}) { setSpan(out, row, 0, 0, mask); continue; }`);
    generator.lines.push(
      storeCode(generator.inHeap(generator.generate(stored)), 'out', 'row', 'mask'),
      'passed++;',
    );
  });
  return (batch, rows, count, frame, refuse) => {
    const addresses = list.addressFor(batch.columns);
    if (kept !== undefined) copyColumn(batch.columns[kept], out, batch.count);
    if (mask) kernels.maskDerived(addresses, columns.length, batch.count, masks);
    enterFrame(frame, batch, schema, columns, (row, bad) => {
      setNull(out, row);
      refuse(row, bad);
    });
    loop(addresses, rows, count, out, masks, frame);
    return out;
  };
}

/** Lists at `chosen` those of the listed rows for which a condition is true, and returns how many. */
export type Condition = (
  batch: Batch,
  rows: number,
  count: number,
  chosen: number,
  frame: Frame,
  refuse: Refuse,
) => number;

function rowByRow(task: Task, schema: Schema, expression: Expression): Condition {
  const columns = columnsOf(expression);
  const loop = loopOver(task, 'choose', expression, (generator) => {
    const test = generator.isTrue(generator.generate(expression));
    generator.lines.push(`if (${test}) i32[(out >> 2) + passed++] = row;`);
  });
  const list = new ColumnList(columns);
  return (batch, rows, count, chosen, frame, refuse) => {
    enterFrame(frame, batch, schema, columns, refuse);
    return loop(list.addressFor(batch.columns), rows, count, chosen, 0, frame);
  };
}

/** For a condition on one column, which cannot fail. */
function codeByCode(column: number, choose: Condition): Condition {
  const [memo, passing, answers] = [new CodeMemo(), newRowList(), newRowList()];
  return (batch, rows, count, chosen, frame, refuse) => {
    const coded = batch.coded?.get(batch.columns[column]);
    if (!coded) return choose(batch, rows, count, chosen, frame, refuse);
    const passes = memo.answer(coded, batch.count, (asked, total) => {
      const passed = choose(batch, asked, total, passing, frame, refuse);
      for (let index = 0, next = 0; index < total; index++)
        next += i32[(answers >> 2) + index] = Number(
          next < passed && i32[(passing >> 2) + next] === i32[(asked >> 2) + index],
        );
      return answers;
    });
    return kernels.chooseByAnswers(passes, rows, count, chosen);
  };
}

const conjunctsOf = (node: Expression): Expression[] =>
  node.kind === 'and' ? node.args.flatMap(conjunctsOf) : [node];

export function condition(task: Task, schema: Schema, expression: Expression): Condition {
  if (!isPure(expression) || mayFail(expression)) return rowByRow(task, schema, expression);
  const parts = conjunctsOf(expression).map((part) => {
    const [choose, [column, other]] = [rowByRow(task, schema, part), columnsOf(part)];
    return other === undefined && schema[column]?.type.kind === 'text' ? codeByCode(column, choose) : choose;
  });
  return (batch, rows, count, chosen, frame, refuse) =>
    parts.reduce(
      (left, part, at) => part(batch, at === 0 ? rows : chosen, left, chosen, frame, refuse),
      count,
    );
}
