// Sorting, in two phases: each task sorts its rows into runs, then each task merges one range of all the runs.
import { BRANCH, ORDINAL, placeAt } from '../../partitions/batch/batch.ts';
import { type Key, KeyEncoder } from '../../partitions/batch/key-encoder.ts';
import { RowPacker, type RowShape, RowUnpacker } from '../../partitions/exchange/packed-rows.ts';
import { cutIntoRanges, readRange, type SortedRange } from '../../partitions/exchange/ranges.ts';
import { bytesOf } from '../../partitions/exchange/run-file.ts';
import { type SortedRun, Sorter } from '../../partitions/exchange/sorter.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { defineOperator } from '../contract/operator.ts';
import { showColumns } from '../logical/columns.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { carriedBy, defineStep, resultsOf, type StepFor, UNKNOWN_SPAN } from './step.ts';

const RANGE_BYTES = 16 * 1024 * 1024;
/** Every range reads a little of every run beyond its own share, so more ranges than this cost more than they save. */
const RANGES_MAX = 64;

const sortSink = defineOperator<{ shape: RowShape; key: Key }, never, SortedRun[]>(
  'sort runs',
  ({ shape, key }, task) => {
    const encoder = new KeyEncoder(shape.schema, key);
    const packer = new RowPacker(shape);
    const sorter = new Sorter(task);
    return { push: (batch) => sorter.add(packer, batch, encoder.encode(batch)), end: () => sorter.toRuns() };
  },
);

const mergeSource = defineOperator<{ shape: RowShape }, SortedRange & { firstOrdinal?: number }>(
  'merge runs',
  ({ shape }, task, [output]) => {
    const unpacker = new RowUnpacker(shape);
    return {
      read(range) {
        let ordinal = output.needsOrdinals ? range.firstOrdinal : undefined;
        readRange(task, range, (addresses, count) => {
          const batch = unpacker.unpack(addresses, count);
          for (let row = 0; ordinal !== undefined && row < count; row++) {
            f64[placeAt(batch.places, row) + ORDINAL] = ordinal++;
            f64[placeAt(batch.places, row) + BRANCH] = 0;
          }
          output.push(batch);
        });
      },
    };
  },
);

export const sortRunsStep: StepFor<{ key: Key }> = ({ key, outputs }, [{ schema }]) =>
  defineStep({
    role: 'sink',
    operator: sortSink,
    label: key.columns.length > 0 ? `sort by ${showColumns(schema, key.columns)}` : 'restore the order',
    uses: key.columns,
    scratchFiles: (runs) => runs,
    config: () => ({ shape: { schema, columns: outputs[0].projection! }, key }),
  });

export const sortStep: StepFor<NodeKinds['sort']> = ({ key }, [input], { job, nodes }) => {
  const reorders = key.columns.length > 0;
  return defineStep({
    role: 'source',
    operator: mergeSource,
    label: 'merge sorted runs',
    needs: [{ sortedRuns: key }],
    gives: {
      ordered: true,
      partitioning: undefined,
      ...(reorders && { branched: false, span: UNKNOWN_SPAN }),
    },
    config: () => ({ shape: carriedBy(input) }),
    splits() {
      const all = resultsOf<SortedRun[]>(input).flat();
      const wanted = Math.ceil(bytesOf(all) / (job.tuning.splitBytes ?? RANGE_BYTES));
      const ranges = cutIntoRanges(all, Math.min(wanted, Math.max(RANGES_MAX, 2 * nodes.length)));
      const share = Math.floor(UNKNOWN_SPAN / ranges.length);
      return ranges.map((range, index) => ({
        data: { ...range, firstOrdinal: reorders ? index * share : undefined },
        bytes: bytesOf(range.chunks),
      }));
    },
  });
};
