import { INT64, STRING } from '../../../config/data-type.ts';
import type { Schema } from '../../../config/schema.ts';
import {
  type Batch,
  Gatherer,
  newBatch,
  newColumn,
  placeAt,
  setPlace,
} from '../../../partitions/batch/batch.ts';
import { setFlags, setNumber, setText } from '../../../partitions/batch/cells.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { f64 } from '../../../partitions/kernels/heap.ts';
import { NULL } from '../../../partitions/kernels/layout.ts';
import type { BadValue } from '../../../partitions/values/bad-value.ts';
import type { Output, Task } from '../../contract/operator.ts';
import type { RejectPolicy } from '../../logical/rules.ts';
import { admitReject } from '../../operators/rejects.ts';

export const BAD_RECORD_SCHEMA: Schema = ['source', 'line', 'column', 'reason', 'record'].map((name) => ({
  name,
  type: name === 'line' ? INT64 : STRING,
  nullable: false,
}));

/** In the last column of what is salvaged, for a record that fits no type. */
export const OF_NO_TYPE = 1;

export interface BadRecord {
  ordinal: number;
  branch?: number;
  origin: number;
  column: string;
  bad: BadValue;
  /** These cost work, and are asked for only where the reject link is read. */
  line(): number;
  text(): string;
}

export function badRecordAt(
  places: number,
  row: number,
  column: string,
  bad: BadValue,
  lineOf: (row: number) => number,
  textOf: (row: number) => string,
): BadRecord {
  const [ordinal, branch, origin] = f64.subarray(placeAt(places, row), placeAt(places, row + 1));
  return { ordinal, branch, origin, column, bad, line: () => lineOf(row), text: () => textOf(row) };
}

/** A read's reject link. */
export class BadRecords {
  readonly #policy: RejectPolicy;
  readonly #task: Task;
  readonly #output: Output;
  readonly #batch = newBatch(BAD_RECORD_SCHEMA.length);
  readonly #arena = new Arena();

  constructor(policy: RejectPolicy, task: Task, output: Output) {
    this.#policy = policy;
    this.#task = task;
    this.#output = output;
  }

  /** Takes up to a batch of records. */
  push(source: string, records: BadRecord[]): void {
    for (const { origin, column, bad } of records) admitReject(this.#policy, this.#task, origin, column, bad);
    if (!this.#output.isRead) return;
    const { columns, places } = this.#batch;
    this.#arena.reset();
    records.forEach((record, row) => {
      [source, record.line(), record.column, record.bad.reason, record.text()].forEach((value, index) => {
        if (typeof value === 'string') setText(columns[index], row, value, this.#arena);
        else setNumber(columns[index], row, value, this.#arena);
      });
      setPlace(places, row, record.ordinal, record.branch ?? 0, record.origin);
    });
    this.#output.push({ count: records.length, columns, places });
  }
}

/** The three outputs of a source whose bad records are rows of its batches, with null for each refused cell. A fourth takes any rows that it drops. */
export class RecordOutputs {
  readonly #outputs: Output[];
  readonly #badRecords: Pick<BadRecords, 'push'>;
  readonly #refused = new Map<number, { column: string; bad: BadValue; isDoubtful: boolean }>();
  readonly #dropped = new Set<number>();
  readonly #task: Task;
  readonly #gatherer = new Gatherer();
  readonly #doubt = newColumn();

  constructor(policy: RejectPolicy, task: Task, outputs: Output[], badRecords?: Pick<BadRecords, 'push'>) {
    this.#outputs = outputs;
    this.#task = task;
    this.#badRecords = badRecords ?? new BadRecords(policy, task, outputs[1]);
  }

  /** The columns that are read of the rows, or of what is salvaged or dropped. */
  get wanted(): number[] {
    const [rows, , salvaged, dropped] = this.#outputs;
    return [...new Set([...rows.projection, ...salvaged.projection, ...(dropped?.projection ?? [])])];
  }

  get hasRefusals(): boolean {
    return this.#refused.size > 0;
  }

  /** A row's first reason stands. `isDoubtful` says that none of its cells can be trusted. */
  refuse(row: number, column: string, bad: BadValue, isDoubtful = false): void {
    if (!this.#refused.has(row)) this.#refused.set(row, { column, bad, isDoubtful });
  }

  /** Unless it is refused, the row counts as filtered out. */
  drop(row: number): void {
    this.#dropped.add(row);
  }

  push(batch: Batch, source: string, lineOf: (row: number) => number, textOf: (row: number) => string): void {
    const [rows, refused, dropped] = [this.#outputs[0], this.#refused, this.#dropped];
    if (refused.size + dropped.size === 0) return rows.push(batch);
    if (refused.size > 0) this.#pushRefused(batch, source, lineOf, textOf);
    if (dropped.size > 0) {
      const good = this.#gatherer.filter(batch, (row) => dropped.has(row) && !refused.has(row));
      this.#task.count('filtered', good.count);
      this.#outputs[3].push(good);
    }
    rows.push(this.#gatherer.filter(batch, (row) => !refused.has(row) && !dropped.has(row)));
    refused.clear();
    dropped.clear();
  }

  #pushRefused(
    batch: Batch,
    source: string,
    lineOf: (row: number) => number,
    textOf: (row: number) => string,
  ): void {
    const [salvaged, refused] = [this.#outputs[2], this.#refused];
    const records = [...refused]
      .sort(([a], [b]) => a - b)
      .map(([row, { column, bad, isDoubtful }], index) => {
        setFlags(this.#doubt, index, isDoubtful ? 0 : NULL);
        return badRecordAt(batch.places, row, column, bad, lineOf, textOf);
      });
    this.#badRecords.push(source, records);
    const lost = this.#gatherer.filter(batch, (row) => refused.has(row));
    salvaged.push({ ...lost, columns: [...lost.columns, this.#doubt] });
  }
}
