import { INT64, STRING } from '../../../config/data-type.ts';
import type { Schema } from '../../../config/schema.ts';
import { newBatch, setPlace } from '../../../partitions/batch/batch.ts';
import { setNumber, setText } from '../../../partitions/batch/cells.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import type { BadValue } from '../../../partitions/values/bad-value.ts';
import type { Output, Task } from '../../contract/part.ts';
import { admitReject, type RejectPolicy } from '../../flow/rejects.ts';

export const BAD_RECORD_SCHEMA: Schema = ['source', 'line', 'column', 'reason', 'record'].map((name) => ({
  name,
  type: name === 'line' ? INT64 : STRING,
  nullable: false,
}));

export interface BadRecord {
  ordinal: number;
  origin: number;
  column: string;
  bad: BadValue;
  /** These cost work, and are asked for only where the reject link is read. */
  line(): number;
  text(): string;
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
      setPlace(places, row, record.ordinal, 0, record.origin);
    });
    this.#output.push({ count: records.length, columns, places });
  }
}
