// Writes Parquet and Arrow files. Tasks write their row groups in order, and the conductor the footer.
import { STRING } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { allColumns, type Schema } from '../../../config/schema.ts';
import type { Batch } from '../../../partitions/batch/batch.ts';
import { cellText } from '../../../partitions/batch/cells.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import { arrowSchema, valueColumns } from '../../../partitions/dataset/arrow-layout.ts';
import { plainEncoding } from '../../../partitions/dataset/encoding.ts';
import { RecordBatchBuilder } from '../../../partitions/dataset/record-batch.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import { u8 } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Link } from '../../logical/link.ts';
import type { FileWriteOptions } from '../files/options.ts';
import { outputTo } from '../files/ordered-output.ts';
import { defineSink, type Io } from '../io.ts';
import type { FileContent, StagedFile } from '../kind.ts';
import type { ColumnarName, Encode, Ending } from './columnar.ts';
import { type Compression, encodeArrow, parquetEncoder } from './encoders.ts';
import { columnarFormat } from './formats.ts';
import { blamingFile } from './source.ts';

const GROUP_BYTES = { parquet: 32 * 1024 * 1024, arrow: 4 * 1024 * 1024 };
const SAMPLE_ROWS = 256;

interface GroupSinkConfig {
  format: ColumnarName;
  compression: Compression;
  schema: Schema;
  file: StagedFile;
}

/** The columns whose first values repeat so much that a dictionary saves more than it costs. */
function repetitiveColumns(schema: Schema, { columns, count }: Batch): string[] {
  const length = Math.min(count, SAMPLE_ROWS);
  const distinct = (index: number): number =>
    new Set(Array.from({ length }, (_, row) => cellText(columns[index], row, schema[index].type))).size;
  return schema.filter((_, index) => distinct(index) <= length / 2).map(({ name }) => name);
}

const groupSink = defineOperator<GroupSinkConfig, never, { note: string; bytes: number }[]>(
  'write row groups',
  ({ format, compression, schema, file }, task) => {
    const output = outputTo(task, file.path, file.size);
    const [builder, encoded] = [
      new RecordBatchBuilder(schema.map(({ type }) => plainEncoding(type))),
      new Region(),
    ];
    const groups: { note: string; bytes: number }[] = [];
    let encode: Encode | undefined = format === 'arrow' ? encodeArrow : undefined;
    const flush = (): void => {
      const { start, edges } = builder.take();
      const { bytes, note } = encode!(u8.subarray(start, edges.at(-1)), edges[0] - start);
      u8.set(bytes, encoded.reserve(bytes.length));
      output.write(encoded.address, encoded.address + bytes.length);
      groups.push({ note, bytes: bytes.length });
    };
    return {
      push(batch) {
        requireValues(batch, schema, allColumns(schema));
        encode ??= parquetEncoder(
          arrowSchema(valueColumns(schema)),
          compression,
          repetitiveColumns(schema, batch),
        );
        builder.push(batch.columns, batch.count);
        if (builder.bytes >= Math.min(GROUP_BYTES[format], output.all.shareBytes)) flush();
      },
      end() {
        if (builder.rows > 0) flush();
        output.close();
        return groups;
      },
    };
  },
);

export function columnarContent(
  io: Io,
  input: Link,
  options: FileWriteOptions,
  format: ColumnarName,
): FileContent {
  if (input.blank && !io.job.isDryRun) throw jobError('there are no rows, and nothing names their columns');
  // Every column may hold nulls, so that the files of one table agree.
  const schema = input.schema.map((field) => ({ ...field, nullable: true }));
  let ending: Ending;
  return {
    rows: input,
    extension: format,
    planned: {
      schema: schema.map(({ name, type }) => ({
        name,
        type: type.kind === 'text' ? STRING : type,
        nullable: true,
      })),
      hasHeader: true,
    },
    async opening(old) {
      const [{ begin }, stored] = [await columnarFormat(format), arrowSchema(valueColumns(schema))];
      ending = old
        ? blamingFile(format, old.path, () =>
            withFile(openFile(old.path), (open) => begin(stored, { file: open, size: old.size })),
          )
        : begin(stored);
      return { kept: ending.kept, bytes: ending.opening };
    },
    closing: () => ending.closing(),
    sink: (file) =>
      defineSink({
        operator: groupSink,
        label: 'write the row groups',
        ignoresOrdinals: true,
        uses: allColumns(schema),
        config: () => ({ format, compression: options.compression ?? 'snappy', schema, file: { ...file } }),
        finish(results) {
          for (const { note, bytes } of results.flat()) ending.add(note, (file.size += bytes) - bytes);
        },
      }),
  };
}
