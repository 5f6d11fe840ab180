// The functions behind conversions that involve text.
import type { DataType } from '../../config/data-type.ts';
import { heapBuffer, textAt, u8 } from '../../partitions/kernels/heap.ts';
import { casterFor } from '../../partitions/values/cast.ts';
import { formatterFor, parserFor, rawFromHex, tooLong } from '../../partitions/values/value-text.ts';
import type { Implementation } from './definition.ts';
import { intoText, strictly } from './functions/conversions.ts';
import { reserve, slice, stored, written } from './text-space.ts';

function hexToRaw(start: number, end: number): number {
  const bytes = rawFromHex(textAt(start, end));
  const result = reserve(bytes.length);
  u8.set(bytes, result);
  return written(result, result + bytes.length);
}

/** Converts between types whose values are stored differently. `lengthCheck` checks lengths. */
export function converterFor(from: DataType, to: DataType): Implementation | undefined {
  if (from.kind === to.kind && ['text', 'raw', 'date', 'time', 'timestamp'].includes(to.kind))
    return undefined;
  if (from.kind === 'raw')
    return (start: number, end: number) => stored(heapBuffer.toString('hex', start, end));
  if (to.kind === 'raw') return hexToRaw;
  if (from.kind === 'text') return strictly(parserFor(to), to);
  return to.kind === 'text' ? intoText(formatterFor(from)) : casterFor(from, to);
}

export function lengthCheck(type: DataType): (start: number, end: number) => number {
  return (start, end) => {
    const bad = tooLong(start, end, type);
    if (bad) throw bad;
    return slice(start, end);
  };
}

export function isBlankText(start: number, end: number): boolean {
  while (start < end && u8[start] === 32) start++;
  return start === end;
}
