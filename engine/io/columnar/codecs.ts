// The compressions of Parquet's pages and Arrow's buffers. Each library loads when it is first needed.
import { createRequire } from 'node:module';
import type * as Zlib from 'node:zlib';
import type * as Zstd from '@toondepauw/node-zstd';
import type * as Lz4 from 'lz4-napi';
import type * as Snappy from 'snappy';

const require = createRequire(import.meta.url);
export const zlib = () => require('node:zlib') as typeof Zlib;
export const lz4 = () => require('lz4-napi') as typeof Lz4;
const snappy = () => require('snappy') as typeof Snappy;
const zstd = () => require('@toondepauw/node-zstd') as typeof Zstd;

const ZSTD_LEVEL = 1;

/** By the names of the setting `compression`, with Parquet's own. */
export const COMPRESSORS = {
  snappy: { codec: 'SNAPPY', compress: (bytes: Buffer) => snappy().compressSync(bytes) },
  zstd: { codec: 'ZSTD', compress: (bytes: Buffer) => new (zstd().Encoder)(ZSTD_LEVEL).encodeSync(bytes) },
  gzip: { codec: 'GZIP', compress: (bytes: Buffer) => zlib().gzipSync(bytes) },
  none: { codec: 'UNCOMPRESSED', compress: (bytes: Buffer) => bytes },
} as const;

export type Compression = keyof typeof COMPRESSORS;

export const fromZstd = (bytes: Buffer): Buffer => new (zstd().Decoder)().decodeSync(bytes);

function fromLz4Block(bytes: Buffer, size: number): Buffer {
  return lz4().uncompressSync(Buffer.concat([new Uint8Array(Uint32Array.of(size).buffer), bytes]));
}

/** Hadoop puts each block after its two sizes. Parquet's early writers in C++ gave the same name to one bare block. */
function fromHadoopLz4(bytes: Buffer, size: number): Buffer {
  const blocks: [Buffer, number][] = [];
  let at = 0;
  for (; at + 8 <= bytes.length; at += 8 + bytes.readUInt32BE(at + 4))
    blocks.push([bytes.subarray(at + 8, at + 8 + bytes.readUInt32BE(at + 4)), bytes.readUInt32BE(at)]);
  const isFramed = at === bytes.length && blocks.reduce((sum, [, own]) => sum + own, 0) === size;
  return isFramed ? Buffer.concat(blocks.map((block) => fromLz4Block(...block))) : fromLz4Block(bytes, size);
}

/** By Parquet's names. Each is told the size to expect. */
export const DECOMPRESSORS: Record<string, ((bytes: Buffer, size: number) => Buffer) | undefined> = {
  SNAPPY: (bytes) => snappy().uncompressSync(bytes) as Buffer,
  ZSTD: fromZstd,
  GZIP: (bytes, maxOutputLength) => zlib().gunzipSync(bytes, { maxOutputLength }),
  BROTLI: (bytes, maxOutputLength) => zlib().brotliDecompressSync(bytes, { maxOutputLength }),
  LZ4_RAW: fromLz4Block,
  LZ4: fromHadoopLz4,
};
