import { Gatherer, ORDINAL, placeAt } from '../../partitions/batch/batch.ts';
import { scatter } from '../../partitions/exchange/partitioner.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { defineOperator } from '../contract/operator.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { type Numbering, numberingOf } from './slice.ts';
import { defineStep, type StepFor, UNKNOWN_SPAN } from './step.ts';

/** A row's lot is drawn from its number if there is a numbering, and otherwise from its ordinal. Output `n` takes the lots from `bounds[n]` up to the next. */
const drawOperator = defineOperator<{ bounds: number[]; seed: number; numbering?: Numbering }>(
  'draw rows',
  ({ bounds, seed, numbering }, _, outputs) => {
    const gatherer = new Gatherer();
    let seen = 0;
    return {
      begin: (split) => (seen = numbering?.[split][0] ?? 0),
      push(batch) {
        outputs.forEach((output, index) => {
          const takes = (row: number): boolean => {
            const lot = scatter(numbering ? seen + row : f64[placeAt(batch.places, row) + ORDINAL], seed);
            return lot >= bounds[index] && lot < bounds[index + 1];
          };
          output.push(gatherer.filter(batch, takes));
        });
        seen += batch.count;
      },
    };
  },
);

export const sampleStep: StepFor<NodeKinds['sample']> = ({ bounds, seed }, [input, counts]) => {
  // A sort spaces its ordinals by how it cut its work, which must not show in the result.
  const isNumbered = input.branched || input.span >= UNKNOWN_SPAN;
  return defineStep({
    role: 'operator',
    operator: drawOperator,
    label: 'draw rows by lot',
    needs: [{ order: isNumbered, counts: isNumbered }],
    config: () => ({ bounds, seed, numbering: counts && numberingOf(counts) }),
  });
};
