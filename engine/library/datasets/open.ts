// Reads a dataset from a program.
import { resolve } from 'node:path';
import { type DataType, showType } from '../../../config/data-type.ts';
import { allColumns, requireColumn } from '../../../config/schema.ts';
import type { Column } from '../../../partitions/batch/batch.ts';
import { cellText, isNullAt, numberAt } from '../../../partitions/batch/cells.ts';
import { filesOf, validSegments } from '../../../partitions/dataset/descriptor.ts';
import { batchesOf, openDatasetFiles } from '../../../partitions/dataset/open-dataset.ts';

/** 64-bit integers are bigints. Decimals, dates and times are text, as files have them, so that nothing is rounded. */
export type Value = string | number | bigint | null;

export interface Dataset {
  columns: { name: string; type: string; nullable: boolean }[];
  rowCount: number;
  partitions: number;
  /** The rows as they were when it was opened, one partition after another. */
  rows(options?: { columns?: string[]; partition?: number }): AsyncGenerator<Record<string, Value>>;
  close(): Promise<void>;
}

function valueAt(column: Column, row: number, type: DataType): Value {
  if (isNullAt(column, row) || (type.kind !== 'integer' && type.kind !== 'float'))
    return cellText(column, row, type);
  return type.name.endsWith('64') ? BigInt(numberAt(column, row)) : numberAt(column, row);
}

export async function openDataset(path: string): Promise<Dataset> {
  const dataset = await openDatasetFiles(resolve(path));
  const { schema, nodes } = dataset.descriptor;
  return {
    columns: schema.map(({ name, type, nullable }) => ({ name, type: showType(type), nullable })),
    rowCount: filesOf(validSegments(dataset.descriptor)).reduce((sum, { rows }) => sum + rows, 0),
    partitions: nodes.length,
    async *rows({ columns, partition } = {}) {
      const wanted = columns?.map((name) => requireColumn(schema, name)) ?? allColumns(schema);
      for (const own of partition === undefined ? nodes.keys() : [partition]) {
        for (const batch of batchesOf(dataset, own, wanted)) {
          for (let row = 0; row < batch.count; row++) {
            yield Object.fromEntries(
              wanted.map((index) => [
                schema[index].name,
                valueAt(batch.columns[index], row, schema[index].type),
              ]),
            );
          }
        }
      }
    },
    close: dataset.close,
  };
}
