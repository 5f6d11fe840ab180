// The least and the greatest value of some rows of a column. kernels/layout.ts has their form in the heap.
import { type DataType, holdsBytes } from '../../config/data-type.ts';
import { type Address, f64, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BOUND_BYTES } from '../kernels/layout.ts';
import type { Exact } from '../values/exact.ts';
import type { Column } from './batch.ts';

/** No value lies outside them. Where there is none, the first is above the second. */
export type Bounds = [least: Exact, greatest: Exact] | [least: Uint8Array, greatest: Uint8Array];

export const compareBounds = (a: Bounds[number], b: Bounds[number]): number =>
  a instanceof Uint8Array || b instanceof Uint8Array
    ? Buffer.compare(a as Uint8Array, b as Uint8Array)
    : Number(a > b) - Number(a < b);

export function clearBounds(type: DataType, at: Address): void {
  u8.fill(0, at, at + 2 * BOUND_BYTES);
  if (holdsBytes(type)) u8.fill(0xff, at, at + BOUND_BYTES);
  else [f64[at >> 3], f64[(at + BOUND_BYTES) >> 3]] = [Infinity, -Infinity];
}

/** Makes them hold any text. */
export function openTextBounds(at: Address): void {
  u8.fill(0, at, at + BOUND_BYTES).fill(0xff, at + BOUND_BYTES, at + 2 * BOUND_BYTES);
}

export function widenBounds(type: DataType, column: Column, count: number, at: Address): void {
  (holdsBytes(type) ? kernels.boundText : kernels.boundNumbers)(column, count, at);
}

export const numberBoundsAt = (at: Address): [number, number] => [f64[at >> 3], f64[(at + BOUND_BYTES) >> 3]];

/** A text may go on after the bytes that are kept, but not with 0xff, which UTF-8 never has. So raw values have no bounds. */
export function boundsAt(type: DataType, at: Address): Bounds | undefined {
  if (type.kind !== 'text') return holdsBytes(type) ? undefined : numberBoundsAt(at);
  const least = u8.slice(at, at + BOUND_BYTES);
  return [
    least.subarray(0, least.findLastIndex(Boolean) + 1),
    Uint8Array.of(...u8.subarray(at + BOUND_BYTES, at + 2 * BOUND_BYTES), 0xff),
  ];
}
