import { basename } from 'node:path';
import { FileBlock } from 'apache-arrow/ipc/metadata/file';
import type { Schema as ArrowSchema } from 'apache-arrow/schema';
import type { Batch } from '../batch/batch.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { heapView, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { arrowSchema, CHECKSUM_BYTES, type FileShape, OWNER_KEY, storedColumns } from './arrow-layout.ts';
import type { DataFile } from './descriptor.ts';
import { fileHead, fileTail, RecordBatchBuilder } from './record-batch.ts';

/** The seed of a block's checksums. It ties the block to its file and its position. */
export function blockSeed(head: Uint8Array): (position: number) => bigint {
  const seed = BigInt(`0x${checksumOf(head)}`);
  return (position) => seed ^ BigInt(position);
}

export type WriteAt = (bytes: Uint8Array, position: number) => void;

/** Writes one data file: Arrow IPC, with checksums in the padding of each record batch's metadata. */
export class ArrowWriter {
  readonly #path: string;
  readonly #write: WriteAt;
  readonly #schema: ArrowSchema;
  readonly #builder: RecordBatchBuilder;
  readonly #blockBytes: number;
  readonly #head: Buffer;
  readonly #seedAt: (position: number) => bigint;
  readonly #blocks: FileBlock[] = [];
  #position: number;
  #rows = 0;

  constructor(path: string, write: WriteAt, shape: FileShape, owner: string, blockBytes: number) {
    const columns = storedColumns(shape);
    this.#path = path;
    this.#write = write;
    const metadata = { [OWNER_KEY]: owner, 'restage.file': basename(path) };
    this.#schema = arrowSchema(columns, new Map(Object.entries(metadata)));
    this.#builder = new RecordBatchBuilder(columns);
    this.#blockBytes = blockBytes;
    this.#head = fileHead(this.#schema);
    this.#seedAt = blockSeed(this.#head);
    this.#position = this.#head.length;
    write(this.#head, 0);
  }

  push(batch: Batch): void {
    this.#builder.push(batch);
    if (this.#builder.bytes >= this.#blockBytes) this.#writeBlock();
  }

  finish(): Omit<DataFile, 'partition'> {
    this.#writeBlock();
    const tail = fileTail(this.#schema, this.#blocks);
    this.#write(tail, this.#position);
    return {
      path: this.#path,
      rows: this.#rows,
      blocks: this.#blocks.length,
      bytes: this.#position + tail.length,
      headBytes: this.#head.length,
      tailBytes: tail.length,
      checksum: checksumOf(Buffer.concat([this.#head, tail])),
    };
  }

  #writeBlock(): void {
    if (this.#builder.rows === 0) return;
    this.#rows += this.#builder.rows;
    const checksumBytes = CHECKSUM_BYTES * (this.#schema.fields.length + 1);
    const { start, edges } = this.#builder.take(checksumBytes);
    const [body, end, seed] = [edges[0], edges.at(-1)!, this.#seedAt(this.#position)];
    let checksumAt = body - checksumBytes;
    for (let column = 1; column < edges.length; column++, checksumAt += CHECKSUM_BYTES)
      heapView.setBigInt64(checksumAt, kernels.hashBytes(edges[column - 1], edges[column], seed), true);
    heapView.setBigInt64(checksumAt, kernels.hashBytes(start, checksumAt, seed), true);

    this.#write(u8.subarray(start, end), this.#position);
    this.#blocks.push(new FileBlock(body - start, end - body, this.#position));
    this.#position += end - start;
  }
}
