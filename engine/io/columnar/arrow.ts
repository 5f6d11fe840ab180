// Arrow IPC files, and streams that were saved as files.
import { Type } from 'apache-arrow/enum';
import { CompressionType } from 'apache-arrow/fb/compression-type';
import { compressionRegistry } from 'apache-arrow/ipc/compression/registry';
import { FileBlock, Footer } from 'apache-arrow/ipc/metadata/file';
import { type DictionaryBatch, Message, type RecordBatch } from 'apache-arrow/ipc/metadata/message';
import { RecordBatchReader } from 'apache-arrow/ipc/reader';
import type { Field as ArrowField, Schema as ArrowSchema } from 'apache-arrow/schema';
import { ByteBuffer } from 'flatbuffers';
import { arrowSchema, valueColumns } from '../../../partitions/dataset/arrow-layout.ts';
import {
  ARROW_MAGIC,
  END_OF_STREAM,
  fileHead,
  fileTail,
  schemaMessage,
} from '../../../partitions/dataset/record-batch.ts';
import type { OpenFile } from '../../../partitions/disk/disk.ts';
import { readBytes } from '../../../partitions/disk/files.ts';
import { arraysReader } from './arrow-cells.ts';
import { nameOf, readingFor, readingOf } from './arrow-values.ts';
import { fromZstd, lz4 } from './codecs.ts';
import {
  type ColumnarFormat,
  type Contents,
  otherColumnsError,
  refuseLarge,
  type RowGroup,
} from './columnar.ts';

compressionRegistry.set(CompressionType.LZ4_FRAME, {
  decode: (bytes) => new Uint8Array(lz4().decompressFrameSync(Buffer.from(bytes))),
});
compressionRegistry.set(CompressionType.ZSTD, {
  decode: (bytes) => new Uint8Array(fromZstd(Buffer.from(bytes))),
});

// The library believes the length of any list, so a damaged one would keep it busy until memory ran out.
const lengthOfList = ByteBuffer.prototype.__vector_len;
ByteBuffer.prototype.__vector_len = function (offset) {
  const length = lengthOfList.call(this, offset);
  if (length < 0 || length > this.capacity()) throw new Error('a list is longer than its message');
  return length;
};

const PREFIX_BYTES = 8;

/** The schema's message in base 64, and where the dictionaries and then the record batches lie. */
interface Place {
  schema: string;
  ranges: ByteRange[];
}

type ByteRange = [position: number, bytes: number];

function messageAt(file: OpenFile, position: number): { message: Message; range: ByteRange } | undefined {
  if (position < 0) throw new Error('a message lies outside it');
  const prefix = readBytes(file, PREFIX_BYTES, position);
  if (prefix.readInt32LE(0) !== -1) throw new Error('a message does not start as one must');
  const size = prefix.readInt32LE(4);
  if (size === 0) return undefined;
  refuseLarge('a record batch', size);
  const message = Message.decode(readBytes(file, size, position + PREFIX_BYTES));
  refuseLarge('a record batch', message.bodyLength);
  const header = message.header() as Partial<DictionaryBatch & RecordBatch>;
  if ((header.data ?? header).variadicBufferCounts?.some((count) => count > size))
    throw new Error('a list is longer than its message');
  return { message, range: [position, PREFIX_BYTES + size + message.bodyLength] };
}

function footerOf(file: OpenFile, size: number): { footer: Footer; start: number } {
  const end = readBytes(file, 4 + ARROW_MAGIC.length, size - 4 - ARROW_MAGIC.length);
  const start = size - end.length - end.readUInt32LE(0);
  if (!end.subarray(4).equals(ARROW_MAGIC) || start < 0) throw new Error('it has no footer');
  return { footer: Footer.decode(readBytes(file, end.readUInt32LE(0), start)), start };
}

const nodesOf = ({ type }: ArrowField): number =>
  type.dictionary
    ? 1
    : (type.children ?? []).reduce((sum: number, child: ArrowField) => sum + nodesOf(child), 1);

