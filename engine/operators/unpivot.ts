import type { Schema } from '../../config/schema.ts';
import {
  type Batch,
  BRANCH,
  branchOf,
  Gatherer,
  newColumn,
  newRowList,
  placeAt,
} from '../../partitions/batch/batch.ts';
import { copyCell, setSpan } from '../../partitions/batch/cells.ts';
import { columnCaster } from '../../partitions/batch/column-cast.ts';
import { allocateBytes, f64, i32 } from '../../partitions/kernels/heap.ts';
import { defineOperator } from '../contract/operator.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { defineStep, type StepFor } from './step.ts';

const unpivotOperator = defineOperator<NodeKinds['unpivot'] & { schema: Schema }>(
  'unpivot',
  ({ schema, kept, spread }, task, [output]) => {
    const children = spread[0].sources.length;
    const casters = spread.map(({ field, sources }) =>
      sources.map((source) => columnCaster(schema, source, field.type)),
    );
    const labels = spread[0].sources.map((source) => {
      const name = Buffer.from(schema[source].name);
      return { start: allocateBytes(name), size: name.length };
    });
    const [gatherer, parents, values] = [new Gatherer(), newRowList(), spread.map(newColumn)];
    const [numbers, names] = [newColumn(), newColumn()];
    const send = (batch: Batch, sources: number[][], first: number, count: number): void => {
      for (let row = 0; row < count; row++) i32[(parents >> 2) + row] = Math.floor((first + row) / children);
      const keptColumns = kept.map((index) => batch.columns[index]);
      const { columns, places } = gatherer.gather({ ...batch, columns: keptColumns }, parents, count);
      for (let row = 0; row < count; row++) {
        const child = (first + row) % children;
        for (let at = 0; at < values.length; at++)
          copyCell(sources[at][child], i32[(parents >> 2) + row], values[at], row);
        f64[placeAt(places, row) + BRANCH] = branchOf(f64[placeAt(places, row) + BRANCH], child);
        f64[(numbers >> 3) + row] = child + 1;
        setSpan(names, row, labels[child].start, labels[child].start + labels[child].size);
      }
      output.push({ count, columns: [...columns, ...values, numbers, names], places });
    };
    return {
      push(batch) {
        const sources = casters.map((own) => own.map((cast) => cast(batch)));
        const total = batch.count * children;
        for (let first = 0; first < total; first += task.batchRows)
          send(batch, sources, first, Math.min(task.batchRows, total - first));
      },
    };
  },
);

export const unpivotStep: StepFor<NodeKinds['unpivot']> = ({ kept, spread }, [{ schema, bytes }]) =>
  defineStep({
    role: 'operator',
    operator: unpivotOperator,
    label: 'turn columns into rows',
    uses: spread.flatMap(({ sources }) => sources),
    gives: { branched: true, bytes: () => bytes() * spread[0].sources.length },
    config: () => ({ schema, kept, spread }),
  });
