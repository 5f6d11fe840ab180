import type { DataType } from '../../config/data-type.ts';
import { runError } from '../../config/diagnostics.ts';
import type { Schema } from '../../config/schema.ts';
import { Arena } from '../kernels/arena.ts';
import { NULL, WIDE } from '../kernels/layout.ts';
import { BadValue } from '../values/bad-value.ts';
import { casterFor, isHeldAlike } from '../values/cast.ts';
import { type Batch, type Column, newColumn, originOf } from './batch.ts';
import { flagsAt, numberAt, setNumber } from './cells.ts';

/** Gives one column of a batch in another type. The result is valid until the next. */
export type ColumnCaster = (batch: Batch) => Column;

/** For widening a column to the type that it has in common with another. */
export function columnCaster(schema: Schema, index: number, to: DataType): ColumnCaster {
  const { name, type } = schema[index];
  if (isHeldAlike(type, to)) return (batch) => batch.columns[index];
  const cast = casterFor(type, to)!;
  const [result, arena] = [newColumn(), new Arena()];
  return (batch) => {
    const column = batch.columns[index];
    arena.reset();
    for (let row = 0; row < batch.count; row++) {
      const flags = flagsAt(column, row) & ~WIDE;
      try {
        setNumber(result, row, flags & NULL ? 0 : cast(numberAt(column, row)), arena, flags);
      } catch (bad) {
        throw bad instanceof BadValue
          ? runError(`${name}: ${bad.reason}`, { origins: [originOf(batch, row)] })
          : bad;
      }
    }
    return result;
  };
}
