import { type FileMetaData, parquetMetadata, type RowGroup, type SchemaElement } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { deserialize } from 'node:v8';
import { showType } from '../../../../config/data-type.ts';
import { orUndefined } from '../../../../config/or-undefined.ts';
import type { Schema } from '../../../../config/schema.ts';
import type { OpenFile } from '../../../../partitions/disk/disk.ts';
import { readBytes } from '../../../../partitions/disk/files.ts';
import { type Ending, otherColumnsError } from '../columnar.ts';
import { AS_STORED, keepsStatistics } from './statistics.ts';
import { elementFor, leafTypeOf } from './types.ts';

const MAGIC = Buffer.from('PAR1');
/** The footer's size, and the magic again. */
const END_BYTES = 8;
const STATISTIC_BYTES = 64;

export function readFooter(file: OpenFile, size: number): { footer: FileMetaData; start: number } {
  const end = readBytes(file, END_BYTES, Math.max(0, size - END_BYTES));
  const start = size - END_BYTES - end.readUInt32LE(0);
  if (!end.subarray(4).equals(MAGIC) || start < 0) throw new Error('it has no footer');
  const footer = parquetMetadata(readBytes(file, size - start, start), {
    parsers: AS_STORED,
    geoparquet: false,
  });
  return { footer, start };
}

/** A row group as it is written again, so much later in the file. What points at page indexes and Bloom filters is left out. */
function moved(
  { columns, num_rows, total_byte_size }: RowGroup,
  by: bigint,
  keepsBounds: boolean[] = [],
): RowGroup {
  const chunks = columns.map(({ meta_data }, at) => {
    const { type, encodings, path_in_schema, codec, num_values, statistics, ...place } = meta_data!;
    const { total_uncompressed_size, total_compressed_size, data_page_offset, dictionary_page_offset } =
      place;
    return {
      file_offset: 0n,
      meta_data: {
        type,
        path_in_schema,
        codec,
        num_values,
        total_uncompressed_size,
        total_compressed_size,
        // Some old writers list none. Each page names its own.
        encodings: encodings.length > 0 ? encodings : ['PLAIN' as const],
        data_page_offset: data_page_offset + by,
        dictionary_page_offset:
          dictionary_page_offset === undefined || (!dictionary_page_offset && !by)
            ? undefined
            : dictionary_page_offset + by,
        statistics: keepsBounds[at] === false ? { null_count: statistics?.null_count } : statistics,
      },
    };
  });
  return { columns: chunks, num_rows, total_byte_size };
}

/** The library writes an empty list in a way that readers refuse, so a file with no rows has a group of none. */
function emptyGroup(elements: SchemaElement[]): RowGroup {
  const columns = elements.map(({ name, type }) => ({
    file_offset: 0n,
    meta_data: {
      type: type!,
      encodings: ['PLAIN' as const],
      path_in_schema: [name],
      codec: 'UNCOMPRESSED' as const,
      num_values: 0n,
      total_uncompressed_size: 0n,
      total_compressed_size: 0n,
      data_page_offset: BigInt(MAGIC.length),
    },
  }));
  return { columns, num_rows: 0n, total_byte_size: 0n };
}

/** Two columns with the same answer store their values alike. */
function showStorage(element: SchemaElement): string {
  const { name, type, type_length, repetition_type, logical_type } = element;
  const leaf = orUndefined(() => leafTypeOf(element));
  const isInUtc = logical_type?.type === 'TIMESTAMP' && logical_type.isAdjustedToUTC;
  const length = type === 'FIXED_LEN_BYTE_ARRAY' && `of ${type_length}`;
  const details = [repetition_type, type, length, leaf?.conversion, leaf?.json && 'JSON', isInUtc && 'UTC'];
  return `${name}: ${leaf ? showType(leaf.type) : 'nested'} (${details.filter(Boolean).join(' ')})`;
}

function requireAlike(stored: SchemaElement[], elements: SchemaElement[]): void {
  const [old, own] = [stored.map(showStorage), elements.map(showStorage)];
  const at = [...(old.length > own.length ? old : own).keys()].find((index) => old[index] !== own[index]);
  if (at !== undefined)
    throw otherColumnsError(`It has ${old[at] ?? 'no more'}, where they would have ${own[at] ?? 'no more'}.`);
}

/** A note is its row group, with places from the group's own start. */
export function beginFile(columns: Schema, old?: { file: OpenFile; size: number }): Ending {
  const elements = columns.map(elementFor);
  const earlier = old && readFooter(old.file, old.size);
  if (earlier) requireAlike(earlier.footer.schema.slice(1), elements);
  const keepsBounds = earlier?.footer.schema
    .slice(1)
    .map((own, at) => keepsStatistics(elements[at]) && own.converted_type === elements[at].converted_type);
  const groups = (earlier?.footer.row_groups ?? [])
    .filter(({ num_rows }) => num_rows > 0n)
    .map((group) => moved(group, 0n, keepsBounds));
  return {
    kept: earlier?.start ?? 0,
    opening: earlier ? Buffer.of() : MAGIC,
    add: (note, position) =>
      groups.push(moved(deserialize(Buffer.from(note, 'base64')) as RowGroup, BigInt(position))),
    closing() {
      const writer = new ByteWriter();
      const footer = {
        version: 1,
        created_by: 'restage',
        schema: [{ name: 'schema', num_children: elements.length }, ...elements],
        num_rows: groups.reduce((sum, { num_rows }) => sum + num_rows, 0n),
        row_groups: groups.length > 0 ? groups : [emptyGroup(elements)],
        key_value_metadata: earlier?.footer.key_value_metadata,
        metadata_length: 0,
      };
      // The writer is built on an earlier release of the reader, whose types lack annotations that we do not write.
      writeMetadata(writer, footer as Parameters<typeof writeMetadata>[1], STATISTIC_BYTES);
      return Buffer.concat([new Uint8Array(writer.getBuffer()), MAGIC]);
    },
  };
}
