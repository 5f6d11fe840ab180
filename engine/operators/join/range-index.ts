// Finds, among a key's rows, those whose range meets a given one. The rows are sorted by where their ranges start, and
// read as a tree in which each knows the highest end below it.
import type { Schema } from '../../../config/schema.ts';
import type { Batch, Column } from '../../../partitions/batch/batch.ts';
import { endAt, isNullAt, startAt } from '../../../partitions/batch/cells.ts';
import { type Key, KeyEncoder } from '../../../partitions/batch/key-encoder.ts';
import { inBatches, type RowShape, RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { allocateBytes } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import type { RangeRule } from '../../logical/rules.ts';

const isValue = ([low, high]: Key[]): boolean => low.columns[0] === high.columns[0];

/** Above every key, since each starts with a small tag. */
const TOP = allocateBytes(Uint8Array.of(0xff));

/** Encoded bounds, as a start and an end for each row. */
type Bounds = Int32Array;

function compare(bounds: Bounds, row: number, start: number, end: number): number {
  return kernels.compareBytes(bounds[2 * row], bounds[2 * row + 1], start, end);
}

export class RangeIndex {
  readonly #arena = new Arena();
  readonly #unpacker: RowUnpacker;
  readonly #encoders: KeyEncoder[];
  readonly #isValue: boolean;
  #lows: Bounds = new Int32Array();
  #highs: Bounds = new Int32Array();
  /** Rows by their low bounds, each key's in the same stretch as in the row index; and for each, the highest in its subtree. */
  #sorted = new Int32Array();
  #highest = new Int32Array();

  constructor(shape: RowShape, { right }: RangeRule) {
    this.#unpacker = new RowUnpacker(shape);
    this.#encoders = right.map((key) => new KeyEncoder(shape.schema, key));
    this.#isValue = isValue(right);
  }

  /** `rowList` has the addresses of `count` packed rows. Key `n` has those from `firstOf(n)` up to `firstOf(n + 1)`. */
  build(rowList: number, count: number, keys: number, firstOf: (key: number) => number): void {
    const [lows, highs] = [
      (this.#lows = new Int32Array(2 * count)),
      (this.#highs = new Int32Array(2 * count)),
    ];
    this.#arena.reset();
    let done = 0;
    inBatches(rowList, count, (addresses, rows) => {
      const batch = this.#unpacker.unpack(addresses, rows);
      this.#keep(this.#encoders[0].encode(batch), rows, lows.subarray(2 * done), this.#isValue);
      this.#keep(this.#encoders[1].encode(batch), rows, highs.subarray(2 * done), true);
      done += rows;
    });
    this.#sorted = Int32Array.from({ length: count }, (_, row) => row);
    this.#highest = new Int32Array(count);
    for (let key = 0; key < keys; key++) {
      const [first, end] = [firstOf(key), firstOf(key + 1)];
      if (end - first > 1)
        this.#sorted.subarray(first, end).sort((a, b) => compare(lows, a, lows[2 * b], lows[2 * b + 1]));
      this.#markHighest(first, end);
    }
  }

  /** Adds to `found` those of a stretch of rows that meet the probe. */
  search(first: number, end: number, probe: Probe, found: number[]): void {
    while (first < end) {
      const middle = (first + end) >> 1;
      const row = this.#sorted[middle];
      if (compare(this.#highs, this.#highest[middle], probe.low, probe.lowEnd) < probe.lowGap) return;
      this.search(first, middle, probe, found);
      if (this.#lows[2 * row] === TOP || compare(this.#lows, row, probe.high, probe.highEnd) > -probe.highGap)
        return;
      if (compare(this.#highs, row, probe.low, probe.lowEnd) >= probe.lowGap) found.push(row);
      first = middle + 1;
    }
  }

  #keep(keys: Column, count: number, bounds: Bounds, nullIsTop: boolean): void {
    for (let row = 0; row < count; row++) {
      const isTop = nullIsTop && isNullAt(keys, row);
      const size = endAt(keys, row) - startAt(keys, row);
      const start = (bounds[2 * row] = isTop ? TOP : this.#arena.take(size));
      bounds[2 * row + 1] = isTop ? TOP + 1 : kernels.copyBytes(start, startAt(keys, row), size);
    }
  }

  /** Returns the row with the highest end in a stretch, or -1. */
  #markHighest(first: number, end: number): number {
    if (first === end) return -1;
    const [middle, highs] = [(first + end) >> 1, this.#highs];
    let best = this.#sorted[middle];
    for (const other of [this.#markHighest(first, middle), this.#markHighest(middle + 1, end)])
      if (other >= 0 && compare(highs, other, highs[2 * best], highs[2 * best + 1]) > 0) best = other;
    return (this.#highest[middle] = best);
  }
}

/** A left row's range. A gap is 1 where the right's range must reach past that bound, and 0 where it need only touch it. */
interface Probe {
  low: number;
  lowEnd: number;
  lowGap: number;
  high: number;
  highEnd: number;
  highGap: number;
}

/** Looks for the rows of left batches. */
export class RangeProber {
  /** The columns that must not be null for a row to meet anything. */
  readonly valueColumns: number[];
  readonly #encoders: KeyEncoder[];
  readonly #probe: Probe;
  readonly #found: number[] = [];
  #bounds: Column[] = [];

  constructor(schema: Schema, { left, right, isHalfOpen }: RangeRule) {
    this.valueColumns = isValue(left) ? left[0].columns : [];
    this.#encoders = left.map((key) => new KeyEncoder(schema, { ...key, mayBeMissing: true }));
    const [lowGap, highGap] = [left, right].map((side) => Number(isHalfOpen && isValue(side)));
    this.#probe = { low: 0, lowEnd: 0, lowGap, high: 0, highEnd: 0, highGap };
  }

  begin(batch: Batch): void {
    this.#bounds = this.#encoders.map((encoder) => encoder.encode(batch));
  }

  /** The places in the row index, in order, of the rows that meet a row of the batch. The list is valid until the next. */
  find(ranges: RangeIndex, first: number, end: number, row: number): number[] {
    const [[lows, highs], probe, found] = [this.#bounds, this.#probe, this.#found];
    const isOpen = isNullAt(highs, row);
    probe.low = startAt(lows, row);
    probe.lowEnd = endAt(lows, row);
    probe.high = isOpen ? TOP : startAt(highs, row);
    probe.highEnd = isOpen ? TOP + 1 : endAt(highs, row);
    found.length = 0;
    ranges.search(first, end, probe, found);
    return found.length > 1 ? found.sort((a, b) => a - b) : found;
  }
}
