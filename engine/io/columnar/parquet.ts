// Parquet files. The library reads and writes whole files in memory, so it is given one row group at a time.
import { Message } from 'apache-arrow/ipc/metadata/message';
import type { Schema as ArrowSchema } from 'apache-arrow/schema';
import { limits } from '../../../config/limits.ts';
import { readBytes } from '../../../partitions/disk/files.ts';
import { type ColumnarFormat, otherColumnsError, refuseLargeGroup } from './columnar.ts';
import { PARQUET_MAGIC, parquetEncoder, parquetLibrary } from './encoders.ts';
import {
  canSkipRows,
  decode,
  encode,
  excerpt,
  footerOf,
  groupsOf,
  haveSameSchema,
  shiftedGroups,
  withPlainInt96,
} from './parquet-footer.ts';

const DECODED_ROWS = 8192;
const SLICE_BYTES = 16 * 1024 * 1024;
const SLICE_GROWTH_MAX = 16;
const SLICE_FACTOR = 4;
const MESSAGE_PREFIX_BYTES = 8;

/** What this thread read last, and how many rows of it the next slice may have. */
let latest = { source: '', rows: 0 };

const fromNote = (note: string) => decode(Buffer.from(note, 'base64'));

export const format: ColumnarFormat<string> = {
  describe(file, size) {
    const footer = withPlainInt96(footerOf(file, size).footer);
    const groups = groupsOf(footer);
    for (const { bytes } of groups) refuseLargeGroup(bytes);
    const stream = parquetLibrary()
      .readSchema(Buffer.concat([PARQUET_MAGIC, encode(footer, [])]))
      .intoIPCStream();
    return { schema: Message.decode(stream.slice(MESSAGE_PREFIX_BYTES)).header() as ArrowSchema, groups };
  },

  /**
   * A dictionary hides how large the rows are, so each slice is sized by the one before. Finding a slice's start may cost
   * a pass over the group, so a slice may be a few times as large as that.
   */
  *streams(file, { rows, bytes: groupBytes, place }, names) {
    const footer = fromNote(place);
    const part = excerpt(footer, names, (bytes, position) => {
      refuseLargeGroup(bytes);
      return readBytes(file, bytes, position);
    });
    const sliceBytes = Math.min(limits.rowGroupBytesMax, Math.max(SLICE_BYTES, SLICE_FACTOR * groupBytes));
    const source = JSON.stringify([file.path, names]);
    for (let offset = 0; offset < rows;) {
      const most = latest.source === source ? latest.rows : DECODED_ROWS;
      const limit = canSkipRows(footer) ? Math.min(most, rows - offset) : rows;
      const stream = parquetLibrary()
        .readParquet(part, { batchSize: DECODED_ROWS, offset, limit })
        .intoIPCStream();
      const growth = Math.min(SLICE_GROWTH_MAX, sliceBytes / stream.length);
      latest = { source, rows: Math.ceil(limit * growth) };
      offset += limit;
      yield stream;
    }
  },

  begin(schema, old) {
    const empty = fromNote(parquetEncoder(schema, 'none', [])(Buffer.of(), 0).note);
    const earlier = old && footerOf(old.file, old.size);
    if (earlier && !haveSameSchema(empty, earlier.footer)) throw otherColumnsError();
    const groups = shiftedGroups(earlier?.footer ?? empty, 0);
    return {
      kept: earlier?.start ?? 0,
      opening: earlier ? Buffer.of() : PARQUET_MAGIC,
      add: (note, position) => groups.push(...shiftedGroups(fromNote(note), position - PARQUET_MAGIC.length)),
      closing: () => encode(empty, groups),
    };
  },
};
