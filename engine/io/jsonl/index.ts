import { allAsText } from '../files/file-use.ts';
import { streamsOf } from '../files/filter-command.ts';
import { compressionOption, momentOptions, spellingOptions, streamOptions } from '../files/options.ts';
import { defineFormat } from '../kind.ts';

export const jsonLinesFiles = defineFormat({
  name: 'jsonl',
  title: 'a JSON Lines file',
  ending: /\.(jsonl|ndjson)(\.gz)?$/i,
  isUntyped: true,
  readOptions: { ...spellingOptions, ...streamOptions },
  writeOptions: { ...momentOptions, ...compressionOption },
  read: async (io, files, declared, options) =>
    (await import('./read.ts')).planJsonLinesRead(io, options, declared, await streamsOf(io, files, options)),
  write: async (io, rows, declared, options) =>
    (await import('./write.ts')).jsonLinesContent(io, rows, options, declared),
  readBack: (_, { schema }, { compression }) => ({ compression, schema: allAsText(schema) }),
});
