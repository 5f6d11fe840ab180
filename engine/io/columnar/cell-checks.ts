// Other programs' types hold values that restage's do not.
import { isUtf8 } from 'node:buffer';
import { type DataType, DATE, holdsBytes, isNumeric, showType } from '../../../config/data-type.ts';
import type { Column } from '../../../partitions/batch/batch.ts';
import { clearBounds, numberBoundsAt, widenBounds } from '../../../partitions/batch/bounds.ts';
import { cellText, endAt, isNullAt, numberAt, setNull, startAt } from '../../../partitions/batch/cells.ts';
import type { Refuse } from '../../../partitions/batch/column-text.ts';
import { allocate, u8 } from '../../../partitions/kernels/heap.ts';
import { BOUND_BYTES } from '../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { rangeTest } from '../../../partitions/values/range.ts';
import type { ValueKind } from './columnar.ts';

export const NOT_TEXT = new BadValue('the text is not valid UTF-8');

export const tooFine = (type: DataType): BadValue =>
  new BadValue(
    `the value is finer than a ${type.name}, which keeps ${type === DATE ? 'days' : 'microseconds'}`,
  );

export const outOfRange = (type: DataType): BadValue =>
  new BadValue(
    type.kind === 'float' ? 'the value is not a finite number' : `the value does not fit ${showType(type)}`,
  );

/** Returns a function that refuses the cells that are no values of a type, and makes them null. `isText`: any text is known to be good. */
export function cellChecker(
  type: DataType,
): (column: Column, count: number, refuse: Refuse, isText: boolean) => void {
  const fits = holdsBytes(type) ? undefined : rangeTest(type);
  const bounds = allocate(2 * BOUND_BYTES);
  const allFit = (column: Column, count: number): boolean => {
    clearBounds(type, bounds);
    widenBounds(type, column, count, bounds);
    return numberBoundsAt(bounds).every(fits!);
  };
  return (column, count, refuse, isText) => {
    if (fits ? allFit(column, count) : isText || type.kind === 'raw') return;
    for (let row = 0; row < count; row++) {
      if (isNullAt(column, row)) continue;
      if (fits ? fits(numberAt(column, row)) : isUtf8(u8.subarray(startAt(column, row), endAt(column, row))))
        continue;
      setNull(column, row);
      refuse(row, fits ? outOfRange(type) : NOT_TEXT);
    }
  };
}

export function cellJson({ type, json }: ValueKind, column: Column, row: number): string {
  const text = cellText(column, row, type);
  if (text === null) return 'null';
  if (json === 'boolean') return String(text === '1');
  return json === 'nested' || isNumeric(type) ? text : JSON.stringify(text);
}

/** A map's key as the name of a member. */
export const memberName = (json: string): string => (json.startsWith('"') ? json : JSON.stringify(json));
