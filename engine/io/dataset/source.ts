import type { Schema } from '../../../config/schema.ts';
import type { FileShape } from '../../../partitions/dataset/arrow-layout.ts';
import { ArrowFile, ArrowReader } from '../../../partitions/dataset/arrow-reader.ts';
import type { DataFile } from '../../../partitions/dataset/descriptor.ts';
import { type KeptFile, openKept } from '../../../partitions/dataset/kept-files.ts';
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
    const readerFor = (stored: DatasetSplit['stored']): ArrowReader => {
      const kind = JSON.stringify(stored);
      const reader =
        readers.get(kind) ??
        new ArrowReader({ schema, ...stored }, output.projection, task.batchRows, output.needsOrdinals);
      readers.set(kind, reader);
      return reader;
    };
    return {
      read({ file: kept, data, stored, firstBlock, endBlock, ordinalBase, originBase }) {
        const file = openKept(task.isRemote ? { path: kept.path } : kept);
        try {
          const reader = readerFor(stored);
          const source = new ArrowFile(file, data);
          for (let block = firstBlock; block < endBlock; block++)
            for (const batch of reader.batches(source, block, ordinalBase, originBase)) output.push(batch);
        } finally {
          file.close();
        }
      },
    };
  },
);
