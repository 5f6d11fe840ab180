import * as z from 'zod';
import { flag } from '../../../config/options.ts';
import { compressionOption, spellingOptions, wordsOption } from '../files/options.ts';
import { defineFormat } from '../kind.ts';
import { COLUMNAR_TITLES, type ColumnarName } from './columnar.ts';

const readOptions = {
  ...spellingOptions,
  ...wordsOption,
  numbered: flag()
    .optional()
    .describe("Takes each Parquet or Arrow file's columns by position, and names them `1`, `2` and so on."),
};

const columnarFiles = <Name extends ColumnarName, Write extends z.ZodRawShape>(
  name: Name,
  ending: RegExp,
  writeOptions: Write,
) =>
  defineFormat({
    name,
    title: COLUMNAR_TITLES[name],
    ending,
    readOptions,
    writeOptions,
    read: async (io, files, declared, options) =>
      (await import('./read.ts')).planColumnarRead(io, name, options, declared, files),
    write: async (io, rows, _, options) =>
      (await import('./write.ts')).columnarContent(io, rows, options, name),
  });

export const parquetFiles = columnarFiles('parquet', /\.parquet$/i, compressionOption);
export const arrowFiles = columnarFiles('arrow', /\.(arrow|feather)$/i, {});
