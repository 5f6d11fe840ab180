// Packed rows that are written once and read in order by several readers, each at its own pace.
// What all have passed is dropped, and what outgrows memory waits in a scratch file.
import { newRowList } from '../batch/batch.ts';
import type { OpenFile } from '../disk/disk.ts';
import { writeFrom } from '../disk/files.ts';
import { type Address, allocate, i32, release } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { RESULT_END } from '../kernels/layout.ts';
import { rowBytesAt } from './packed-rows.ts';
import { type Chunk, HELD, readChunks, type Workspace } from './run-file.ts';

const BLOCK_BYTES_MAX = 128 * 1024;

export class TapeReader {
  /** The first block that it may still need. */
  needed = 0;
  readonly #workspace: Workspace;
  readonly #blocks: Chunk[];
  /** Its copies of blocks that are in the file. */
  readonly #loaded = new Map<number, Address>();
  readonly #addresses = newRowList();
  #block = 0;
  #offset = 0;
  #lastRowBytes = 0;

  constructor(workspace: Workspace, blocks: Chunk[]) {
    this.#workspace = workspace;
    this.#blocks = blocks;
  }

  /** Lists the next rows, which must be there. They are valid until it takes more, or the tape grows. */
  take(count: number, addresses = this.#addresses): Address {
    for (; this.needed < this.#block; this.needed++) this.#unload(this.needed);
    for (let listed = 0; listed < count;) {
      const { start, end } = this.#blocks[this.#block];
      if (this.#offset === end - start) {
        this.#block++;
        this.#offset = 0;
        continue;
      }
      const base = this.#addressOf(this.#block);
      listed += kernels.listRows(
        base + this.#offset,
        base + end - start,
        count - listed,
        addresses + 4 * listed,
      );
      this.#offset = i32[RESULT_END] - base;
      this.#lastRowBytes = rowBytesAt(i32[(addresses >> 2) + listed - 1]);
    }
    return addresses;
  }

  /** The last row that it took is to come again. */
  stepBack(): void {
    this.#offset -= this.#lastRowBytes;
  }

  release(): void {
    for (const block of this.#loaded.keys()) this.#unload(block);
  }

  #addressOf(index: number): Address {
    const block = this.#blocks[index];
    if (block.path === HELD) return block.start;
    if (!this.#loaded.has(index)) {
      this.#workspace.checkStop();
      this.#loaded.set(index, allocate(block.end - block.start));
      readChunks(this.#workspace, [block], this.#loaded.get(index)!);
    }
    return this.#loaded.get(index)!;
  }

  #unload(index: number): void {
    if (this.#loaded.has(index)) release(this.#loaded.get(index)!);
    this.#loaded.delete(index);
  }
}

export class RowTape {
  /** How many rows it has been given. */
  length = 0;
  readonly #workspace: Workspace;
  readonly #roomBytes: number;
  readonly #blocks: Chunk[] = [];
  readonly #readers: TapeReader[] = [];
  /** Where the room of the last block ends. */
  #limit = 0;
  #dropped = 0;
  /** In the full blocks that are in memory. */
  #heldBytes = 0;
  #file?: OpenFile;
  #fileBytes = 0;

  constructor(workspace: Workspace, roomBytes: number) {
    this.#workspace = workspace;
    this.#roomBytes = roomBytes;
  }

  /** All the readers must be made before the first row comes. */
  reader(): TapeReader {
    return this.#readers[this.#readers.push(new TapeReader(this.#workspace, this.#blocks)) - 1];
  }

  append(addresses: Address, count: number): void {
    this.length += count;
    for (let row = 0; row < count;) {
      const bytes = rowBytesAt(i32[(addresses >> 2) + row]);
      if ((this.#blocks.at(-1)?.end ?? 0) + bytes > this.#limit) this.#addBlock(bytes);
      const block = this.#blocks.at(-1)!;
      row = kernels.copyRows(addresses, row, count, 0, block.end, this.#limit);
      block.end = i32[RESULT_END];
    }
  }

  release(): void {
    for (const reader of this.#readers) reader.release();
    this.#dropBefore(this.#blocks.length);
  }

  #addBlock(leastBytes: number): void {
    this.#dropBefore(Math.min(...this.#readers.map(({ needed }) => needed)));
    const full = this.#blocks.at(-1);
    if (full && this.#heldBytes >= this.#roomBytes) this.#spill(full);
    else if (full) this.#heldBytes += full.end - full.start;
    const bytes = Math.max(leastBytes, Math.min(BLOCK_BYTES_MAX, Math.floor(this.#roomBytes / 4)));
    const start = allocate(bytes);
    this.#blocks.push({ path: HELD, start, end: start });
    this.#limit = start + bytes;
  }

  #spill(block: Chunk): void {
    const file = (this.#file ??= this.#workspace.createScratch('buffer'));
    const start = this.#fileBytes;
    writeFrom(file, block.start, block.end, start);
    release(block.start);
    this.#fileBytes += block.end - block.start;
    Object.assign(block, { path: file.path, start, end: this.#fileBytes });
  }

  #dropBefore(first: number): void {
    for (; this.#dropped < first; this.#dropped++) {
      const { path, start, end } = this.#blocks[this.#dropped];
      if (path !== HELD) continue;
      release(start);
      this.#heldBytes -= end - start;
    }
  }
}
