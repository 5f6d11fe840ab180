// Keeps rows as they come, split by split, so that a replay need not make them again.
import { EMPTIES } from '../../partitions/batch/batch.ts';
import { RowPacker, type RowShape } from '../../partitions/exchange/packed-rows.ts';
import { bytesOf, type Chunk, RunWriter } from '../../partitions/exchange/run-file.ts';
import { defineOperator } from '../contract/operator.ts';
import { chunkSource } from './repartition.ts';
import { carriedBy, defineStep, resultsOf, type StepFor, type Stream } from './step.ts';

interface SpooledSplit extends Chunk {
  split: number;
  partition: number;
}

const spoolSink = defineOperator<{ shape: RowShape }, never, SpooledSplit[]>('spool', ({ shape }, task) => {
  const [packer, file] = [new RowPacker(shape), new RunWriter(task, 'buffer')];
  const starts: Omit<SpooledSplit, 'end'>[] = [];
  return {
    begin: (split) =>
      starts.push({ path: file.path, start: file.position, split, partition: task.partition }),
    push: (batch) => file.write(packer.pack(batch, EMPTIES), batch.count),
    end() {
      file.close();
      return starts.map((own, at) => ({ ...own, end: starts[at + 1]?.start ?? file.position }));
    },
  };
});

const spooledIn = (spool: Stream): SpooledSplit[] => resultsOf<SpooledSplit[]>(spool).flat();

export const spoolStep: StepFor = ({ outputs }, [{ schema }]) =>
  defineStep({
    role: 'sink',
    operator: spoolSink,
    label: 'keep the rows',
    ignoresOrdinals: true,
    scratchFiles: (splits) => splits,
    config: () => ({ shape: { schema, columns: outputs[0].projection! } }),
  });

export const readSpoolStep: StepFor = (_, [spool]) =>
  defineStep({
    role: 'source',
    operator: chunkSource,
    label: 'read the kept rows',
    ignoresOrdinals: true,
    config: () => ({ shape: carriedBy(spool) }),
    splits: () =>
      spooledIn(spool).map((own) => ({
        data: [own],
        bytes: bytesOf([own]),
        partition: spool.partitioning && own.partition,
      })),
  });

/** The numbers under which some splits' rows come from a spool, whose source counts its own from 0. */
export function renumbered(splits: number[], spool: Stream): number[] {
  const numbers = new Map(spooledIn(spool).map(({ split }, number) => [split, number]));
  return splits.map((split) => numbers.get(split)!);
}
