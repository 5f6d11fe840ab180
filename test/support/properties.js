import fc from 'fast-check';
import { withScope } from '../../partitions/kernels/heap.ts';
import { runs } from './setup.js';

/** Checks a property so many times, each in a scope of its own. */
export const holds = (count, ...args) => {
  const check = args.pop();
  fc.assert(
    fc.property(...args, (...values) => void withScope(() => check(...values))),
    runs(count),
  );
};

export const textOf = (units, maxLength) =>
  fc.array(fc.constantFrom(...units), { maxLength, size: 'max' }).map((parts) => parts.join(''));
