import { allAsText } from '../files/file-use.ts';
import { streamsOf } from '../files/filter-command.ts';
import { rowsOption, spellingOptions, streamOptions } from '../files/options.ts';
import { defineFormat } from '../kind.ts';

export const jsonDocuments = defineFormat({
  name: 'json',
  title: 'a JSON document',
  ending: /\.json(\.gz)?$/i,
  isUntyped: true,
  readOptions: { ...rowsOption, ...spellingOptions, ...streamOptions },
  writeOptions: {},
  read: async (io, files, declared, options) =>
    (await import('./read.ts')).planJsonRead(io, options, declared, await streamsOf(io, files, options)),
  readBack: (_, { schema }, options) => ({
    ...('rows' in options && { rows: options.rows, compression: options.compression }),
    schema: allAsText(schema),
  }),
});
