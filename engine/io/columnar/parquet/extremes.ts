import type { Statistics } from 'hyparquet';
import { type DataType, holdsBytes } from '../../../../config/data-type.ts';
import type { Column } from '../../../../partitions/batch/batch.ts';
import {
  clearBounds,
  compareBounds,
  numberBoundsAt,
  widenBounds,
} from '../../../../partitions/batch/bounds.ts';
import { endAt, numberAt, startAt } from '../../../../partitions/batch/cells.ts';
import { allocate, i32, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BOUND_BYTES, RESULT_COUNT, RESULT_END, WIDE } from '../../../../partitions/kernels/layout.ts';
import type { Exact } from '../../../../partitions/values/exact.ts';

/** More than the footer keeps, which cuts a bound so that it still holds. */
const KEPT_BYTES = 128;

type Value = Exact | Uint8Array;

const isBelow = (a: Value, b: Value): boolean => compareBounds(a, b) < 0;

/** Finds the exact least and greatest value of a column chunk. */
export class Extremes {
  readonly #type: DataType;
  readonly #bounds = allocate(2 * BOUND_BYTES);
  #least?: Value;
  #greatest?: Value;

  constructor(type: DataType) {
    this.#type = type;
  }

  /** No cell may be null. */
  add(cells: Column, count: number): void {
    if (holdsBytes(this.#type)) {
      kernels.findExtremes(cells, count);
      for (const row of [i32[RESULT_COUNT], i32[RESULT_END]])
        this.#take(
          u8.slice(startAt(cells, row), Math.min(endAt(cells, row), startAt(cells, row) + KEPT_BYTES)),
        );
    } else if (kernels.flagsSeen(cells, count) & WIDE) {
      for (let row = 0; row < count; row++) this.#take(numberAt(cells, row));
    } else {
      clearBounds(this.#type, this.#bounds);
      widenBounds(this.#type, cells, count, this.#bounds);
      for (const bound of numberBoundsAt(this.#bounds)) this.#take(bound);
    }
  }

  /** Gives them as the library takes them, and starts afresh. */
  take(): Statistics {
    const [least, greatest, { kind }] = [this.#least, this.#greatest, this.#type];
    this.#least = this.#greatest = undefined;
    // Nothing shorter is above a value that starts with the highest bytes that it can have.
    const isTooHigh = typeof greatest === 'object' && greatest.length === KEPT_BYTES && greatest[0] >= 0xf4;
    if (least === undefined || isTooHigh) return {};
    // The library takes a decimal's digits as a bigint. A float's least value is -0 where it is 0.
    const given = (value: Value): Value => (kind === 'decimal' ? BigInt(value as Exact) : value);
    return { min_value: kind === 'float' && least === 0 ? -0 : given(least), max_value: given(greatest!) };
  }

  #take(value: Value): void {
    if (this.#least === undefined || isBelow(value, this.#least)) this.#least = value;
    if (this.#greatest === undefined || isBelow(this.#greatest, value)) this.#greatest = value;
  }
}
