import type { Schema } from '../../../config/schema.ts';
import { ArrowFile } from '../../../partitions/dataset/arrow-file.ts';
import type { FileLayout } from '../../../partitions/dataset/arrow-layout.ts';
import { ArrowReader, type Bases } from '../../../partitions/dataset/arrow-reader.ts';
import type { DataFile } from '../../../partitions/dataset/descriptor.ts';
import { type KeptFile, openKept } from '../../../partitions/dataset/kept-files.ts';
import { readWords } from '../../../partitions/exchange/digests.ts';
import type { Chunk } from '../../../partitions/exchange/run-file.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { defineOperator, type Task } from '../../contract/operator.ts';
import { type BoundsTest, mayHoldBy } from '../../operators/bounds-test.ts';

export interface DatasetConfig {
  /** Tells it from the job's other reads. */
  name: string;
  schema: Schema;
  test?: BoundsTest;
}

export interface DatasetSplit extends Bases {
  file: KeptFile;
  data: Omit<DataFile, 'digests'>;
  stored: FileLayout;
  firstBlock: number;
  endBlock: number;
  /** The numbers, among its rows, of the only ones to give. */
  picks?: Chunk[];
}

export function withDataFile<Result>(
  task: Task,
  { file: kept, data }: Pick<DatasetSplit, 'file' | 'data'>,
  work: (source: ArrowFile) => Result,
): Result {
  const file = openKept(task.isRemote ? { path: kept.path } : kept);
  try {
    return work(new ArrowFile(file, data));
  } finally {
    file.close();
  }
}

/** Returns a function that takes a block's number of rows, and lists the picks among them. It must get the blocks in turn. */
function pickerOf(numbers: Int32Array): (rows: number) => { rows: number; count: number } {
  let [next, passed] = [0, 0];
  numbers.sort();
  return (rows) => {
    const first = next;
    for (; next < numbers.length && numbers[next] < passed + rows; next++) numbers[next] -= passed;
    passed += rows;
    return { rows: numbers.byteOffset + 4 * first, count: next - first };
  };
}

export const datasetSource = defineOperator<DatasetConfig, DatasetSplit>(
  'read dataset',
  ({ name, schema, test }, task, [output]) => {
    const [{ projection, needsOrdinals }, words] = [output, new Region()];
    const mayHold = test && mayHoldBy(task, test);
    return {
      read(split) {
        // A thread keeps its reader, which has the dictionaries of the last file.
        const reader = task.lasting(
          JSON.stringify([name, split.stored, projection, needsOrdinals]),
          () => new ArrowReader({ schema, ...split.stored }, projection, task.batchRows, needsOrdinals),
        );
        const pick = split.picks && pickerOf(readWords(task, split.picks, words));
        withDataFile(task, split, (source) => {
          for (let block = split.firstBlock; block < split.endBlock; block++) {
            const rows = reader.seek(source, block);
            const picked = pick?.(rows);
            if (mayHold?.((column) => reader.boundsOf(column)) === false) task.count('skipped', rows);
            else if (picked?.count !== 0)
              for (const batch of reader.batches(split, picked)) output.push(batch);
          }
        });
      },
    };
  },
);
