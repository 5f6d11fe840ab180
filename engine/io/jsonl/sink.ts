import { allColumns, type Schema } from '../../../config/schema.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import { defineOperator } from '../../contract/operator.ts';
import { LineEmitter, objectFrames } from '../files/escaped-lines.ts';
import { compressing } from '../files/line-output.ts';
import type { TakeBytes } from '../files/lines.ts';
import { outputTo } from '../files/ordered-output.ts';
import type { StagedFile } from '../kind.ts';

interface JsonSinkConfig {
  schema: Schema;
  formats: ValueFormat[];
  isCompressed: boolean;
  file: StagedFile;
}

/** The result is the number of bytes. */
export const jsonSink = defineOperator<JsonSinkConfig, never, number>(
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
