import { allColumns, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import type { Link } from '../../contract/link.ts';
import { definePart } from '../../contract/part.ts';
import type { Planner } from '../../contract/planner.ts';
import type { TakeBytes } from '../../formats/delimited/emitter.ts';
import { LineEmitter, objectFrames } from '../../formats/escaped-lines.ts';
import { textFormat } from '../../formats/text-format.ts';
import type { FileWriteOptions } from './options.ts';
import { outputTo } from './ordered-output.ts';
import { isGzipped, type StagedFile, stagedFile } from './staged-file.ts';
import { compressing } from './text-sink.ts';
import { missingLineEnd } from './text.ts';

interface JsonSinkConfig {
  schema: Schema;
  formats: ValueFormat[];
  isCompressed: boolean;
  file: StagedFile;
}

/** The receipt is the number of bytes. */
const jsonSink = definePart<JsonSinkConfig, never, number>(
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

export function planJsonLinesWrite(
  planner: Planner,
  input: Link,
  options: FileWriteOptions,
  declared: SchemaFile | undefined,
): void {
  const { schema } = input;
  const formats = schema
    .map(textFormat(planner, options, declared, false).of)
    .map(({ pattern }) => ({ pattern }));
  const isCompressed = isGzipped(planner, options);
  const opening = async (old?: { path: string; size: number }) => ({
    kept: old?.size ?? 0,
    bytes: old && !isCompressed ? missingLineEnd(old.path, old.size, '\n') : Buffer.of(),
  });
  const file = stagedFile(
    planner,
    input,
    options,
    { extension: 'jsonl', planned: { schema, hasHeader: true }, opening },
    isCompressed,
  );
  planner.sink({
    part: jsonSink,
    label: 'write the JSON lines',
    input,
    reads: () => allColumns(schema),
    config: () => ({ schema, formats, isCompressed, file: { ...file } }),
    finish: (receipts) => receipts.forEach((bytes) => (file.size += bytes)),
  });
}
