// Reads the pages of one column of a row group, one at a time.
import type { Encoding } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { runError } from '../../../../config/diagnostics.ts';
import type { OpenFile } from '../../../../partitions/disk/disk.ts';
import { readBytes, readInto } from '../../../../partitions/disk/files.ts';
import { type Address, heapBuffer, u8 } from '../../../../partitions/kernels/heap.ts';
import type { Region } from '../../../../partitions/kernels/region.ts';
import { DECOMPRESSORS, zlib } from '../codecs.ts';
import { refuseLarge } from '../columnar.ts';

type PageHeader = ReturnType<typeof parquetHeader>;

/** Where a column chunk lies. Plain JSON. */
export interface ChunkPlace {
  start: number;
  end: number;
  codec: string;
  /** How many values it has, with the nulls. */
  values: number;
  /** Its least value and its greatest: numbers in digits, or text in base 64. */
  bounds?: [string, string];
}

export interface Page {
  /** Its values with the nulls; or a dictionary's entries. */
  count: number;
  encoding: Encoding;
  start: Address;
  end: Address;
  /** For the second version of data pages: the sizes of its levels of repetition and of definition. */
  levelBytes?: [number, number];
  /** For the first: how those are encoded. */
  levelEncodings?: [Encoding, Encoding];
}

/** A header has no size of its own, and is far smaller unless it has statistics of long texts. */
const HEADER_BYTES = 512;
const HEADER_BYTES_MAX = 32 * 1024 * 1024;

export class Pages {
  readonly #file: OpenFile;
  readonly #chunk: ChunkPlace;
  #position: number;

  constructor(file: OpenFile, chunk: ChunkPlace) {
    this.#file = file;
    this.#chunk = chunk;
    this.#position = chunk.start;
  }

  /** Reads the next page, uncompressed, into the region for its kind. */
  next(regions: { data: Region; dictionary: Region }): Page & { isDictionary: boolean } {
    for (;;) {
      const header = this.#readHeader();
      const {
        data_page_header: first,
        data_page_header_v2: second,
        dictionary_page_header: dictionary,
      } = header;
      const own = first ?? second ?? dictionary;
      const position = this.#position;
      this.#position += header.compressed_page_size;
      if (!own) continue;
      const levelBytes: Page['levelBytes'] = second && [
        second.repetition_levels_byte_length,
        second.definition_levels_byte_length,
      ];
      const plainBytes =
        second?.is_compressed === false
          ? header.uncompressed_page_size
          : levelBytes
            ? levelBytes[0] + levelBytes[1]
            : 0;
      const start = this.#load(header, position, plainBytes, dictionary ? regions.dictionary : regions.data);
      if (!(own.num_values >= 0)) throw new Error('a page has no count of values');
      return {
        count: own.num_values,
        encoding: own.encoding,
        start,
        end: start + header.uncompressed_page_size,
        levelBytes,
        levelEncodings: first && [first.repetition_level_encoding, first.definition_level_encoding],
        isDictionary: Boolean(dictionary),
      };
    }
  }

  #readHeader(): PageHeader {
    const left = this.#chunk.end - this.#position;
    if (left <= 0) throw new Error('a column has fewer values than it should');
    for (let size = Math.min(left, HEADER_BYTES); ; size = Math.min(left, 16 * size)) {
      const bytes = readBytes(this.#file, size, this.#position);
      const reader = { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
      let header: PageHeader;
      try {
        header = parquetHeader(reader);
      } catch (error) {
        if (size === left || size >= HEADER_BYTES_MAX) throw error;
        continue;
      }
      this.#position += reader.offset;
      if (!(header.compressed_page_size >= 0 && header.uncompressed_page_size >= 0))
        throw new Error('a page has no size');
      refuseLarge('a page', Math.max(header.compressed_page_size, header.uncompressed_page_size));
      return header;
    }
  }

  /** The page's first `plainBytes` are not compressed. */
  #load(header: PageHeader, position: number, plainBytes: number, region: Region): Address {
    const [{ compressed_page_size: stored, uncompressed_page_size: size, crc }, { codec }] = [
      header,
      this.#chunk,
    ];
    const start = region.reserve(Math.max(stored, size));
    readInto(this.#file, start, stored, position);
    if (crc !== undefined && zlib().crc32(u8.subarray(start, start + stored)) !== crc >>> 0)
      throw new Error('a page fails its checksum');
    if (!(plainBytes >= 0 && plainBytes <= Math.min(stored, size)))
      throw new Error('a page is shorter than its levels');
    if (codec === 'UNCOMPRESSED' || plainBytes === size) {
      if (stored < size) throw new Error('a page is not of the size that it says');
      return start;
    }
    const decompress = DECOMPRESSORS[codec];
    if (!decompress) throw runError(`it is compressed with ${codec}, which restage lacks`);
    const bytes = decompress(heapBuffer.subarray(start + plainBytes, start + stored), size - plainBytes);
    if (bytes.length !== size - plainBytes) throw new Error('a page is not of the size that it says');
    u8.set(bytes, start + plainBytes);
    return start;
  }
}
