// Finds the parts of a copybook's record, which move with the counts of its tables.
import type { RecordShape, Step, Table } from '../../../../config/copybook/columns.ts';
import type { Address } from '../../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { isInvalid } from '../../../../partitions/values/exact.ts';
import type { Layout } from './layout.ts';
import { notStored, numberReader } from './number-decoder.ts';
import { TOO_SHORT } from './record-cutter.ts';

export interface Fault {
  column: string;
  bad: BadValue;
}

export const hasTables = (shape?: RecordShape): shape is RecordShape =>
  shape !== undefined && shape.parts.length > 1;

export class Walker {
  /** For each of the record's rows in turn, the address of each part, or 0 for one that it lacks. */
  addresses = new Int32Array(0);
  rows = 0;
  /** Those that stand for a table with no occurrence. */
  readonly emptyRows: number[] = [];
  /** Where the record's last part ends. */
  end = 0;
  readonly #shape: RecordShape;
  readonly #counters: NonNullable<Layout['counters']>;
  readonly #readers: ReturnType<typeof numberReader>[];
  readonly #current: Int32Array;
  readonly #givesRows: boolean;
  readonly #onPart?: (part: number, address: Address) => void;
  #limit = 0;

  constructor({ shape, counters }: Layout, onPart?: (part: number, address: Address) => void) {
    this.#shape = shape!;
    this.#counters = counters!;
    this.#readers = counters!.map((field) => numberReader(field));
    this.#current = new Int32Array(shape!.parts.length);
    this.#givesRows = shape!.givesRows;
    this.#onPart = onPart;
  }

  walk(start: Address, limit: Address): Fault | undefined {
    this.#current.fill(0);
    this.rows = this.emptyRows.length = 0;
    this.end = start;
    this.#limit = limit;
    const fault = this.#take(this.#shape.steps, 0);
    if (!this.#givesRows) this.#addRow();
    return fault;
  }

  /** The rows from `firstRow` on have all the parts that these steps come to, also those that follow their own. */
  #take(steps: Step[], firstRow: number): Fault | undefined {
    const width = this.#current.length;
    for (const step of steps) {
      if (typeof step !== 'number') {
        const fault = this.#takeTable(step, firstRow);
        if (fault) return fault;
        continue;
      }
      this.#onPart?.(step, this.end);
      this.#current[step] = this.end;
      for (let row = firstRow; row < this.rows; row++) this.addresses[width * row + step] = this.end;
      this.end += this.#shape.parts[step].bytes;
    }
    return undefined;
  }

  #takeTable(table: Table, firstRow: number): Fault | undefined {
    const { occurrences, rows } = table;
    const count = this.#countOf(table);
    if (typeof count !== 'number') return count;
    if (rows && count === 0) {
      this.#current.fill(0, ...rows.parts);
      this.emptyRows.push(this.rows);
      this.#addRow();
    }
    for (let index = 0; index < count; index++) {
      if (rows) this.#current.fill(0, ...rows.parts);
      const fault = rows ? this.#take(occurrences[0], this.rows) : this.#take(occurrences[index], firstRow);
      if (fault) return fault;
      if (rows?.isOwn) this.#addRow();
    }
    return undefined;
  }

  #countOf(table: Table): number | Fault {
    const { counter, most, name } = table;
    if (counter === undefined) return most;
    const field = this.#counters[counter];
    const part = this.#current[field.part!];
    const start = part + field.position!;
    const end = start + field.width!;
    if (end > this.#limit) return { column: field.name, bad: TOO_SHORT };
    const count = part === 0 ? 0 : this.#readers[counter](start, end);
    if (count === null || isInvalid(count)) return { column: field.name, bad: notStored(field, start, end) };
    if (count >= 0 && count <= most) return Number(count);
    return {
      column: field.name,
      bad: new BadValue(`it is ${count}, but ${name} has from 0 to ${most} occurrences`),
    };
  }

  #addRow(): void {
    const width = this.#current.length;
    if (width * (this.rows + 1) > this.addresses.length) {
      const grown = new Int32Array(2 * width * (this.rows + 1));
      grown.set(this.addresses);
      this.addresses = grown;
    }
    this.addresses.set(this.#current, width * this.rows++);
  }
}
