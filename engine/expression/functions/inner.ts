// Functions for the expressions that stages generate.
import { textAt } from '../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import {
  addTerms,
  productTerms,
  shorten,
  TERM_BYTES,
  type Terms,
  totalOf,
  varianceOf,
  writeTerms,
} from '../../../partitions/values/float-sum.ts';
import { internal } from '../definition.ts';
import { reserve, written } from '../text-space.ts';

function asBytes(terms: Terms): number {
  const start = reserve(TERM_BYTES * terms.length);
  return written(start, writeTerms(terms, start));
}

/** Room for reading a row's terms, since a window has some in every row. */
const [sums, sumsOfSquares]: Terms[] = [[], []];

export const innerFunctions = [
  internal('.terms(x: float): bytes', { safe: true, run: (x: number) => asBytes([x]) }),
  internal('.squareTerms(x: float): bytes', { safe: true, run: (x: number) => asBytes(productTerms(x, x)) }),
  internal('.sum(terms: bytes): float', {
    checked: true,
    run: (start: number, end: number) => totalOf(addTerms(shorten(sums), start, end)),
  }),
  internal('.variance(count: int, sum: bytes, squares: bytes): float', {
    checked: true,
    run: (count: number, sum: number, sumEnd: number, squares: number, squaresEnd: number) =>
      varianceOf(
        count,
        addTerms(shorten(sums), sum, sumEnd),
        addTerms(shorten(sumsOfSquares), squares, squaresEnd),
      ),
  }),
  internal('.refuse(reason: bytes, hint?: const): test', {
    bind:
      ({ constants: [hint] }) =>
      (start: number, end: number) => {
        throw new BadValue(textAt(start, end), hint);
      },
  }),
];
