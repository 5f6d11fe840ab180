import type { ColumnarFormat, ColumnarName } from './columnar.ts';

/** Their libraries take a while to load, so only jobs that use them do. */
export async function columnarFormat(name: ColumnarName): Promise<ColumnarFormat> {
  return (name === 'parquet' ? await import('./parquet/format.ts') : await import('./arrow.ts')).format;
}
