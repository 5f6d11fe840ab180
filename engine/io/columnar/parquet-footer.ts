// Takes Parquet's footers apart, and puts them together. Their fields go by the numbers in parquet.thrift.
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { serializeTCompactProtocol, ThriftStruct } from 'hyparquet-writer/src/thrift.js';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import type { OpenFile } from '../../../partitions/disk/disk.ts';
import { readBytes } from '../../../partitions/disk/files.ts';
import { INT96_FIELD_ID, type RowGroup } from './columnar.ts';
import { PARQUET_END_BYTES, PARQUET_MAGIC } from './encoders.ts';

const [VERSION, SCHEMA, ROWS, GROUPS, WRITER, ORDERS] = [
  'field_1',
  'field_2',
  'field_3',
  'field_4',
  'field_6',
  'field_7',
] as const;
const [CHUNKS, GROUP_BYTES, GROUP_ROWS] = ['field_1', 'field_2', 'field_3'] as const;
const [CHUNK_OFFSET, DETAILS] = ['field_2', 'field_3'] as const;
const [PATH, STORED_BYTES, DATA_OFFSET, DICTIONARY_OFFSET] = [
  'field_3',
  'field_7',
  'field_9',
  'field_11',
] as const;
const [LOGICAL_TYPE, INTEGER, BIT_WIDTH, IS_SIGNED] = ['field_10', 'field_10', 'field_1', 'field_2'] as const;
const [TYPE, TYPE_BYTES, NAME, CHILDREN, FIELD_ID] = [
  'field_1',
  'field_2',
  'field_4',
  'field_5',
  'field_9',
] as const;
const [ENCODINGS, STATISTICS] = ['field_2', 'field_12'] as const;
/**
 * The details of a chunk that are written again: those that Parquet requires, and the statistics. Others point at page
 * indexes and Bloom filters, or may hold an empty list, whose type decoding forgets.
 */
const KEPT_DETAILS = [1, 2, 3, 4, 5, 6, 7, 9, 11, 12].map((id) => `field_${id}` as keyof Details);
const [INT96, FIXED_BYTES] = [3, 7];
const [PLAIN, DELTA_BINARY_PACKED] = [0, 5];
/** Thrift's types. */
const [TRUE, FALSE, BYTE, STRUCT] = [1, 2, 3, 12];

/** A node of the schema's tree, which is listed depth first. */
interface Element {
  [TYPE]?: number;
  [NAME]: Uint8Array;
  [CHILDREN]?: number;
  [LOGICAL_TYPE]?: { [INTEGER]?: { [BIT_WIDTH]: number; [IS_SIGNED]: boolean } };
}

interface Details {
  [TYPE]: number;
  [ENCODINGS]: number[];
  [PATH]: Uint8Array[];
  [STORED_BYTES]: bigint;
  [DATA_OFFSET]: bigint;
  [DICTIONARY_OFFSET]?: bigint;
}

interface Group {
  [CHUNKS]: { [CHUNK_OFFSET]: bigint; [DETAILS]: Details }[];
  [GROUP_BYTES]: bigint;
  [GROUP_ROWS]: bigint;
}

interface Footer {
  [VERSION]: number;
  [SCHEMA]: Element[];
  [GROUPS]: Group[];
  [WRITER]?: Uint8Array;
  [ORDERS]?: unknown;
}

export function decode(bytes: Uint8Array): Footer {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  return deserializeTCompactProtocol({ view, offset: 0 }) as unknown as Footer;
}

/** Decoding forgets the widths of integers. The one that is a byte must be written as one again. */
function retyped(element: Element): object {
  const integer = element[LOGICAL_TYPE]?.[INTEGER];
  if (!integer) return element;
  const struct = new ThriftStruct([
    [1, BYTE, integer[BIT_WIDTH]],
    [2, integer[IS_SIGNED] ? TRUE : FALSE, integer[IS_SIGNED]],
  ]);
  return { ...element, [LOGICAL_TYPE]: { [INTEGER]: struct } };
}

/** All that follows the last row group of a file that has these. */
export function encode(footer: Footer, groups = footer[GROUPS]): Buffer {
  const head = {
    [VERSION]: footer[VERSION],
    [SCHEMA]: footer[SCHEMA].map(retyped),
    [ROWS]: groups.reduce((sum, group) => sum + group[GROUP_ROWS], 0n),
  };
  const bytes = serialized({ ...head, [GROUPS]: groups, [WRITER]: footer[WRITER], [ORDERS]: footer[ORDERS] });
  // The library gives an empty list no type of element, and readers insist on one.
  if (groups.length === 0) bytes[serialized(head).length] = STRUCT;
  return Buffer.concat([bytes, new Uint8Array(Uint32Array.of(bytes.length).buffer), PARQUET_MAGIC]);
}

function serialized(struct: Record<`field_${number}`, unknown>): Uint8Array {
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, struct);
  return new Uint8Array(writer.getBuffer());
}

function startOf(details: Details): number {
  return Number(details[DICTIONARY_OFFSET] || details[DATA_OFFSET]);
}

