// Where functions put the text that they make. It lasts until the end of the batch.
import { limits } from '../../config/limits.ts';
import type { Arena } from '../../partitions/kernels/arena.ts';
import { i32 } from '../../partitions/kernels/heap.ts';
import { kernels } from '../../partitions/kernels/kernels.ts';
import { RESULT_END } from '../../partitions/kernels/layout.ts';
import { BadValue } from '../../partitions/values/bad-value.ts';

/** Whoever runs a loop first points this at an arena of its own. */
export const space = { arena: undefined as unknown as Arena };

export function requireTextSize(bytes: number): void {
  if (bytes > limits.recordBytesMax) throw new BadValue('the text would be larger than a record may be');
}

/** Room for a result of up to this size. */
export function reserve(bytes: number): number {
  requireTextSize(bytes);
  return space.arena.reserve(bytes);
}

/** Returns text that was written into reserved room. */
export function written(start: number, end: number): number {
  space.arena.next = end;
  return slice(start, end);
}

/** Returns text that already exists. */
export function slice(start: number, end: number): number {
  i32[RESULT_END] = end;
  return start;
}

export function copied(start: number, end: number): number {
  const copy = reserve(end - start);
  return written(copy, kernels.copyBytes(copy, start, end - start));
}

export function stored(text: string): number {
  requireTextSize(text.length);
  return slice(space.arena.store(text), space.arena.next);
}
