// Nodes that order, number and choose rows.
import { INT64 } from '../../config/data-type.ts';
import type { Schema } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import type { SortKey } from '../../partitions/dataset/descriptor.ts';
import type { Keyed } from './join.ts';
import { derivedShape, type Link, NO_ROWS, widenedShape } from './link.ts';
import type { NodeKinds } from './nodes.ts';
import type { Planner } from './planner.ts';

export function sortKeysOf(schema: Schema, key: Key): SortKey[] {
  return key.columns.map((index, at) => ({
    column: schema[index].name,
    descending: !!key.descending?.[at],
    ...(key.caseless?.[at] && { caseless: true }),
    ...(key.nullsHigh?.[at] && { nullsHigh: true }),
  }));
}

/** From here on, this is the rows' order. */
export function addSort(planner: Planner, input: Link, key: Key): Link {
  const sortedBy = sortKeysOf(input.schema, key);
  return planner.add({ kind: 'sort', key }, [input], { ...derivedShape(input), sortedBy });
}

export function slice(planner: Planner, input: Link, rows: NodeKinds['slice']): Link {
  return planner.add({ kind: 'slice', ...rows }, [input]);
}

export const NUMBER_COLUMN = '@number';

/** Adds a last column that numbers each key's rows from 0, in their order. */
export function numberRows(planner: Planner, input: Link, key: Key): Link {
  const shape = widenedShape(input, [{ name: NUMBER_COLUMN, type: INT64, nullable: false }]);
  return planner.add({ kind: 'rowNumber', key }, [input], shape);
}

/** Both links keep the input's order. */
export function distinct(
  planner: Planner,
  input: Link,
  rules: NodeKinds['distinct'],
): { winners: Link; losers: Link } {
  const shapes = [derivedShape(input), { ...derivedShape(input), losses: [] }];
  const [winners, losers] = planner.addFork({ kind: 'distinct', ...rules }, [input], shapes);
  return { winners, losers };
}

/** Fails the run if a link has a key twice. Null keys match nothing, so they may repeat. */
export function requireUniqueKeys(planner: Planner, { link, key, name }: Keyed): void {
  planner.add({ kind: 'requireUnique', key, name }, [numberRows(planner, link, { columns: key })], NO_ROWS);
}
