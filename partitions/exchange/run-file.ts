import { newRowList } from '../batch/batch.ts';
import type { OpenFile } from '../disk/disk.ts';
import { readInto, writeFrom } from '../disk/files.ts';
import type { Arena } from '../kernels/arena.ts';
import { type Address, i32, release, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { RESULT_END } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { rowBytesAt, type TakeRows } from './packed-rows.ts';

/** What a task lends to code that may outgrow memory. */
export interface Workspace {
  /** The task's share of the memory budget. */
  memoryBytes: number;
  batchRows: number;
  /** A new, unsynced file that goes when the run ends, if not before. */
  createScratch(pool?: string): OpenFile;
  /** These keep the file open until the task ends. What `open` gives is valid until its next call. */
  create(path: string): OpenFile;
  open(path: string, flags?: 'r' | 'r+'): OpenFile;
  /** Throws if the run has been told to stop. */
  checkStop(): void;
}

/** In place of a chunk's path: its start and end are addresses in this thread's heap. */
export const HELD = '';

/** Whole packed rows, end to end in a scratch file. */
export interface Chunk {
  path: string;
  start: number;
  end: number;
}

export function bytesOf(chunks: readonly Chunk[]): number {
  return chunks.reduce((sum, { start, end }) => sum + end - start, 0);
}

/** Reads chunks end to end, and returns the address after them. */
export function readChunks(workspace: Workspace, chunks: readonly Chunk[], at: Address): Address {
  for (const { path, start, end } of chunks) {
    readInto(workspace.open(path), at, end - start, start);
    at += end - start;
  }
  return at;
}

const BUFFER_BYTES = 256 * 1024;

/** Appends packed rows to a scratch file. */
export class RunWriter {
  readonly path: string;
  readonly #file: OpenFile;
  readonly #buffer = new Region(BUFFER_BYTES);
  #buffered = 0;
  #written = 0;

  constructor(workspace: Workspace, pool?: string) {
    this.#file = workspace.createScratch(pool);
    this.path = this.#file.path;
  }

  /** Where the next row goes. */
  get position(): number {
    return this.#written + this.#buffered;
  }

  write(addresses: number, count: number): void {
    const buffer = this.#buffer;
    for (let row = 0; ;) {
      const { address, capacity } = buffer;
      row = kernels.copyRows(addresses, row, count, 0, address + this.#buffered, address + capacity);
      this.#buffered = i32[RESULT_END] - buffer.address;
      if (row === count) return;
      this.flush();
      buffer.reserve(rowBytesAt(i32[(addresses >> 2) + row]));
    }
  }

  flush(): void {
    writeFrom(this.#file, this.#buffer.address, this.#buffer.address + this.#buffered, this.#written);
    this.#written += this.#buffered;
    this.#buffered = 0;
  }

  close(): void {
    this.flush();
    this.#buffer.release();
  }
}

/** Lays up to so many bytes of packed rows end to end in an arena. */
export class HeapWriter {
  readonly path = HELD;
  readonly #arena: Arena;

  constructor(arena: Arena, bytes: number) {
    this.#arena = arena;
    arena.reserve(bytes);
  }

  get position(): Address {
    return this.#arena.next;
  }

  write(addresses: number, count: number): void {
    kernels.copyRows(addresses, 0, count, 0, this.#arena.next, this.#arena.limit);
    this.#arena.next = i32[RESULT_END];
  }
}

/** Reads the rows of some chunks, a buffer at a time. */
export class RunReader {
  readonly #workspace: Workspace;
  readonly #chunks: readonly Chunk[];
  readonly #buffer: Region;
  #chunk = 0;
  #consumed = 0;
  /** What has been read and not yet used. The last row may be incomplete. */
  start = 0;
  end = 0;

  constructor(workspace: Workspace, chunks: readonly Chunk[], bufferBytes = BUFFER_BYTES) {
    this.#workspace = workspace;
    this.#chunks = chunks;
    this.#buffer = new Region(Math.min(bufferBytes, bytesOf(chunks)));
  }

  /** Reads on, so that a whole row is at `start`. Returns false at the end. Rows before `start` are lost. */
  refill(): boolean {
    this.#workspace.checkStop();
    const buffer = this.#buffer;
    let filled = this.end - this.start;
    u8.copyWithin(buffer.address, this.start, this.end);
    do {
      if (filled >= 4) buffer.reserve(rowBytesAt(buffer.address), filled);
      while (filled < buffer.capacity && this.#chunk < this.#chunks.length) {
        const { path, start, end } = this.#chunks[this.#chunk];
        const bytes = Math.min(end - start - this.#consumed, buffer.capacity - filled);
        readInto(this.#workspace.open(path), buffer.address + filled, bytes, start + this.#consumed);
        filled += bytes;
        this.#consumed += bytes;
        if (this.#consumed < end - start) continue;
        this.#chunk++;
        this.#consumed = 0;
      }
    } while (filled > 0 && rowBytesAt(buffer.address) > filled);
    this.start = buffer.address;
    this.end = buffer.address + filled;
    return filled > 0;
  }

  release(): void {
    this.#buffer.release();
  }
}

/** With an arena, rows from files are put there, and last as long as it does. Chunks that are held must come first. */
export function readRows(
  workspace: Workspace,
  chunks: readonly Chunk[],
  take: TakeRows,
  arena?: Arena,
): void {
  const [addresses, { batchRows }] = [newRowList(), workspace];
  let listed = 0;
  const flush = (): void => {
    if (listed > 0) take(addresses, listed);
    listed = 0;
  };
  const listWhole = (start: Address, end: Address): Address => {
    for (;;) {
      listed += kernels.listRows(start, end, batchRows - listed, addresses + 4 * listed);
      start = i32[RESULT_END];
      if (listed < batchRows) return start;
      flush();
    }
  };
  for (const { path, start, end } of chunks) if (path === HELD) listWhole(start, end);
  const filed = chunks.filter(({ path }) => path !== HELD);
  if (arena) {
    const start = arena.take(bytesOf(filed));
    listWhole(start, readChunks(workspace, filed, start));
  } else {
    const reader = new RunReader(workspace, filed);
    for (; reader.refill(); flush()) reader.start = listWhole(reader.start, reader.end);
    reader.release();
  }
  flush();
  release(addresses);
}
