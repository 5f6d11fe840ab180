import { type Column, EMPTIES, newRowList } from '../../../../partitions/batch/batch.ts';
import {
  rowBytesAt,
  RowPacker,
  type RowShape,
  RowUnpacker,
} from '../../../../partitions/exchange/packed-rows.ts';
import { type Address, i32 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import type { CutRecords, FoundRecords, RefuseCell } from './format.ts';

/** In place of a packed row's address. */
const [NONE, BAD] = [0, -1];

/** Keeps some columns of the latest record of one type, for the records after it. */
export class Carrier {
  readonly #name: string;
  readonly #shape: RowShape;
  readonly #cut: CutRecords;
  readonly #packer: RowPacker;
  /** For each of the latest records, the last packed row up to it. */
  readonly #latest = newRowList();
  readonly #kept = new Region();
  #last = NONE;

  constructor(name: string, shape: RowShape, cut: CutRecords) {
    this.#name = name;
    this.#shape = shape;
    this.#cut = cut;
    this.#packer = new RowPacker(shape);
  }

  forget(): void {
    this.#last = NONE;
  }

  /** Takes the list of those records that are of its type. */
  note(found: FoundRecords, records: Address, count: number): void {
    if (this.#last > NONE && this.#last !== this.#kept.address) {
      const bytes = rowBytesAt(this.#last);
      this.#last = kernels.copyBytes(this.#kept.reserve(bytes), this.#last, bytes) - bytes;
    }
    const refused = new Set<number>();
    let packed = 0;
    if (count > 0)
      this.#cut(
        found,
        records,
        count,
        (row) => refused.add(row),
        (batch) => (packed = this.#packer.pack(batch, EMPTIES)),
      );
    for (let record = 0, next = 0; record < found.count; record++) {
      if (next < count && i32[(records >> 2) + next] === record) {
        this.#last = refused.has(next) ? BAD : i32[(packed >> 2) + next];
        next++;
      }
      i32[(this.#latest >> 2) + record] = this.#last;
    }
  }

  /** Returns a function that gives a column for the listed records. */
  reader(column: number): (records: Address, count: number, refuse: RefuseCell) => Column {
    const [unpacker, rows] = [new RowUnpacker(this.#shape), newRowList()];
    const [absent, bad] = [
      `no ${this.#name} record stands before it`,
      `the ${this.#name} record before it is bad`,
    ].map((reason) => new BadValue(reason));
    return (records, count, refuse) => {
      for (let row = 0; row < count; row++) {
        const latest = i32[(this.#latest >> 2) + i32[(records >> 2) + row]];
        if (latest <= NONE) refuse(row, '', latest === BAD ? bad : absent);
        i32[(rows >> 2) + row] = Math.max(latest, NONE);
      }
      return unpacker.unpack(rows, count).columns[column];
    };
  }
}
