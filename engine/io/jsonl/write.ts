import { allColumns, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Link } from '../../logical/link.ts';
import { LineEmitter, objectFrames } from '../files/escaped-lines.ts';
import { compressing, isGzipped, missingLineEnd } from '../files/line-output.ts';
import type { FileWriteOptions, TextOptions } from '../files/options.ts';
import { outputTo } from '../files/ordered-output.ts';
import { textFormat } from '../files/text-format.ts';
import { defineSink, type Io, type Sink } from '../io.ts';
import type { FileContent, StagedFile } from '../kind.ts';
import type { TakeBytes } from '../text/delimited/emitter.ts';

interface JsonSinkConfig {
  schema: Schema;
  formats: ValueFormat[];
  isCompressed: boolean;
  file: StagedFile;
}

/** The result is the number of bytes. */
const jsonSink = defineOperator<JsonSinkConfig, never, number>(
  'write JSON lines',
  ({ schema, formats, isCompressed, file }, task) => {
    const output = outputTo(task, file.path, file.size);
    const write: TakeBytes = (start, end) => output.write(start, end);
    const emitter = output.all.buffered(
      (bytes) =>
        new LineEmitter(
          { frames: objectFrames(schema, '\n'), escapes: 'json' },
          isCompressed ? compressing(write) : write,
          bytes,
        ),
    );
    const [columns, asText] = [allColumns(schema), output.all.formatter(schema, formats)];
    return {
      push(batch) {
        requireValues(batch, schema, columns);
        emitter().push(asText(batch));
      },
      end() {
        emitter().flush();
        output.close();
        return output.bytes;
      },
    };
  },
);

export function jsonLinesContent(
  io: Io,
  input: Link,
  options: TextOptions & FileWriteOptions,
  declared: SchemaFile | undefined,
): FileContent {
  const { schema } = input;
  const formats = schema.map(textFormat(io, options, declared, false).of).map(({ pattern }) => ({ pattern }));
  const isCompressed = isGzipped(io, options);
  const opening = async (old?: { path: string; size: number }) => ({
    kept: old?.size ?? 0,
    bytes: old && !isCompressed ? missingLineEnd(old.path, old.size, '\n') : Buffer.of(),
  });
  const sink = (file: StagedFile): Sink =>
    defineSink({
      operator: jsonSink,
      label: 'write the JSON lines',
      ignoresOrdinals: true,
      uses: allColumns(schema),
      config: () => ({ schema, formats, isCompressed, file: { ...file } }),
      finish: (results) => results.forEach((bytes) => (file.size += bytes)),
    });
  return {
    rows: input,
    extension: 'jsonl',
    isGzipped: isCompressed,
    planned: { schema, hasHeader: true },
    opening,
    sink,
  };
}
