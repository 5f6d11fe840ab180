import { type Address, i32 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';

/** How many of some sorted things come before the first that is not below a bound. */
export function countWhile(count: number, isBelow: (index: number) => boolean): number {
  let [first, last] = [0, count];
  while (first < last) {
    const middle = (first + last) >> 1;
    if (isBelow(middle)) first = middle + 1;
    else last = middle;
  }
  return first;
}

/** How many of some sorted packed rows come before another. */
export const countBelow = (bound: Address, addresses: Address, count: number): number =>
  countWhile(count, (row) => kernels.compareRows(i32[(addresses >> 2) + row], bound) < 0);
