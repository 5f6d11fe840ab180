// Writes Parquet and Arrow files. Tasks write their row groups in order, and the conductor the footer.
import { STRING } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { allColumns, type Schema } from '../../../config/schema.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Link } from '../../logical/link.ts';
import type { FileWriteOptions } from '../files/options.ts';
import { outputTo } from '../files/ordered-output.ts';
import { defineSink, type Io } from '../io.ts';
import type { FileContent, StagedFile } from '../kind.ts';
import { arrowGroupWriter } from './arrow-group-writer.ts';
import type { Compression } from './codecs.ts';
import type { ColumnarName, Ending, GroupWriter } from './columnar.ts';
import { columnarFormat } from './formats.ts';
import { parquetGroupWriter } from './parquet/group-writer.ts';
import { blamingFile } from './source.ts';

const GROUP_BYTES = { parquet: 32 * 1024 * 1024, arrow: 4 * 1024 * 1024 };

interface GroupSinkConfig {
  format: ColumnarName;
  compression: Compression;
  schema: Schema;
  file: StagedFile;
}

const groupSink = defineOperator<GroupSinkConfig, never, { note: string; bytes: number }[]>(
  'write row groups',
  ({ format, compression, schema, file }, task) => {
    const output = outputTo(task, file.path, file.size);
    const groups: { note: string; bytes: number }[] = [];
    const groupBytes = (): number => Math.min(GROUP_BYTES[format], output.all.shareBytes);
    let writer: GroupWriter | undefined;
    const flush = (): void => {
      const before = output.bytes;
      groups.push({
        note: writer!.take((start, end) => output.write(start, end)),
        bytes: output.bytes - before,
      });
    };
    return {
      push(batch) {
        requireValues(batch, schema, allColumns(schema));
        writer ??=
          format === 'arrow'
            ? arrowGroupWriter(schema)
            : parquetGroupWriter(schema, compression, groupBytes());
        writer.push(batch);
        if (writer.bytes >= groupBytes()) flush();
      },
      end() {
        if (writer?.bytes) flush();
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
      const { begin } = await columnarFormat(format);
      ending = old
        ? blamingFile(format, old.path, () =>
            withFile(openFile(old.path), (open) => begin(schema, { file: open, size: old.size })),
          )
        : begin(schema);
      return { kept: ending.kept, bytes: ending.opening };
    },
    closing: () => [ending.closing()],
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