/** A row group whose chunks have moved, each by its own distance. */
function moved(group: Group, distance: (details: Details) => number): Group {
  const chunks = group[CHUNKS].map(({ [DETAILS]: old }) => {
    const by = BigInt(distance(old));
    const details = Object.fromEntries(
      KEPT_DETAILS.map((field) => [field, old[field]]),
    ) as unknown as Details;
    // Some old writers list none. Each page names its own.
    if (details[ENCODINGS].length === 0) details[ENCODINGS] = [PLAIN];
    details[DATA_OFFSET] += by;
    details[DICTIONARY_OFFSET] = old[DICTIONARY_OFFSET] ? old[DICTIONARY_OFFSET] + by : undefined;
    return { [CHUNK_OFFSET]: 0n, [DETAILS]: details };
  });
  return { [CHUNKS]: chunks, [GROUP_BYTES]: group[GROUP_BYTES], [GROUP_ROWS]: group[GROUP_ROWS] };
}

export function footerOf(file: OpenFile, size: number): { footer: Footer; start: number } {
  const end = readBytes(file, PARQUET_END_BYTES, Math.max(0, size - PARQUET_END_BYTES));
  const start = size - PARQUET_END_BYTES - end.readUInt32LE(0);
  if (!end.subarray(4).equals(PARQUET_MAGIC) || start < 0) throw new Error('it has no footer');
  return { footer: decode(readBytes(file, end.readUInt32LE(0), start)), start };
}

/** Each row group, with a footer in base 64 that has no other. */
export function groupsOf(footer: Footer): RowGroup<string>[] {
  return footer[GROUPS].map((group) => ({
    rows: Number(group[GROUP_ROWS]),
    bytes: Number(group[GROUP_BYTES]),
    place: encode(footer, [moved(group, () => 0)]).toString('base64'),
  }));
}

/** The footer's row groups, for a file in which they lie this much later. */
export function shiftedGroups(footer: Footer, distance: number): Group[] {
  return footer[GROUPS].map((group) => moved(group, () => distance));
}

export function haveSameSchema(a: Footer, b: Footer): boolean {
  return encode({ ...a, [SCHEMA]: b[SCHEMA] }, []).equals(encode(a, []));
}

/** The library would wrap an INT96 timestamp that is after the year 2262, so it is given their bytes to pass on. */
export function withPlainInt96(footer: Footer): Footer {
  const plain = { [TYPE]: FIXED_BYTES, [TYPE_BYTES]: 12, [FIELD_ID]: INT96_FIELD_ID };
  const inOrder = <Struct extends object>(struct: Struct): Struct =>
    Object.fromEntries(
      Object.entries(struct).sort(([a], [b]) => a.length - b.length || (a < b ? -1 : 1)),
    ) as Struct;
  for (const { [DETAILS]: details } of footer[GROUPS].flatMap((group) => group[CHUNKS])) {
    Reflect.deleteProperty(details, STATISTICS);
    if (details[TYPE] === INT96) details[TYPE] = FIXED_BYTES;
  }
  const schema = footer[SCHEMA].map((element) =>
    element[TYPE] === INT96 ? inOrder({ ...element, ...plain }) : element,
  );
  return { ...footer, [SCHEMA]: schema, [ORDERS]: undefined };
}

/** The library cannot skip rows of integers that are stored as differences, in blocks as large as DuckDB's. */
export function canSkipRows(footer: Footer): boolean {
  return !footer[GROUPS][0][CHUNKS].some((chunk) => chunk[DETAILS][ENCODINGS].includes(DELTA_BINARY_PACKED));
}

/** A file that has only the named columns of a footer's first row group. `read` gives a range of the real one. */
export function excerpt(
  footer: Footer,
  names: string[],
  read: (bytes: number, position: number) => Uint8Array,
): Buffer {
  const wanted = new Set(names);
  const isWanted = (name: Uint8Array): boolean => wanted.has(Buffer.from(name).toString());
  const [root, ...elements] = footer[SCHEMA];
  let [owed, isKept] = [0, false];
  const kept = elements.filter((element) => {
    if (owed === 0) [owed, isKept] = [1, isWanted(element[NAME])];
    owed += (element[CHILDREN] ?? 0) - 1;
    return isKept;
  });
  const [whole] = footer[GROUPS];
  const chunks = whole[CHUNKS].filter((chunk) => isWanted(chunk[DETAILS][PATH][0]));
  const pieces: Uint8Array[] = [PARQUET_MAGIC];
  let end = PARQUET_MAGIC.length;
  const group = moved({ ...whole, [CHUNKS]: chunks }, (details) => {
    const distance = end - startOf(details);
    pieces.push(read(Number(details[STORED_BYTES]), startOf(details)));
    end += Number(details[STORED_BYTES]);
    return distance;
  });
  const schema = [{ ...root, [CHILDREN]: names.length }, ...kept];
  return Buffer.concat([...pieces, encode({ ...footer, [SCHEMA]: schema }, [group])]);
}
