import { type DataType, holdsBytes } from '../../config/data-type.ts';
import { runError } from '../../config/diagnostics.ts';
import { type Schema, VALUE_MISSING } from '../../config/schema.ts';
import { Arena } from '../kernels/arena.ts';
import { i32, kernels } from '../kernels/kernels.ts';
import { IS_DESCENDING, IS_TEXT, MISSING, NUMBER_PART_BYTES } from '../kernels/layout.ts';
import { type Batch, type Column, ColumnList, EMPTIES, newColumn, originOf } from './batch.ts';
import { flagsAt } from './cells.ts';
import { columnCaster, type ColumnCaster } from './column-cast.ts';
import { inCapitals, nullMarks } from './key-parts.ts';

export interface Key {
  columns: number[];
  /** The types in which it meets another link's key, where they are not the columns' own. */
  types?: DataType[];
  descending?: boolean[];
  /** The text columns whose letter case is ignored. */
  caseless?: boolean[];
  /** The columns in which null is above every value, and not below. */
  nullsHigh?: boolean[];
  /** Allows masked cells that have no value. They count as null. */
  mayBeMissing?: boolean;
  /** For an exchange: its one column holds keys that are encoded already. */
  isEncoded?: boolean;
}

export function missingValueError(column: string, origin: number): Error {
  return runError(`${column}: its value is needed here, but the change file only says that it is unchanged`, {
    origins: [origin],
    hint: `Add ${column} to keep in the compare that wrote the file.`,
  });
}

/** Stops the run if any of these columns has a masked cell with no value behind it. */
export function requireValues(batch: Batch, schema: Schema, indexes: readonly number[]): void {
  for (const index of indexes) {
    const column = batch.columns[index];
    if (schema[index].mask !== VALUE_MISSING || !(kernels.flagsSeen(column, batch.count) & MISSING)) continue;
    let row = 0;
    while (!(flagsAt(column, row) & MISSING)) row++;
    throw missingValueError(schema[index].name, originOf(batch, row));
  }
}

/** Turns some columns into one column of keys, whose bytes are equal and ordered as the values are. */
export class KeyEncoder {
  readonly #schema: Schema;
  readonly #required: number[];
  readonly #casters: ColumnCaster[];
  readonly #isNumeric: boolean;
  readonly #list: ColumnList;
  readonly #keys = newColumn();
  readonly #arena = new Arena();

  constructor(schema: Schema, { columns, types, descending, caseless, nullsHigh, mayBeMissing }: Key) {
    this.#schema = schema;
    this.#required = mayBeMissing ? [] : columns;
    const parts = columns.flatMap((index, at) => {
      const { type } = schema[index];
      const direction = descending?.[at] ? IS_DESCENDING : 0;
      const value = {
        cast: caseless?.[at] ? inCapitals(index) : columnCaster(schema, index, types?.[at] ?? type),
        mark: (holdsBytes(type) ? IS_TEXT : 0) + direction,
      };
      return nullsHigh?.[at] ? [{ cast: nullMarks(index), mark: direction }, value] : [value];
    });
    this.#isNumeric = parts.every(({ mark }) => !(mark & IS_TEXT));
    this.#casters = parts.map(({ cast }) => cast);
    this.#list = new ColumnList(
      [...parts.keys()],
      parts.map(({ mark }) => mark),
    );
  }

  /** A key has the NULL flag if any of its parts is null. The result is valid until the next. */
  encode(batch: Batch): Column {
    const width = this.#casters.length;
    if (width === 0) return EMPTIES;
    requireValues(batch, this.#schema, this.#required);
    const columns = this.#casters.map((cast) => cast(batch));
    const parts = this.#list.addressFor(columns);
    this.#arena.reset();
    if (this.#isNumeric && columns.every((column) => kernels.flagsSeen(column, batch.count) === 0)) {
      const size = NUMBER_PART_BYTES * width;
      const start = this.#arena.take(size * batch.count);
      for (let at = 0; at < width; at++)
        kernels.encodeNumbers(i32[(parts >> 2) + at], batch.count, start + NUMBER_PART_BYTES * at, size);
      kernels.spanEvenly(this.#keys, batch.count, start, size);
      return this.#keys;
    }
    this.#arena.fill(batch.count, (row, out, limit) =>
      kernels.encodeKeys(parts, width, row, batch.count, this.#keys, out, limit),
    );
    return this.#keys;
  }
}
