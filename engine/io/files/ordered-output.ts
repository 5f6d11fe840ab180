import type { WriteAt } from '../../../partitions/dataset/arrow-writer.ts';
import { readInto, writeFrom } from '../../../partitions/disk/files.ts';
import type { Chunk } from '../../../partitions/exchange/run-file.ts';
import { allocate, currentScope, u8, withScope } from '../../../partitions/kernels/heap.ts';
import type { Task } from '../../contract/operator.ts';
import { TaskOutputs } from './task-outputs.ts';

const [TURN, END] = [0, 1];
const HELD_BYTES_MAX = 32 * 1024 * 1024;
const WAIT_MS = 50;

interface FileOutput {
  /** What it shares with the task's other outputs. */
  all: TaskOutputs;
  bytes: number;
  write(start: number, end: number): void;
  close(): void;
}

/**
 * Lets a phase's tasks write one file in their order, each byte once. The task whose turn it is writes straight to
 * the file. A later one holds its bytes until the tasks before it know their sizes, and then writes beside them.
 */
class OrderedOutput implements FileOutput {
  bytes = 0;
  readonly all: TaskOutputs;
  readonly #task: Task;
  readonly #writeAt: WriteAt;
  readonly #base: number;
  readonly #scope = currentScope();
  #held?: number;
  #heldBytes = 0;
  readonly #spilled: Chunk[] = [];
  /** Known once its turn has come. */
  #start?: number;

  constructor(task: Task, path: string, base: number) {
    this.#task = task;
    this.all = TaskOutputs.join(task);
    this.#writeAt = this.all.writerOf(path);
    this.#base = base;
  }

  write(start: number, end: number): void {
    if (this.#start === undefined && this.#takeTurn()) this.#writeHeld();
    const capacity = Math.min(HELD_BYTES_MAX, this.all.shareBytes);
    if (this.#start !== undefined) this.#writeAt(u8.subarray(start, end), this.#start + this.bytes);
    else if (this.#spilled.length === 0 && this.#heldBytes + end - start <= capacity) {
      this.#held ??= allocate(capacity, this.#scope);
      u8.copyWithin(this.#held + this.#heldBytes, start, end);
      this.#heldBytes += end - start;
    } else this.#spilled.push(this.all.spill(start, end));
    this.bytes += end - start;
  }

  close(): void {
    const { shared, index } = this.#task;
    const hasWritten = this.#start !== undefined;
    for (
      let turn = Atomics.load(shared, TURN);
      !hasWritten && !this.#takeTurn();
      turn = Atomics.load(shared, TURN)
    ) {
      this.#task.checkStop();
      if (turn !== BigInt(index)) Atomics.wait(shared, TURN, turn, WAIT_MS);
    }
    Atomics.add(shared, END, BigInt(this.bytes));
    Atomics.add(shared, TURN, 1n);
    Atomics.notify(shared, TURN);
    if (!hasWritten) this.#writeHeld();
  }

  #takeTurn(): boolean {
    if (Number(Atomics.load(this.#task.shared, TURN)) !== this.#task.index) return false;
    this.#start = this.#base + Number(Atomics.load(this.#task.shared, END));
    return true;
  }

  #writeHeld(): void {
    let position = this.#start!;
    const writeNext = (start: number, bytes: number): void => {
      this.#writeAt(u8.subarray(start, start + bytes), position);
      position += bytes;
    };
    if (this.#held) writeNext(this.#held, this.#heldBytes);
    for (const { path, start, end } of this.#spilled)
      withScope(() => {
        this.#task.checkStop();
        const buffer = allocate(end - start);
        readInto(this.#task.open(path), buffer, end - start, start);
        writeNext(buffer, end - start);
      });
  }
}

/** Where a task's part of a file goes. The phase's bytes come after the first `base`, in the order of its tasks. */
export function outputTo(task: Task, path: string, base: number): FileOutput {
  if (!task.isRemote) return new OrderedOutput(task, path, base);
  const piece = task.createPiece(path, base);
  return {
    all: TaskOutputs.join(task),
    bytes: 0,
    write(start, end) {
      writeFrom(piece, start, end, this.bytes);
      this.bytes += end - start;
    },
    close: () => undefined,
  };
}
