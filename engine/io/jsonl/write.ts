import { allColumns } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import type { Link } from '../../logical/link.ts';
import { isGzipped, missingLineEnd } from '../files/line-output.ts';
import type { FileWriteOptions, TextOptions } from '../files/options.ts';
import { textFormat } from '../files/text-format.ts';
import { defineSink, type Io, type Sink } from '../io.ts';
import type { FileContent, StagedFile } from '../kind.ts';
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
