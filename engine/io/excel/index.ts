import { allAsText } from '../files/file-use.ts';
import { defineFormat } from '../kind.ts';
import { readOptions, type SheetReadOptions, writeOptions } from './options.ts';

export const workbooks = defineFormat({
  name: 'xlsx',
  title: 'an Excel workbook',
  ending: /\.xls[xm]$/i,
  isUntyped: true,
  readOptions,
  writeOptions,
  read: async (io, files, declared, options) =>
    (await import('./read.ts')).planSheetRead(io, options, declared, files),
  write: async (io, rows, _, options) => (await import('./write.ts')).workbookContent(io, rows, options),
  readBack(_, { schema, declared }, options) {
    const { sheet, header, skipHead, skipFoot } = options as SheetReadOptions;
    return { sheet, header, skipHead, skipFoot, schema: allAsText(declared?.fields ?? schema) };
  },
});
