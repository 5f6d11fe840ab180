// What the file outputs of one task share, so that hundreds of them fit its memory and the limit on open files.
import { allColumns, type Schema } from '../../../config/schema.ts';
import type { Batch } from '../../../partitions/batch/batch.ts';
import { BatchFormatters } from '../../../partitions/batch/column-text.ts';
import type { WriteAt } from '../../../partitions/dataset/arrow-writer.ts';
import { disk, type OpenFile } from '../../../partitions/disk/disk.ts';
import { closeFile, openFile, withFile, writeFrom } from '../../../partitions/disk/files.ts';
import type { Chunk } from '../../../partitions/exchange/run-file.ts';
import { currentScope, inScope, sharedInScope } from '../../../partitions/kernels/heap.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import type { Task } from '../../contract/operator.ts';
import { BUFFER_BYTES } from '../text/delimited/emitter.ts';

/** Up to so many files stay open, and have buffers of the full size. */
const FEW_FILES = 16;
/** Smaller writes would cost more time than they save memory. */
const SHARE_BYTES_MIN = 32 * 1024;

export class TaskOutputs {
  readonly #task: Task;
  readonly #scope = currentScope();
  readonly #formatters = new BatchFormatters();
  #files = 0;
  #spill?: OpenFile;
  #spilledBytes = 0;

  private constructor(task: Task) {
    this.#task = task;
  }

  /** A sink calls it as it starts, with the number of files that it may write. Every sink does so before the first row. */
  static join(task: Task, files = 1): TaskOutputs {
    const outputs = sharedInScope('outputs', () => new TaskOutputs(task));
    outputs.#files += files;
    return outputs;
  }

  /** How much each file may keep in memory. */
  get shareBytes(): number {
    const all = Math.ceil(this.#task.memoryBytes / 4);
    return Math.max(Math.ceil(all / this.#files), Math.min(all, SHARE_BYTES_MIN));
  }

  /** Puts off making something with a buffer until it is first used, when the buffer's size is known. */
  buffered<Value>(make: (bufferBytes: number) => Value): () => Value {
    let value: Value | undefined;
    return () =>
      (value ??= inScope(this.#scope, () =>
        make(this.#files <= FEW_FILES ? BUFFER_BYTES : Math.min(BUFFER_BYTES, this.shareBytes)),
      ));
  }

  /** Gives all of a batch's columns as text. The result is valid until any output's next. */
  formatter(schema: Schema, formats: ValueFormat[]): (batch: Batch) => Batch {
    return this.#formatters.of(schema, allColumns(schema), formats);
  }

  /** For a file that exists. */
  writerOf(path: string): WriteAt {
    return (bytes, position) =>
      this.#files <= FEW_FILES
        ? disk.write(this.#task.open(path, 'r+'), bytes, position)
        : withFile(openFile(path, 'r+'), (file) => disk.write(file, bytes, position));
  }

  create(path: string): WriteAt {
    if (this.#task.isRemote) {
      const file = this.#task.create(path);
      return (bytes, position) => disk.write(file, bytes, position);
    }
    closeFile(disk.create(path));
    return this.writerOf(path);
  }

  /** Sets bytes aside in a scratch file, and says where. */
  spill(start: number, end: number): Chunk {
    const [file, at] = [(this.#spill ??= this.#task.createScratch('buffer')), this.#spilledBytes];
    writeFrom(file, start, end, at);
    this.#spilledBytes += end - start;
    return { path: file.path, start: at, end: this.#spilledBytes };
  }
}
