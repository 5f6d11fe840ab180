// Each of these widens a pair of bounds to hold a column's values. Nulls count for nothing.
import { BOUND_BYTES, NULL, WIDE } from '../layout';
import { firstLanes, pinned } from './bytes';
import { cellOf, flagsOf, startOf } from './cells';
import { flagsSeen } from './columns';

/** A wide number opens the bound on its side, and on the other counts as the nearest that a double holds. */
export function boundNumbers(column: usize, count: i32, bounds: usize): void {
  let least = load<f64>(bounds);
  let greatest = load<f64>(bounds, BOUND_BYTES);
  let row = 0;
  if (!(flagsSeen(column, count) & (NULL | WIDE))) {
    let lows = f64x2.splat(least);
    let highs = f64x2.splat(greatest);
    for (; row + 2 <= count; row += 2) {
      const two = v128.load(cellOf(column, row));
      lows = f64x2.min(lows, two);
      highs = f64x2.max(highs, two);
    }
    least = min(f64x2.extract_lane(lows, 0), f64x2.extract_lane(lows, 1));
    greatest = max(f64x2.extract_lane(highs, 0), f64x2.extract_lane(highs, 1));
  }
  for (; row < count; row++) {
    const flags = flagsOf(column, row);
    if (flags & NULL) continue;
    let low = load<f64>(cellOf(column, row));
    let high = low;
    if (flags & WIDE) {
      const isNegative = load<i64>(startOf(column, row), 8) < 0;
      low = isNegative ? -Infinity : f64.MAX_SAFE_INTEGER;
      high = isNegative ? f64.MIN_SAFE_INTEGER : Infinity;
    }
    least = min(least, low);
    greatest = max(greatest, high);
  }
  store<f64>(bounds, least);
  store<f64>(bounds, greatest, BOUND_BYTES);
}

export function boundText(column: usize, count: i32, bounds: usize): void {
  // With each half reversed, two words compare as the bytes do.
  const reversed = pinned(i8x16(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8));
  let leastFront = bswap(load<u64>(bounds));
  let leastBack = bswap(load<u64>(bounds, 8));
  let greatestFront = bswap(load<u64>(bounds, BOUND_BYTES));
  let greatestBack = bswap(load<u64>(bounds, BOUND_BYTES + 8));
  for (let row = 0; row < count; row++) {
    if (flagsOf(column, row) & NULL) continue;
    const span = load<u64>(cellOf(column, row));
    const head = v128.and(v128.load(<usize>span), firstLanes(<usize>(span >> 32) - <usize>span));
    const words = i8x16.swizzle(head, reversed);
    const front = <u64>i64x2.extract_lane(words, 0);
    const back = <u64>i64x2.extract_lane(words, 1);
    // Values often equal a bound, so no branch may depend on that.
    if (i32(front < leastFront) | (i32(front == leastFront) & i32(back < leastBack))) {
      leastFront = front;
      leastBack = back;
      v128.store(bounds, head);
    }
    if (i32(front > greatestFront) | (i32(front == greatestFront) & i32(back > greatestBack))) {
      greatestFront = front;
      greatestBack = back;
      v128.store(bounds, head, BOUND_BYTES);
    }
  }
}
