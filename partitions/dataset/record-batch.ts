// Gathers batches into Arrow record batches, and frames Arrow's files.
import { MetadataVersion } from 'apache-arrow/enum';
import { type FileBlock, Footer } from 'apache-arrow/ipc/metadata/file';
import {
  BufferRegion,
  DictionaryBatch,
  FieldNode,
  Message,
  RecordBatch,
} from 'apache-arrow/ipc/metadata/message';
import type { Schema as ArrowSchema } from 'apache-arrow/schema';
import type { Column } from '../batch/batch.ts';
import { sharedInScope, u8 } from '../kernels/heap.ts';
import { Region } from '../kernels/region.ts';
import { padded } from './arrow-layout.ts';
import { ColumnBuilder } from './column-builder.ts';
import type { Encoding } from './encoding.ts';

export const ARROW_MAGIC = Buffer.from('ARROW1');
const CONTINUATION = -1;

function words(...values: number[]): Uint8Array {
  return new Uint8Array(new Int32Array(values).buffer);
}

/** A message as Arrow frames it, with `spare` zero bytes of padding after the usual. */
function framed(message: Message, spare = 0): Buffer {
  const encoded = Message.encode(message);
  const size = padded(encoded.length) + spare;
  return Buffer.concat([words(CONTINUATION, size), encoded], 8 + size);
}

export function schemaMessage(schema: ArrowSchema): Buffer {
  return framed(Message.from(schema));
}

export function fileHead(schema: ArrowSchema): Buffer {
  return Buffer.concat([ARROW_MAGIC, Buffer.alloc(2), schemaMessage(schema)]);
}

export const END_OF_STREAM = words(CONTINUATION, 0);

export function fileTail(schema: ArrowSchema, blocks: FileBlock[], dictionaries: FileBlock[] = []): Buffer {
  const footer = Footer.encode(new Footer(schema, MetadataVersion.V5, blocks, dictionaries));
  return Buffer.concat([END_OF_STREAM, footer, words(footer.length), ARROW_MAGIC]);
}

/** A record batch's message in the heap. `edges` are the start of its body, and then the end of each column. */
export interface Block {
  start: number;
  edges: number[];
}

export class RecordBatchBuilder {
  rows = 0;
  bytes = 0;
  readonly #builders: ColumnBuilder[];
  readonly #block = sharedInScope('record batch', () => new Region());

  constructor(encodings: Encoding[]) {
    this.#builders = encodings.map((encoding) => new ColumnBuilder(encoding));
  }

  push(columns: readonly Column[], count: number): void {
    this.rows += count;
    this.bytes = 0;
    this.#builders.forEach((builder, at) => {
      builder.append(columns[at], count);
      this.bytes += builder.bytes;
    });
  }

  /** The block is valid until any builder's next. It has `spare` zero bytes before its body. With an `id`, it is a dictionary. */
  take(spare = 0, id?: number): Block {
    const { rows } = this;
    const columns = this.#builders.map((builder) => builder.finish());
    let bodyBytes = 0;
    const regions = columns
      .flatMap(({ buffers }) => buffers)
      .map(({ bytes }) => new BufferRegion((bodyBytes += padded(bytes)) - padded(bytes), bytes));
    const nodes = columns.map(({ nulls }) => new FieldNode(rows, nulls));
    const batch = new RecordBatch(rows, nodes, regions, null);
    const header = id === undefined ? batch : new DictionaryBatch(batch, id);
    const metadata = framed(Message.from(header, bodyBytes), spare);

    const start = this.#block.reserve(2 ** Math.ceil(Math.log2(metadata.length + bodyBytes)));
    u8.set(metadata, start);
    let at = start + metadata.length;
    const edges = [at];
    for (const { buffers } of columns) {
      for (const { address, bytes } of buffers) {
        u8.copyWithin(at, address, address + bytes);
        u8.fill(0, at + bytes, (at += padded(bytes)));
      }
      edges.push(at);
    }
    this.rows = this.bytes = 0;
    return { start, edges };
  }
}
