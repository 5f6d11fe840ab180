// Sorting, in two phases: each task sorts its rows into runs, then each task merges one range of all the runs.
import { type Batch, BRANCH, ORDINAL, placeAt } from '../../partitions/batch/batch.ts';
import { type Key, KeyEncoder } from '../../partitions/batch/key-encoder.ts';
import { RowPacker, type RowShape, RowUnpacker } from '../../partitions/exchange/packed-rows.ts';
import { cutIntoRanges, readRange, type SortedRange } from '../../partitions/exchange/ranges.ts';
import { bytesOf } from '../../partitions/exchange/run-file.ts';
import { type SortedRun, Sorter } from '../../partitions/exchange/sorter.ts';
import { f64 } from '../../partitions/kernels/heap.ts';
import { defineOperator } from '../contract/operator.ts';
import { showColumns } from '../logical/columns.ts';
import type { NodeKinds } from '../logical/nodes.ts';
import { carriedBy, defineStep, resultsOf, type StageRun, type StepFor, UNKNOWN_SPAN } from './step.ts';

const RANGE_BYTES = 16 * 1024 * 1024;
/** Every range reads a little of every run beyond its own share, so more ranges than this cost more than they save. */
const RANGES_MAX = 64;

export const rangeCountFor = (runs: SortedRun[], { job, nodes }: StageRun): number =>
  Math.min(
    Math.ceil(bytesOf(runs) / (job.tuning.splitBytes ?? RANGE_BYTES)),
    Math.max(RANGES_MAX, 2 * nodes.length),
  );

/** Rows in a new order get new ordinals. Each range has an equal share of them. */
export const REORDERED = { branched: false, span: UNKNOWN_SPAN };

export const firstOrdinalOf = (range: number, ranges: number): number =>
  range * Math.floor(UNKNOWN_SPAN / ranges);

/** Returns the next ordinal. */
export function numberInOrder({ count, places }: Batch, ordinal: number): number {
  for (let row = 0; row < count; row++) {
    f64[placeAt(places, row) + ORDINAL] = ordinal++;
    f64[placeAt(places, row) + BRANCH] = 0;
  }
  return ordinal;
}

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
          if (ordinal !== undefined) ordinal = numberInOrder(batch, ordinal);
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

export const sortStep: StepFor<NodeKinds['sort']> = ({ key }, [input], run) => {
  const reorders = key.columns.length > 0;
  return defineStep({
    role: 'source',
    operator: mergeSource,
    label: 'merge sorted runs',
    needs: [{ sortedRuns: key }],
    gives: {
      ordered: true,
      partitioning: undefined,
      ...(reorders && REORDERED),
    },
    config: () => ({ shape: carriedBy(input) }),
    splits() {
      const all = resultsOf<SortedRun[]>(input).flat();
      const ranges = cutIntoRanges(all, rangeCountFor(all, run));
      return ranges.map((range, index) => ({
        data: { ...range, firstOrdinal: reorders ? firstOrdinalOf(index, ranges.length) : undefined },
        bytes: bytesOf(range.chunks),
      }));
    },
  });
};
