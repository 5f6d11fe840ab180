// Tasks encode row groups side by side, so each is made as if it were a whole file.
import { createRequire } from 'node:module';
import type { Schema as ArrowSchema } from 'apache-arrow/schema';
import type * as ParquetWasm from 'parquet-wasm/node';
import { schemaMessage } from '../../../partitions/dataset/record-batch.ts';
import type { Encode } from './columnar.ts';

export const PARQUET_MAGIC = Buffer.from('PAR1');
/** The footer's size, and the magic again. */
export const PARQUET_END_BYTES = 8;

const COMPRESSIONS = { snappy: 'SNAPPY', zstd: 'ZSTD', gzip: 'GZIP', none: 'UNCOMPRESSED' } as const;
export type Compression = keyof typeof COMPRESSIONS;

export function parquetLibrary(): typeof ParquetWasm {
  return createRequire(import.meta.url)('parquet-wasm/node') as typeof ParquetWasm;
}

export const encodeArrow: Encode = (message, bodyStart) => ({
  bytes: message,
  note: JSON.stringify([bodyStart, message.length - bodyStart]),
});

/** The note is the footer, in base 64. `repetitive` names the columns that are worth a dictionary. */
export function parquetEncoder(schema: ArrowSchema, compression: Compression, repetitive: string[]): Encode {
  const { Compression, EnabledStatistics, Table, writeParquet, WriterPropertiesBuilder } = parquetLibrary();
  return (message) => {
    const properties = repetitive.reduce(
      (builder, name) => builder.setColumnDictionaryEnabled(name, true),
      new WriterPropertiesBuilder()
        .setCompression(Compression[COMPRESSIONS[compression]])
        .setStatisticsEnabled(EnabledStatistics.Chunk)
        .setDictionaryEnabled(false),
    );
    const table = Table.fromIPCStream(Buffer.concat([schemaMessage(schema), message]));
    const whole = Buffer.from(writeParquet(table, properties.build()).buffer);
    const end = whole.length - PARQUET_END_BYTES;
    const footerStart = end - whole.readUInt32LE(end);
    return {
      bytes: whole.subarray(PARQUET_MAGIC.length, footerStart),
      note: whole.toString('base64', footerStart, end),
    };
  };
}
