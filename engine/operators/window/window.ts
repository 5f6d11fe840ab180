// Adds to each row values that are made of the other rows of its group. The rows are merged from sorted runs, as in a sort.
import { showType } from '../../../config/data-type.ts';
import { runError } from '../../../config/diagnostics.ts';
import type { Field } from '../../../config/schema.ts';
import { type Batch, type Column, originOf } from '../../../partitions/batch/batch.ts';
import { isNullAt, numberAt } from '../../../partitions/batch/cells.ts';
import { readRange } from '../../../partitions/exchange/ranges.ts';
import { bytesOf } from '../../../partitions/exchange/run-file.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { WIDE } from '../../../partitions/kernels/layout.ts';
import { rangeTest } from '../../../partitions/values/range.ts';
import { defineOperator } from '../../contract/operator.ts';
import { showColumns } from '../../logical/columns.ts';
import type { NodeKinds } from '../../logical/nodes.ts';
import { firstOrdinalOf, numberInOrder, REORDERED } from '../sort.ts';
import { defineStep, resultsOf, type StepFor } from '../step.ts';
import { argumentsOf, windowConfig, type WindowConfig } from './config.ts';
import { cutsFor, type WindowRange } from './cuts.ts';
import type { Summary } from './folds.ts';
import { RangeWindow } from './range-window.ts';

/** A sum's type holds any that a double does. */
function requireFit(batch: Batch, sums: Column, { name, type }: Field): void {
  if (!(kernels.flagsSeen(sums, batch.count) & WIDE)) return;
  const fits = rangeTest(type);
  for (let row = 0; row < batch.count; row++)
    if (!isNullAt(sums, row) && !fits(numberAt(sums, row)))
      throw runError(`${name}: the sum does not fit ${showType(type)}`, { origins: [originOf(batch, row)] });
}

const windowOperator = defineOperator<WindowConfig, WindowRange<Summary> & { firstOrdinal: number }>(
  'window',
  (config, task, [output]) => ({
    read(range) {
      const { schema } = config.shape;
      let ordinal = range.firstOrdinal;
      const window = new RangeWindow(config, task, range, (batch) => {
        config.functions.forEach((own, index) => {
          if (own.kind === 'sum') requireFit(batch, batch.columns[schema.length + index], schema[own.column]);
        });
        if (output.needsOrdinals) ordinal = numberInOrder(batch, ordinal);
        output.push(batch);
      });
      readRange(task, range.rows, (addresses, count) => window.add(addresses, count));
      window.end();
    },
  }),
);

/** The optimiser gives it a second input, with the summaries of the groups that are cut. */
export const windowStep: StepFor<NodeKinds['window']> = (node, [sorted, summarised], run) =>
  defineStep({
    role: 'source',
    operator: windowOperator,
    label: `window over ${node.groupedBy > 0 ? `each ${showColumns(sorted.schema, node.key.columns.slice(0, node.groupedBy))}` : 'all the rows'}`,
    needs: [{ sortedRuns: node.key }],
    uses: argumentsOf(node.functions),
    gives: { ordered: true, partitioning: undefined, ...REORDERED },
    config: () => windowConfig(node, sorted),
    splits() {
      const summaries = resultsOf<Summary[]>(summarised).flat();
      const summariesOf = (pieces: number[]): Summary[] => pieces.map((piece) => summaries[piece]);
      return cutsFor(node, sorted, run).ranges.map(({ earlier, lastGroup, ...range }, index, all) => ({
        data: {
          ...range,
          earlier: earlier && summariesOf(earlier),
          lastGroup: lastGroup && { ...lastGroup, pieces: summariesOf(lastGroup.pieces) },
          firstOrdinal: firstOrdinalOf(index, all.length),
        },
        bytes: bytesOf(range.rows.chunks),
      }));
    },
  });
