import { serialize } from 'node:v8';
import type { RowGroup } from 'hyparquet';
import type { Schema } from '../../../../config/schema.ts';
import type { Compression } from '../codecs.ts';
import type { GroupWriter } from '../columnar.ts';
import { ChunkWriter } from './chunk-writer.ts';

/** Columns that each have less of a group than this get no dictionaries, whose tables would take more. */
const CHUNK_BYTES_MIN = 96 * 1024;

/** The note is the row group as a footer has it, with places from the group's own start. */
export function parquetGroupWriter(
  schema: Schema,
  compression: Compression,
  groupBytes: number,
): GroupWriter {
  const chunks = schema.map(
    (field) => new ChunkWriter(field, compression, groupBytes >= CHUNK_BYTES_MIN * schema.length),
  );
  return {
    get bytes() {
      return chunks.reduce((sum, { bytes }) => sum + bytes, 0);
    },
    push: ({ columns, count }) => chunks.forEach((chunk, at) => chunk.push(columns[at], count)),
    take(write) {
      const group: RowGroup = { columns: [], num_rows: 0n, total_byte_size: 0n };
      let position = 0;
      for (const chunk of chunks) {
        const meta_data = chunk.take(position, write);
        position += Number(meta_data.total_compressed_size);
        group.columns.push({ file_offset: 0n, meta_data });
        group.num_rows = meta_data.num_values;
        group.total_byte_size += meta_data.total_uncompressed_size;
      }
      return serialize(group).toString('base64');
    },
  };
}
