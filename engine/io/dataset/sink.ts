import { join } from 'node:path';
import { ALL_ROWS, Gatherer, newRowList } from '../../../partitions/batch/batch.ts';
import type { FileShape } from '../../../partitions/dataset/arrow-layout.ts';
import type { WrittenFile } from '../../../partitions/dataset/arrow-writer.ts';
import { dataFileName } from '../../../partitions/dataset/ownership.ts';
import { PartitionWriter } from '../../../partitions/dataset/partition-writer.ts';
import { groupByBucket } from '../../../partitions/exchange/buckets.ts';
import { Partitioner, type PartitionRule } from '../../../partitions/exchange/partitioner.ts';
import { sharedInScope } from '../../../partitions/kernels/heap.ts';
import { defineOperator } from '../../contract/operator.ts';
import { TaskOutputs } from '../files/task-outputs.ts';

export type SinkResult = (WrittenFile & { partition: number })[];

interface DatasetSinkConfig {
  shape: FileShape;
  owner: string;
  prefix: string;
  folders: string[][];
  /** Numbers this phase's files after those of earlier phases, and spreads segments over a node's disks. */
  firstWriter: number;
  firstDisk: number;
  /** Without a rule, a task's rows stay in its own partition. */
  rule?: PartitionRule;
  isEntire: boolean;
  /** Roughly how large all the rows are. */
  bytes: number;
}

export const datasetSink = defineOperator<DatasetSinkConfig, never, SinkResult>(
  'write dataset',
  (config, task) => {
    const { shape, owner, folders, rule } = config;
    const outputs = TaskOutputs.join(task, config.isEntire ? folders.length : (rule?.count ?? 1));
    const writers = new Map<number, PartitionWriter>();
    const writerOf = (partition: number): PartitionWriter => {
      if (!writers.has(partition)) {
        const number = config.firstWriter + task.index;
        const folder = folders[partition][(config.firstDisk + number) % folders[partition].length];
        const create = (nth: number) => {
          const path = join(folder, dataFileName(config.prefix, partition, number, nth));
          return { path, write: outputs.create(path) };
        };
        const expectedBytes = config.bytes / task.partitions / (rule?.count ?? 1);
        const { shareBytes } = outputs;
        writers.set(partition, new PartitionWriter({ shape, owner, shareBytes, expectedBytes, create }));
      }
      return writers.get(partition)!;
    };
    const partitioner = rule && new Partitioner(shape.schema, rule, task.index);
    const [gatherer, grouped] = [sharedInScope('rows of a partition', () => new Gatherer()), newRowList()];
    return {
      push(batch) {
        if (config.isEntire) return folders.forEach((_, partition) => writerOf(partition).push(batch));
        if (!partitioner) return writerOf(task.partition % folders.length).push(batch);
        const ends = groupByBucket(
          ALL_ROWS >> 2,
          partitioner.assign(batch).partitions >> 2,
          batch.count,
          rule.count,
          grouped >> 2,
        );
        for (let partition = 0, start = 0; partition < rule.count; start = ends[partition++]) {
          if (ends[partition] > start)
            writerOf(partition).push(gatherer.select(batch, grouped + 4 * start, ends[partition] - start));
        }
      },
      end: () =>
        [...writers]
          .sort(([a], [b]) => a - b)
          .flatMap(([partition, writer]) => writer.finish().map((file) => ({ ...file, partition }))),
    };
  },
);
