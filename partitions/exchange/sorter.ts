import type { Batch, Column } from '../batch/batch.ts';
import { allocate, heapBuffer, i32, release } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { ROW_KEY_AT, ROW_KEY_SIZE_AT, ROW_PLACE_AT } from '../kernels/layout.ts';
import { mergeRuns } from './merge.ts';
import { inBatches, keySizeAt, type RowPacker, RowStore, type TakeRows } from './packed-rows.ts';
import { bytesOf, type Chunk, readRows, RunWriter, type Workspace } from './run-file.ts';

/** A row's key and place, without its fields, in base64. It compares as the row does. */
export type RowMark = string;

export interface SortedRun extends Chunk {
  /** Evenly spaced rows, from the first on, and where each starts. */
  samples: { mark: RowMark; position: number }[];
  rowsPerSample: number;
}

/** What the radix sort needs beside each row. */
const SORT_BYTES_PER_ROW = 38;
const RUN_BYTES_MAX = 64 * 1024 * 1024;
const SAMPLES_PER_RUN = 128;
const SAMPLE_GAP_BYTES_MIN = 4096;

export function sortAddresses(addresses: number, count: number, byKeyAlone = false): void {
  const space = allocate(1024 + SORT_BYTES_PER_ROW * count);
  kernels.sortRows(addresses, count, byKeyAlone, space);
  release(space);
}

const markOf = (row: number): RowMark =>
  heapBuffer.toString('base64', row, row + ROW_KEY_AT + keySizeAt(row));

/** A mark that comes just before all the rows whose keys start with these bytes. */
export function markBeforeKeys(start: Buffer): RowMark {
  const head = Buffer.alloc(ROW_KEY_AT);
  head.writeInt32LE(start.length, ROW_KEY_SIZE_AT);
  head.writeDoubleLE(-Infinity, ROW_PLACE_AT);
  return Buffer.concat([head, start]).toString('base64');
}

/** Sorts rows by key and then by place, in memory while they fit and otherwise as runs on the scratch disks. */
export class Sorter {
  readonly #workspace: Workspace;
  readonly #rows = new RowStore();
  readonly #runs: SortedRun[] = [];
  readonly #byKeyAlone: boolean;
  #file?: RunWriter;

  /** With `byKeyAlone`, the rows of one key come in any order. */
  constructor(workspace: Workspace, { byKeyAlone = false } = {}) {
    this.#workspace = workspace;
    this.#byKeyAlone = byKeyAlone;
  }

  add(packer: RowPacker, batch: Batch, keys: Column): void {
    this.#rows.pack(packer, batch, keys);
    this.#spillIfFull();
  }

  addPacked(addresses: number, count: number): void {
    this.#rows.keep(addresses, count);
    this.#spillIfFull();
  }

  /** Rows that are sure to fit are read to where they stay. */
  addChunks(chunks: readonly Chunk[]): void {
    const fits = this.#rows.bytes + (1 + SORT_BYTES_PER_ROW / ROW_KEY_AT) * bytesOf(chunks) < this.#roomBytes;
    if (fits) readRows(this.#workspace, chunks, (...rows) => this.#rows.adopt(...rows), this.#rows.arena);
    else readRows(this.#workspace, chunks, (...rows) => this.addPacked(...rows));
  }

  /** Ends the input, and leaves all of it in runs. */
  toRuns(): SortedRun[] {
    this.#spill();
    this.#file?.close();
    this.#rows.release();
    return this.#runs;
  }

  /** Ends the input, and gives all of it in order. */
  drain(take: TakeRows): void {
    if (this.#runs.length > 0) return mergeRuns(this.#workspace, this.toRuns(), take);
    sortAddresses(this.#rows.addresses.address, this.#rows.count, this.#byKeyAlone);
    inBatches(this.#rows.addresses.address, this.#rows.count, take, this.#workspace.batchRows);
    this.#rows.release();
  }

  get #roomBytes(): number {
    return Math.min(RUN_BYTES_MAX, this.#workspace.memoryBytes / 2);
  }

  #spillIfFull(): void {
    const bytes = this.#rows.bytes + SORT_BYTES_PER_ROW * this.#rows.count;
    if (bytes >= this.#roomBytes) this.#spill();
  }

  #spill(): void {
    const { count, bytes, addresses } = this.#rows;
    if (count === 0) return;
    sortAddresses(addresses.address, count, this.#byKeyAlone);
    const file = (this.#file ??= new RunWriter(this.#workspace, 'sort'));
    const rowsPerSample = Math.ceil(count / Math.min(SAMPLES_PER_RUN, bytes / SAMPLE_GAP_BYTES_MIN));
    const run: SortedRun = { path: file.path, start: file.position, end: 0, samples: [], rowsPerSample };
    for (let row = 0; row < count; row += rowsPerSample) {
      run.samples.push({ mark: markOf(i32[addresses.base + row]), position: file.position });
      file.write(addresses.address + 4 * row, Math.min(rowsPerSample, count - row));
    }
    this.#runs.push({ ...run, end: file.position });
    this.#rows.clear();
  }
}
