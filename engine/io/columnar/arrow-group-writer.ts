import type { Schema } from '../../../config/schema.ts';
import { plainEncoding } from '../../../partitions/dataset/encoding.ts';
import { RecordBatchBuilder } from '../../../partitions/dataset/record-batch.ts';
import type { GroupWriter } from './columnar.ts';

/** A group is one record batch. Its note has the sizes of its metadata and its body. */
export function arrowGroupWriter(schema: Schema): GroupWriter {
  const builder = new RecordBatchBuilder(schema.map(({ type }) => plainEncoding(type)));
  return {
    get bytes() {
      return builder.bytes;
    },
    push: ({ columns, count }) => builder.push(columns, count),
    take(write) {
      const { start, edges } = builder.take();
      write(start, edges.at(-1)!);
      return JSON.stringify([edges[0] - start, edges.at(-1)! - edges[0]]);
    },
  };
}