/** The library would cut a column of another length, or fill it with nulls. */
function rowsOf({ length, nodes }: RecordBatch, { fields }: ArrowSchema): number {
  let node = 0;
  for (const field of fields) {
    if (nodes[node]?.length !== length) throw new Error('its columns are not of one length');
    node += nodesOf(field);
  }
  return length;
}

function describe(file: OpenFile, size: number): Contents<Place> {
  const messages: NonNullable<ReturnType<typeof messageAt>>[] = [];
  let schema: ArrowSchema;
  if (readBytes(file, ARROW_MAGIC.length, 0).equals(ARROW_MAGIC)) {
    const { footer } = footerOf(file, size);
    for (const { offset } of [...footer.dictionaryBatches(), ...footer.recordBatches()])
      messages.push(messageAt(file, offset)!);
    schema = footer.schema;
  } else {
    let at = 0;
    for (let next; (next = messageAt(file, at)); at += next.range[1]) messages.push(next);
    if (at + END_OF_STREAM.length < size) throw new Error('there is more after the end of its stream');
    schema = messages.shift()!.message.header() as ArrowSchema;
  }
  const head = schemaMessage(schema).toString('base64');
  const groups: RowGroup<Place>[] = [];
  let dictionaries: { id: number; range: ByteRange }[] = [];
  let open: RowGroup<Place> | undefined;
  for (const { message, range } of messages) {
    if (!message.isRecordBatch()) {
      const { id, isDelta } = message.header() as DictionaryBatch;
      dictionaries = [...dictionaries.filter((old) => isDelta || old.id !== id), { id, range }];
      open = undefined;
      continue;
    }
    if (!open) {
      open = {
        rows: 0,
        bytes: 0,
        place: { schema: head, ranges: dictionaries.map((one) => one.range) },
      };
      groups.push(open);
    }
    open.rows += rowsOf(message.header() as RecordBatch, schema);
    open.bytes += range[1];
    open.place.ranges.push(range);
    // Each group reads the dictionaries again, so it takes batches until it is as large as they are.
    if (open.bytes >= dictionaries.reduce((sum, one) => sum + one.range[1], 0)) open = undefined;
  }
  const fields = schema.fields.map((field) => ({
    name: nameOf(field),
    nullable: field.nullable,
    isBoolean: field.typeId === Type.Bool,
    type: () => (field.typeId === Type.Null ? undefined : readingOf(field).type),
  }));
  return { fields, groups };
}

export const format: ColumnarFormat<Place> = {
  describe,
  readers(file, { rows, place }, wanted) {
    const messages = place.ranges.map(([position, bytes]) => readBytes(file, bytes, position));
    const reader = RecordBatchReader.from(
      Buffer.concat([Buffer.from(place.schema, 'base64'), ...messages]),
    ).open();
    const [{ fields }, batches] = [reader.schema, [...reader]];
    if (batches.reduce((sum, { numRows }) => sum + numRows, 0) !== rows)
      throw new Error('a record batch has other than the rows that it should');
    const places = new Map(fields.map((field, at) => [nameOf(field), at]));
    return wanted.map(({ name, type }) =>
      arraysReader(
        readingFor(fields[places.get(name)!], type),
        batches.map(({ data }) => data.children[places.get(name)!]),
      ),
    );
  },
  begin(columns, old) {
    const schema = arrowSchema(valueColumns(columns));
    const earlier = old && footerOf(old.file, old.size);
    if (earlier && !schemaMessage(earlier.footer.schema).equals(schemaMessage(schema)))
      throw otherColumnsError();
    const blocks = [...(earlier?.footer.recordBatches() ?? [])];
    return {
      kept: earlier ? earlier.start - END_OF_STREAM.length : 0,
      opening: earlier ? Buffer.of() : fileHead(schema),
      add(note, position) {
        const [metadataBytes, bodyBytes] = JSON.parse(note) as number[];
        blocks.push(new FileBlock(metadataBytes, bodyBytes, position));
      },
      closing: () => fileTail(schema, blocks),
    };
  },
};
