// Dynamic arrays: text whose fields hold values, which hold subvalues.
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { FIELD_MARK, SUBVALUE_MARK, VALUE_MARK } from '../../../partitions/values/codes/code.ts';
import { type FunctionDefinition, internal } from '../definition.ts';
import { requireTextSize } from '../text-space.ts';

const MARKS = [FIELD_MARK, VALUE_MARK, SUBVALUE_MARK];

/** Zeros at the end mean the whole of the level above. One before a deeper position means 1. */
function pathOf(positions: number[]): number[] {
  return positions.slice(0, positions.findLastIndex((at) => at !== 0) + 1).map((at) => at || 1);
}

function extract(array: string, ...positions: number[]): string {
  return pathOf(positions).reduce((text, at, level) => text.split(MARKS[level])[at - 1] ?? '', array);
}

/** Changes the list that holds the element at a path. A position below 0 is a new last element. */
function edited(
  text: string,
  [at, ...deeper]: number[],
  change: (pieces: string[], index: number) => void,
  level = 0,
): string {
  const pieces = text === '' ? [] : text.split(MARKS[level]);
  const index = at < 0 ? pieces.length : at - 1;
  requireTextSize(index);
  while (pieces.length < index) pieces.push('');
  if (deeper.length === 0) change(pieces, index);
  else pieces[index] = edited(pieces[index] ?? '', deeper, change, level + 1);
  return pieces.join(MARKS[level]);
}

function remove(array: string, ...positions: number[]): string {
  const path = pathOf(positions);
  if (path.length === 0) return '';
  const exists = path.every(
    (at, level) => at > 0 && at <= extract(array, ...path.slice(0, level)).split(MARKS[level]).length,
  );
  return exists ? edited(array, path, (pieces, index) => pieces.splice(index, 1)) : array;
}

/** The new element comes last, after one, two or three positions. */
function storing(name: string, replaced: number): FunctionDefinition[] {
  const run = (array: string, ...rest: (number | string)[]): string => {
    const element = rest.pop() as string;
    const path = pathOf(rest as number[]);
    if (path.length > 0)
      return edited(array, path, (pieces, index) => pieces.splice(index, replaced, element));
    if (replaced === 0) throw new BadValue('Insert needs a position other than 0');
    return element;
  };
  return ['', 'value: int, ', 'value: int, subvalue: int, '].map((positions) =>
    internal(`${name}(array: string, field: int, ${positions}new: string): string`, { run }),
  );
}

const ELEMENT = 'array: string, field: int, value?: int, subvalue?: int';

export const arrayFunctions = [
  internal(`Extract(${ELEMENT}): string`, { safe: true, run: extract }),
  internal(`Delete(${ELEMENT}): string`, { safe: true, run: remove }),
  ...storing('Replace', 1),
  ...storing('Insert', 0),
];
