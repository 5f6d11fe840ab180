import { createRequire } from 'node:module';
import type { IHasher } from 'hash-wasm';
import { heapView, u8 } from '../../../partitions/kernels/heap.ts';
import { define } from '../definition.ts';
import { reserve, written } from '../text-space.ts';

const CRC_POLYNOMIAL = 0xedb88320;

/** Entry `256 * n + byte` is the remainder of a byte that n zero bytes follow. */
const crcTable = new Int32Array(4 * 256);

function fillCrcTable(): void {
  for (let entry = 0; entry < crcTable.length; entry++) {
    let crc = entry < 256 ? entry : crcTable[entry - 256];
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
    crcTable[entry] = crc;
  }
}

/** Reads a cell where it lies. A call to hash-wasm or zlib costs many times what a short value's CRC does. */
function crc32(at: number, end: number): number {
  let crc = -1;
  for (; at + 4 <= end; at += 4) {
    crc ^= heapView.getInt32(at, true);
    crc =
      crcTable[768 + (crc & 255)] ^
      crcTable[512 + ((crc >>> 8) & 255)] ^
      crcTable[256 + ((crc >>> 16) & 255)] ^
      crcTable[crc >>> 24];
  }
  for (; at < end; at++) crc = crcTable[(crc ^ u8[at]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** Each digest's length in hexadecimal digits, and how that of 'abc' starts. */
export const DIGESTS = {
  MD5: [32, '900150983cd24fb0'],
  SHA1: [40, 'a9993e364706816a'],
  SHA224: [56, '23097d223405d822'],
  SHA256: [64, 'ba7816bf8f01cfea'],
  SHA384: [96, 'cb00753f45a35e8b'],
  SHA512: [128, 'ddaf35a193617aba'],
  SM3: [64, '66c7f0f462eeedd9'],
} as const;

const hashers = new Map<string, IHasher>();

export async function loadDigest(name: string): Promise<void> {
  if (hashers.has(name)) return;
  const library = createRequire(import.meta.url)('#bundles/hash-wasm') as typeof import('hash-wasm');
  hashers.set(name, await library[`create${name as keyof typeof DIGESTS}`]());
}

const HEX_DIGITS = Buffer.from('0123456789abcdef');

function hexDigest(hasher: IHasher, start: number, end: number): number {
  const bytes = hasher.init().update(u8.subarray(start, end)).digest('binary');
  const result = reserve(2 * bytes.length);
  for (let index = 0; index < bytes.length; index++) {
    u8[result + 2 * index] = HEX_DIGITS[bytes[index] >> 4];
    u8[result + 2 * index + 1] = HEX_DIGITS[bytes[index] & 15];
  }
  return written(result, result + 2 * bytes.length);
}

export const digestFunctions = [
  define('CRC32(s: binary): long', {
    summary:
      "zlib's CRC-32 of the text in UTF-8, as a uint32. Different values can share one, and it may differ from DataStage's.",
    examples: {
      "CRC32('This is any arbitrary string value')": '1145404861',
      "CRC32('plumless') = CRC32('buckeroo')": '1',
      'CRC32(SetNull())': null,
    },
    safe: true,
    type: () => ({ kind: 'integer', name: 'uint32' }),
    bind() {
      if (crcTable[1] === 0) fillCrcTable();
      return crc32;
    },
  }),
  ...Object.entries(DIGESTS).map(([name, [digits, example]]) =>
    define(`${name}(s: binary): bytes`, {
      summary: `The ${name} digest of the text in UTF-8, as ${digits} hexadecimal digits in small letters.`,
      examples: { [`Left(${name}('abc'), 16)`]: example },
      safe: true,
      loads: name,
      run: (start: number, end: number) => hexDigest(hashers.get(name)!, start, end),
    }),
  ),
];
