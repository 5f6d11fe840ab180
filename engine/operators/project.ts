import type { Schema } from '../../config/schema.ts';
import { newPlaces, NULLS, ORDINAL, placeAt } from '../../partitions/batch/batch.ts';
import { columnCaster } from '../../partitions/batch/column-cast.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { kernels } from '../../partitions/kernels/kernels.ts';
import { PLACE_BYTES } from '../../partitions/kernels/layout.ts';
import { defineOperator } from '../contract/operator.ts';
import type { NodeKinds, ColumnSources } from '../logical/nodes.ts';
import { defineStep, SCATTERED, type StepFor } from './step.ts';

/** Moves rows later in the order of a link that has other rows before them. */
export function shiftOrdinals(places: number, count: number, by: number): void {
  for (let row = 0; row < count; row++) f64[placeAt(places, row) + ORDINAL] += by;
}

interface ProjectConfig {
  from: Schema;
  to: Schema;
  sources: ColumnSources;
  shift: number;
}

const projectOperator = defineOperator<ProjectConfig>(
  'project',
  ({ from, to, sources, shift }, _, [output]) => {
    const casters = sources.map((source, index) =>
      typeof source === 'number' && output.projection.includes(index)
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
  },
);

export const projectStep: StepFor<NodeKinds['project']> = (
  { orderOf, outputs: [{ schema, sources }] },
  [input],
  run,
) =>
  defineStep({
    role: 'operator',
    operator: projectOperator,
    label: 'arrange the columns',
    needs: [{ order: orderOf && run.streamOf(orderOf).ordered }],
    ignoresOrdinals: true,
    canBePulled: true,
    config: () => ({ from: input.schema, to: schema, sources: sources!, shift: 0 }),
  });

export const unionStep: StepFor<NodeKinds['union']> = ({ sources, outputs: [{ schema }] }, inputs) => {
  const spanOf = (count: number): number => inputs.slice(0, count).reduce((sum, { span }) => sum + span, 0);
  return defineStep({
    role: 'operator',
    operator: projectOperator,
    label: 'add to the union',
    reads: ([projection = []]) => sources.map((own) => projection.flatMap((index) => own[index] ?? [])),
    // Each input's rows come in a phase of their own, and no state lasts from one phase to the next.
    gives: {
      ...SCATTERED,
      branched: inputs.some(({ branched }) => branched),
      span: spanOf(inputs.length),
      bytes: () => inputs.reduce((sum, { bytes }) => sum + bytes(), 0),
    },
    config: (input) => ({
      from: inputs[input].schema,
      to: schema,
      sources: sources[input],
      shift: spanOf(input),
    }),
  });
};
