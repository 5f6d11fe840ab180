// The one place where generated text becomes a function.
import { numberAt, setNumber, setSpan } from '../../partitions/batch/cells.ts';
import { f64, i32, textAt, u8 } from '../../partitions/kernels/heap.ts';
import { kernels } from '../../partitions/kernels/kernels.ts';
import { BadValue } from '../../partitions/values/bad-value.ts';
import { add, multiply, subtract } from '../../partitions/values/exact.ts';
import type { Generator } from './generator.ts';
import { space, stored } from './text-space.ts';

const RUNTIME = {
  add,
  BadValue,
  f64,
  i32,
  kernels,
  multiply,
  numberAt,
  setNumber,
  setSpan,
  space,
  stored,
  subtract,
  textAt,
  u8,
};

let compiled = 0;

/** The function's first argument must be `columns`: a `ColumnList` of those that the generator lists. */
export function compile<Loop>({ lines, slots, columns }: Generator, params: string): Loop {
  const source = [
    // V8 shares type feedback between functions with the same text, so each gets a comment of its own.
    `'use strict'; // ${compiled++}`,
    `const { ${Object.keys(RUNTIME).join(', ')} } = runtime;`,
    `const [${slots.map((_, slot) => `k${slot}`).join(', ')}] = slots;`,
    `return function loop(${params}) {`,
    ...columns.map((_, index) => `const c${index} = i32[(columns >> 2) + ${index}];`),
    ...lines,
    '};',
  ];
  return new Function('runtime', 'slots', source.join('\n'))(RUNTIME, slots) as Loop;
}
