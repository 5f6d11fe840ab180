// The one way in which rows move between tasks by key: a sink writes them into numbered buckets.
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { type BucketBlock, BucketWriter } from '../../partitions/exchange/buckets.ts';
import { RowPacker, type RowShape } from '../../partitions/exchange/packed-rows.ts';
import { Partitioner, type PartitionRule } from '../../partitions/exchange/partitioner.ts';
import { defineOperator, PULL_END } from '../contract/operator.ts';
import { showColumns } from '../logical/columns.ts';
import { edgeKey } from '../logical/link.ts';
import type { Edge } from '../logical/nodes.ts';
import { boundsFrom } from './ranges.ts';
import { defineStep, resultsOf, type Routing, type StageRun, type StepFor, type Stream } from './step.ts';

/** Narrow rows grow several times as they are packed, so buckets start small, and are joined when they are read. */
const BUCKET_BYTES = 256 * 1024;
const BUCKETS_MAX = 1024;

const exchangeSink = defineOperator<
  { shape: RowShape; rule: PartitionRule; bytes: number },
  never,
  BucketBlock[]
>('exchange', ({ shape, rule, bytes }, task) => {
  const partitioner = new Partitioner(shape.schema, rule, task.index);
  const packer = new RowPacker(shape);
  const writer = new BucketWriter(task, rule.count, bytes);
  return {
    push(batch) {
      const { keys, partitions } = partitioner.assign(batch);
      writer.add(packer, batch, keys, partitions);
    },
    end: () => writer.close(),
  };
});

export const blocksOf = (exchanged: Stream): BucketBlock[] => resultsOf<BucketBlock[]>(exchanged).flat();

/** It is settled when the first of the peers is exchanged, since by then a filter may have made them small. */
function bucketCountFor(run: StageRun, peers: Edge[]): number {
  return run.shared(`buckets for ${peers.map(edgeKey)}`, () => {
    const bytes = Math.max(...peers.map((peer) => run.streamOf(peer).bytes()));
    const wanted = Math.ceil(bytes / Math.min(BUCKET_BYTES, run.job.memoryBytes / 4));
    return wanted <= 1 ? 1 : Math.max(run.nodes.length, Math.min(BUCKETS_MAX, wanted));
  });
}

export const exchangeStep: StepFor<Routing> = (node, [input, samples], run) => {
  const { method, key, peers, splitsOf } = node;
  const rule = (): PartitionRule => {
    const listed = splitsOf && resultsOf<number[]>(run.streamOf(splitsOf)).flat();
    const count = node.count ?? listed?.length ?? bucketCountFor(run, peers!);
    return { method, key, count, listed, bounds: samples && boundsFrom(samples, count) };
  };
  return defineStep({
    role: 'sink',
    operator: exchangeSink,
    label: key.columns.length > 0 ? `exchange by ${showColumns(input.schema, key.columns)}` : 'exchange',
    needs: [{ samples: method === 'range' ? key : undefined }],
    uses: key.columns,
    ignoresOrdinals: method !== 'random',
    scratchFiles: (blocks) => blocks,
    config: () => ({
      shape: { schema: input.schema, columns: node.outputs[0].projection! },
      rule: rule(),
      bytes: input.bytes(),
    }),
  });
};

/** Takes the place of an exchange, for rows that are in the right partitions already. */
export const pullStep: StepFor<{ key: Key }> = ({ key }) =>
  defineStep({
    role: 'pull',
    operator: PULL_END,
    label: 'read in place',
    uses: key.columns,
    ignoresOrdinals: true,
    config: () => null,
  });
