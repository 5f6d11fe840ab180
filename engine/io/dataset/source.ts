import type { Schema } from '../../../config/schema.ts';
import type { FileShape } from '../../../partitions/dataset/arrow-layout.ts';
import { ArrowFile, ArrowReader } from '../../../partitions/dataset/arrow-reader.ts';
import type { DataFile } from '../../../partitions/dataset/descriptor.ts';
import { type KeptFile, openKept } from '../../../partitions/dataset/kept-files.ts';
import type { OpenFile } from '../../../partitions/disk/disk.ts';
import { defineOperator } from '../../contract/operator.ts';

export interface DatasetSplit {
  file: KeptFile;
  data: DataFile;
  stored: Omit<FileShape, 'schema'>;
  firstBlock: number;
  endBlock: number;
  ordinalBase: number;
  originBase: number;
}

export const datasetSource = defineOperator<{ schema: Schema }, DatasetSplit>(
  'read dataset',
  ({ schema }, task, [output]) => {
    const readers = new Map<string, ArrowReader>();
    const read = (file: OpenFile, split: DatasetSplit): void => {
      const { data, stored, firstBlock, endBlock, ordinalBase, originBase } = split;
      const kind = JSON.stringify(stored);
      if (!readers.has(kind))
        readers.set(
          kind,
          new ArrowReader({ schema, ...stored }, output.projection, task.batchRows, output.needsOrdinals),
        );
      const source = new ArrowFile(file, data);
      for (let block = firstBlock; block < endBlock; block++) {
        for (const batch of readers.get(kind)!.batches(source, block, ordinalBase, originBase))
          output.push(batch);
      }
    };
    return {
      read(split) {
        const file = openKept(task.isRemote ? { path: split.file.path } : split.file);
        try {
          read(file, split);
        } finally {
          file.close();
        }
      },
    };
  },
);
