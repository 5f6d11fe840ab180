import type { SchemaFile } from '../../../config/schema-file.ts';
import type { Link } from '../../logical/link.ts';
import { UTF8 } from '../files/encoding.ts';
import { isGzipped, lineSink, missingLineEnd } from '../files/line-output.ts';
import type { FileWriteOptions, TextOptions } from '../files/options.ts';
import { textFormat } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import type { FileContent } from '../kind.ts';
import { jsonSink } from './sink.ts';

export function jsonLinesContent(
  io: Io,
  input: Link,
  options: TextOptions & FileWriteOptions,
  declared: SchemaFile | undefined,
): FileContent {
  const { schema } = input;
  const formats = schema.map(textFormat(io, options, declared, false).of).map(({ pattern }) => ({ pattern }));
  const isCompressed = isGzipped(io, options);
  return {
    rows: input,
    extension: 'jsonl',
    isGzipped: isCompressed,
    planned: { schema, hasHeader: true },
    opening: async (old) => ({
      kept: old?.size ?? 0,
      bytes: old ? await missingLineEnd({ path: old.path, isCompressed }, '\n', UTF8) : Buffer.of(),
    }),
    sink: (file) => lineSink(jsonSink, 'write the JSON lines', { schema, formats, isCompressed, file }),
  };
}
