// How a written file parts into records and fields.
import { namesOf } from '../../../config/schema.ts';
import { encoded, iconv } from '../../io/files/encoding.ts';
import { isGzipped } from '../../io/files/line-output.ts';
import { isLaidOut } from '../../io/files/properties.ts';
import { loadSchema, repeatingEndOf, textFormat } from '../../io/files/text-format.ts';
import type { Io } from '../../io/io.ts';
import { layoutOf } from '../../io/text/layout/copybook-layout.ts';
import { type Bytes, positionsOf } from '../../io/text/layout/layout.ts';
import type { TextWriteOptions } from '../../io/text/options.ts';
import type { Link } from '../../logical/link.ts';

export interface RecordForm {
  /** What ends each record, or else the size of all. */
  end: Bytes | number;
  isGzipped: boolean;
  /** Set where a record goes on past a line end that stands inside a pair of these. */
  quote?: Bytes;
  columns: string[];
  textOf(record: Bytes): string;
  /** As they are written, with their quotes. The last has all that follows it, and any line end but the usual one. */
  cellsOf(record: Bytes): string[];
}

function delimitedCells(text: string, delimiter: string, quote: string, count: number): string[] {
  const cells: string[] = [];
  for (const piece of text.split(delimiter)) {
    const last = cells.at(-1);
    const isInQuotes = quote !== '' && last?.startsWith(quote) && last.split(quote).length % 2 === 0;
    cells.push(isInQuotes || cells.length === count ? cells.pop()! + delimiter + piece : piece);
  }
  return cells;
}

export function recordFormOf(io: Io, options: TextWriteOptions, rows: Link): RecordForm {
  const declared = loadSchema(io, options.schema, { ...options, isForWriting: true });
  const format = textFormat(io, options, declared, false);
  const { delimiter = ',', quote, encoding } = format;
  const layout = declared && isLaidOut(declared) ? layoutOf(io, declared, format, options) : undefined;
  const [positions, columns] = [
    layout && positionsOf(layout),
    namesOf(layout?.fields ?? declared?.fields ?? rows.schema),
  ];
  const bytesOf = (text: string): Bytes => encoded(text, encoding)!.toString('latin1');
  const decoded = (bytes: Bytes): string =>
    iconv().decode(Buffer.from(bytes, 'latin1'), encoding, { stripBOM: false });
  const isFixed = layout?.framing === 'fixed';
  const ending = isFixed ? layout.terminator : bytesOf(repeatingEndOf(format) ?? format.lineEnd);
  const bare = (record: Bytes): Bytes =>
    record.endsWith(ending) ? record.slice(0, record.length - ending.length) : record;
  return {
    // The other file may end its lines in LF alone.
    end: isFixed ? layout.length! + ending.length : format.lineEnd === '\r\n' ? bytesOf('\n') : ending,
    isGzipped: isGzipped(io, options),
    quote: layout || quote === '' ? undefined : bytesOf(quote),
    columns,
    textOf: (record) => decoded(bare(record)),
    cellsOf: (record) =>
      positions?.map((start, at) => decoded(bare(record).slice(start, positions[at + 1]))) ??
      delimitedCells(decoded(bare(record)), delimiter || ',', quote, columns.length),
  };
}
