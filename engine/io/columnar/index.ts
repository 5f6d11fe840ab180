import * as z from 'zod';
import { compressionOption, spellingOptions } from '../files/options.ts';
import { defineFormat } from '../kind.ts';
import { COLUMNAR_TITLES, type ColumnarName } from './columnar.ts';

const columnarFiles = <Name extends ColumnarName, Write extends z.ZodRawShape>(
  name: Name,
  ending: RegExp,
  writeOptions: Write,
) =>
  defineFormat({
    name,
    title: COLUMNAR_TITLES[name],
    ending,
    readOptions: spellingOptions,
    writeOptions,
    read: async (io, files, declared, options) =>
      (await import('./read.ts')).planColumnarRead(io, name, options, declared, files),
    write: async (io, rows, _, options) =>
      (await import('./write.ts')).columnarContent(io, rows, options, name),
  });

export const parquetFiles = columnarFiles('parquet', /\.parquet$/i, compressionOption);
export const arrowFiles = columnarFiles('arrow', /\.(arrow|feather)$/i, {});
