import type { Schema } from '../../config/schema.ts';
import { NULLS, newPlaces, ORDINAL, placeAt } from '../../partitions/batch/batch.ts';
import { columnCaster } from '../../partitions/batch/column-cast.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { kernels } from '../../partitions/kernels/kernels.ts';
import { PLACE_BYTES } from '../../partitions/kernels/layout.ts';
import { isHeldAlike } from '../../partitions/values/cast.ts';
import { derivedShape, type Link } from '../contract/link.ts';
import { definePart } from '../contract/part.ts';
import type { Planner } from '../contract/planner.ts';

/** Moves rows later in the order of a link that has other rows before them. */
export function shiftOrdinals(places: number, count: number, by: number): void {
  for (let row = 0; row < count; row++) f64[placeAt(places, row) + ORDINAL] += by;
}

interface ConformConfig {
  from: Schema;
  to: Schema;
  sources: (number | null)[];
  shift: number;
}

const conformOperator = definePart<ConformConfig>('conform', ({ from, to, sources, shift }, _, [output]) => {
  const casters = sources.map((source, index) =>
    source !== null && output.wanted.includes(index)
      ? columnCaster(from, source, to[index].type)
      : () => NULLS,
  );
  const shifted = newPlaces();
  return {
    push(batch) {
      if (shift > 0) {
        kernels.copyBytes(shifted, batch.places, PLACE_BYTES * batch.count);
        shiftOrdinals(shifted, batch.count, shift);
      }
      output.push({
        count: batch.count,
        columns: casters.map((cast) => cast(batch)),
        places: shift > 0 ? shifted : batch.places,
      });
    },
  };
});

/** A link's rows under another schema, whose types are no narrower. A column with no source is null. */
export function conform(
  planner: Planner,
  input: Link,
  schema: Schema,
  sources: (number | undefined)[],
  shift = 0,
): Link {
  const shape = derivedShape(input, schema, sources);
  const keepsKey = shape.partitioning?.key.every((index) =>
    isHeldAlike(schema[index].type, input.schema[sources[index]!].type),
  );
  return planner.operator({
    part: conformOperator,
    label: 'arrange the columns',
    isTappable: true,
    input,
    outputs: [
      { ...shape, span: input.span + shift, partitioning: keepsKey ? shape.partitioning : undefined },
    ],
    reads: ([wanted]) => (wanted ?? []).flatMap((index) => sources[index] ?? []),
    config: () => ({
      from: input.schema,
      to: schema,
      sources: sources.map((source) => source ?? null),
      shift,
    }),
  }).links[0];
}
