// What a `write` would give its target, worked out with no target at hand.
import { type Field, indexOfColumn } from '../../config/schema.ts';
import { assign } from '../expression/coercion.ts';
import { flagColumnOf } from '../logical/changes.ts';
import { passedThrough } from '../logical/derivations.ts';
import { deriveOrReject, valuesOf } from '../logical/derive.ts';
import { rejectPolicy, type Sifted } from '../logical/rejects.ts';
import type { WriteOptions } from './files/options.ts';
import { loadSchema, plainSchema } from './files/text-format.ts';
import type { Io } from './io.ts';
import { withPartitionValues } from './partition-rows.ts';
import { rowsToWrite } from './rows-to-write.ts';

/** The rows have the target's names for their columns, and those of its partition. Changes to apply keep their flag, last. */
export async function writtenRows(io: Io, options: WriteOptions & { table?: string }): Promise<Sifted> {
  const { from, table, mode, tablePartition } = options;
  const given = io.input(from);
  if (given.blank?.refusal) throw given.blank.refusal;
  if (given.blank) return { rows: given, reject: given };
  const declared = loadSchema(io, options.schema, { ...options, isForWriting: true });
  if (table === undefined) {
    const { rows, reject } = rowsToWrite(io, given, declared, options);
    return { rows: withPartitionValues(io, rows, tablePartition), reject };
  }
  const { matchColumns } = await import('./sql/load/fit.ts');
  const input = withPartitionValues(io, given, tablePartition);
  const isTyped = ({ name }: Field): boolean =>
    mode !== 'apply' && indexOfColumn(declared?.fields ?? [], name) >= 0;
  const columns = matchColumns(io, input, options, declared && plainSchema(declared)).map(
    ({ source, column }) => {
      const value = valuesOf(input)[source];
      const expression = isTyped(input.schema[source]) ? assign(value, column.type, column.nullable) : value;
      return { name: column.name, expression };
    },
  );
  const flag = mode === 'apply' ? [passedThrough(input.schema)[flagColumnOf(input, undefined)]] : [];
  return deriveOrReject(io, input, rejectPolicy(io, given.schema), [...columns, ...flag]);
}
