// A sum of floats that loses nothing, so that it is the same in whatever order they come. It is held as terms whose
// bits do not overlap, smallest first (Shewchuk, "Adaptive Precision Floating-Point Arithmetic", 1997).
import { heapView } from '../kernels/heap.ts';

export type Terms = number[];

export const TERM_BYTES = 8;
const SPLITTER = 2 ** 27 + 1;

export function addTerm(terms: Terms, value: number): void {
  let kept = 0;
  for (let index = 0; index < terms.length; index++) {
    const sum = value + terms[index];
    const rounded = sum - value;
    const error = value - (sum - rounded) + (terms[index] - rounded);
    // After an overflow the error is NaN, which is dropped: the sum itself says so from then on.
    if (error) terms[kept++] = error;
    value = sum;
  }
  terms[kept++] = value;
  shorten(terms, kept);
}

/** Setting a list's length is many times slower, and gives up its room. */
export function shorten(terms: Terms, length = 0): Terms {
  while (terms.length > length) terms.pop();
  return terms;
}

/** Adds terms that lie in the heap. */
export function addTerms(terms: Terms, start: number, end: number): Terms {
  for (let at = start; at < end; at += TERM_BYTES) addTerm(terms, heapView.getFloat64(at, true));
  return terms;
}

/** Returns their end. */
export function writeTerms(terms: Terms, at: number): number {
  for (let index = 0; index < terms.length; index++)
    heapView.setFloat64(at + TERM_BYTES * index, terms[index], true);
  return at + TERM_BYTES * terms.length;
}

function highHalf(value: number): number {
  const scaled = SPLITTER * value;
  return scaled - (scaled - value);
}

/** What is lost when a product is rounded. */
function errorOfProduct(a: number, b: number): number {
  const aHigh = highHalf(a);
  const bHigh = highHalf(b);
  return aHigh * bHigh - a * b + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

/** A product, exactly. */
export function productTerms(a: number, b: number): Terms {
  return [errorOfProduct(a, b), a * b];
}

function addProduct(terms: Terms, a: number, b: number): void {
  const error = errorOfProduct(a, b);
  if (error !== 0) addTerm(terms, error);
  addTerm(terms, a * b);
}

/** The float nearest to the sum. */
export function totalOf(terms: Terms): number {
  let total = 0;
  for (let index = terms.length - 1; index >= 0; index--) {
    const sum = total + terms[index];
    const error = terms[index] - (sum - total);
    total = sum;
    if (!error) continue;
    // What looked like a tie, and went to the even side, is settled by the next term.
    const isPastTie =
      Math.sign(error) === Math.sign(terms[index - 1]) && total + 2 * error - total === 2 * error;
    return isPastTie ? total + 2 * error : total;
  }
  return total + 0;
}

const spread: Terms = [];

/** The variance of a sample, from the sums of its values and of their squares. */
export function varianceOf(count: number, sum: Terms, squares: Terms): number {
  shorten(spread);
  for (const term of squares) addProduct(spread, count, term);
  for (const a of sum) for (const b of sum) addProduct(spread, -a, b);
  return Math.max(0, totalOf(spread)) / (count * (count - 1));
}
