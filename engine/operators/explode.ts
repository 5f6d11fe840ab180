// Gives a row for each member of a JSON array.
import { showValue } from '../../config/diagnostics.ts';
import { namesOf, type Schema } from '../../config/schema.ts';
import {
  type Batch,
  BRANCH,
  branchOf,
  Gatherer,
  newBatch,
  newColumn,
  newRowList,
  NULLS,
  placeAt,
} from '../../partitions/batch/batch.ts';
import {
  endAt,
  flagsAt,
  isNullAt,
  setFlags,
  setNull,
  setSpan,
  startAt,
} from '../../partitions/batch/cells.ts';
import { columnParser } from '../../partitions/batch/column-text.ts';
import { MemberCutter } from '../../partitions/batch/json-members.ts';
import { requireValues } from '../../partitions/batch/key-encoder.ts';
import { Arena } from '../../partitions/kernels/arena.ts';
import { f64, i32, textAt, u8 } from '../../partitions/kernels/heap.ts';
import { kernels } from '../../partitions/kernels/kernels.ts';
import { NULL, RESULT_END } from '../../partitions/kernels/layout.ts';
import { BadValue } from '../../partitions/values/bad-value.ts';
import { defineOperator, type Output, type Task } from '../contract/operator.ts';
import { columnSet } from '../logical/columns.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { rejectReads, Rejects } from './rejects.ts';
import { defineStep, type StepFor } from './step.ts';

type ExplodeConfig = NodeKinds['explode'] & { schema: Schema };

const OPEN_BRACE = 0x7b;

class Exploder {
  readonly #config: ExplodeConfig;
  readonly #task: Task;
  readonly #output: Output;
  readonly #rejects: Rejects;
  readonly #members: Batch;
  readonly #cutter?: MemberCutter;
  readonly #parsers: ReturnType<typeof columnParser>[];
  /** For each row to come: its member's text, its place in its array, and its parent. */
  readonly #items = newColumn();
  readonly #numbers = newColumn();
  readonly #parents = newRowList();
  readonly #gatherers = [new Gatherer(), new Gatherer()];
  readonly #arena = new Arena();
  #count = 0;

  constructor(config: ExplodeConfig, task: Task, [output, reject]: Output[]) {
    const { fields, isWhole, policy } = config;
    this.#config = config;
    this.#task = task;
    this.#output = output;
    this.#rejects = new Rejects(policy, task, reject);
    this.#members = isWhole ? { ...newBatch(0), columns: [this.#items] } : newBatch(fields.length);
    if (!isWhole) this.#cutter = new MemberCutter(namesOf(fields), this.#members.columns, false);
    this.#parsers = fields.map((field) => columnParser(field, { spellings: 'json' }));
  }

  push(batch: Batch): void {
    const { schema, column, keepsEmpty } = this.#config;
    const [arrays, arena] = [batch.columns[column], this.#arena];
    requireValues(batch, schema, [column]);
    for (let row = 0; row < batch.count; row++) {
      const [start, end] = [startAt(arrays, row), endAt(arrays, row)];
      const count =
        isNullAt(arrays, row) || start === end
          ? 0
          : kernels.countItems(start, end, arena.reserve(end - start + 8));
      if (count < 0)
        this.#rejects.add(
          row,
          schema[column].name,
          new BadValue(`${showValue(textAt(start, end))} is not a JSON array`),
        );
      else if (count === 0 && !keepsEmpty) this.#task.count('filtered', 1);
      else if (count === 0) {
        setNull(this.#items, this.#count);
        this.#add(batch, row, 0);
      }
      for (let nth = 1, at = start; nth <= count; nth++) {
        at = kernels.cutItem(at, end, this.#items, this.#count, arena.reserve(end - at + 8));
        arena.next = i32[RESULT_END];
        this.#add(batch, row, nth);
      }
    }
    this.#send(batch);
    this.#rejects.flush(batch);
  }

  #add(batch: Batch, parent: number, nth: number): void {
    f64[(this.#numbers >> 3) + this.#count] = nth;
    setFlags(this.#numbers, this.#count, nth === 0 ? NULL : 0);
    i32[(this.#parents >> 2) + this.#count] = parent;
    if (++this.#count === this.#task.batchRows) this.#send(batch);
  }

  #send(batch: Batch): void {
    const [{ fields, column, schema }, count, arena, refused] = [
      this.#config,
      this.#count,
      this.#arena,
      new Set<number>(),
    ];
    if (count === 0) return;
    const nthOf = (row: number): number => f64[(this.#numbers >> 3) + row];
    const refuse =
      (name: string) =>
      (row: number, { reason, hint }: BadValue) => {
        refused.add(row);
        this.#rejects.add(
          i32[(this.#parents >> 2) + row],
          name,
          new BadValue(`in member ${nthOf(row)}, ${reason}`, hint),
        );
      };
    if (this.#cutter) {
      this.#layEndToEnd(count);
      this.#cutter.cut(this.#items, count, arena, (row, bad) =>
        refuse(schema[column].name)(
          row,
          u8[startAt(this.#items, row)] === OPEN_BRACE
            ? new BadValue(bad.reason)
            : new BadValue(bad.reason, 'For an array of plain values, set as in place of schema.'),
        ),
      );
    }
    this.#parsers.forEach((parse, at) =>
      parse(this.#members.columns[at], count, arena, refuse(fields[at].name)),
    );
    const kept = batch.columns.map((own, index) => (index === column ? NULLS : own));
    const { columns, places } = this.#gatherers[0].gather({ ...batch, columns: kept }, this.#parents, count);
    for (let row = 0; row < count; row++)
      f64[placeAt(places, row) + BRANCH] = branchOf(
        f64[placeAt(places, row) + BRANCH],
        Math.max(0, nthOf(row) - 1),
      );
    const rows = { count, places, columns: [...columns, ...this.#members.columns, this.#numbers] };
    this.#output.push(
      refused.size === 0 ? rows : this.#gatherers[1].filter(rows, (row) => !refused.has(row)),
    );
    this.#count = 0;
    arena.reset();
  }

  #layEndToEnd(count: number): void {
    const items = this.#items;
    for (let row = 0, at = this.#arena.take(kernels.sizeOfText(items, count) + 16); row < count; row++)
      setSpan(
        items,
        row,
        at,
        (at = kernels.copyBytes(at, startAt(items, row), endAt(items, row) - startAt(items, row))),
        flagsAt(items, row),
      );
  }
}

const explodeOperator = defineOperator<ExplodeConfig>(
  'explode',
  (config, task, outputs) => new Exploder(config, task, outputs),
);

export const explodeStep: StepFor<NodeKinds['explode']> = (
  { column, fields, isWhole, keepsEmpty, policy },
  [{ schema, bytes }],
) =>
  defineStep({
    role: 'operator',
    operator: explodeOperator,
    label: `give a row for each member of ${schema[column].name}`,
    reads: ([projection = [], rejected]) => [
      columnSet(
        [column],
        projection.filter((index) => index < schema.length),
        rejectReads(policy, rejected),
      ),
    ],
    gives: [{ branched: true, bytes: () => 4 * bytes() }, {}],
    config: () => ({ schema, column, fields, isWhole, keepsEmpty, policy }),
  });
