import { type DataType, showType } from '../../config/data-type.ts';
import { jobError } from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import { repeatedName, requireColumn, type Schema } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { commonType } from '../../partitions/values/cast.ts';
import type { Planner } from './planner.ts';

/** The columns that a setting names. */
export function columnsNamed(
  planner: Planner,
  setting: Path,
  names: string[],
  schema: Schema,
  link?: string,
): number[] {
  return planner.at(setting, () => {
    const twice = repeatedName(names);
    if (twice) throw jobError(`${twice} is named twice`);
    return planner.each(names, (name) => requireColumn(schema, name, link));
  });
}

/** Each of the columns once, in order. */
export function columnSet(...lists: (readonly number[] | undefined)[]): number[] {
  return [...new Set(lists.flatMap((list) => list ?? []))].sort((a, b) => a - b);
}

export function typeInCommon(a: Schema[number], b: Schema[number]): DataType {
  const type = commonType(a.type, b.type);
  if (type) return type;
  throw jobError(`${a.name} is ${showType(a.type)} on one side and ${showType(b.type)} on the other`, {
    hint: 'Give both the same type, in a schema or a transform.',
  });
}

/** The keys by which two links meet. Numbers of different types meet by value. */
export function matchingKeys(
  left: Schema,
  leftColumns: number[],
  right: Schema,
  rightColumns: number[],
): [Key, Key] {
  const types = leftColumns.map((column, at) => typeInCommon(left[column], right[rightColumns[at]]));
  return [
    { columns: leftColumns, types },
    { columns: rightColumns, types },
  ];
}

export function requireDistinctNames(schema: Schema, hint: string): void {
  const twice = repeatedName(schema.map(({ name }) => name));
  if (twice) throw jobError(`the output would have two columns named ${twice}`, { hint });
}

export function showColumns(schema: Schema, columns: readonly number[]): string {
  return columns.map((index) => schema[index].name).join(', ');
}
