// COPY TO STDOUT sends a message for each row. Taking their frames off a whole chunk at a time costs a fraction of
// what the driver's parser would spend on them.
import { Readable } from 'node:stream';
import type pg from 'pg';

const HEAD_BYTES = 5;
const [COPY_DATA, COPY_DONE, ERROR] = Buffer.from('dcE');

/** A query that the client's `query` takes. Once the rows have ended, the driver gets its socket back. */
export class CopyOut extends Readable implements pg.Submittable {
  readonly text: string;
  #socket?: Readable;
  /** The start of a message's head, from the chunk before; and how much of a message's body is still to come. */
  #head = Buffer.of();
  #owed = 0;
  #isRow = false;

  constructor(text: string) {
    super({ highWaterMark: 1024 * 1024 });
    this.text = text;
  }

  submit(connection: pg.Connection): void {
    const socket = (this.#socket = connection.stream);
    const [drivers] = socket.listeners('data') as ((chunk: Buffer) => void)[];
    const own = (chunk: Buffer): void => {
      const rest = this.#take(this.#head.length > 0 ? Buffer.concat([this.#head, chunk]) : chunk);
      if (!rest) return;
      this.#socket = undefined;
      socket.off('data', own).on('data', drivers).resume();
      drivers(rest);
    };
    socket.off('data', drivers).on('data', own);
    connection.query(this.text);
  }

  override _read(): void {
    this.#socket?.resume();
  }

  handleError(error: Error): void {
    this.destroy(error);
  }

  handleCommandComplete(): void {}

  handleReadyForQuery(): void {
    this.push(null);
  }

  /** Moves the rows' text together within the chunk. Gives the rest of it, from a message that ends the rows. */
  #take(chunk: Buffer): Buffer | undefined {
    let [at, kept] = [0, 0];
    for (;;) {
      const end = Math.min(chunk.length, at + this.#owed);
      if (this.#isRow) chunk.copyWithin(kept, at, end);
      kept += this.#isRow ? end - at : 0;
      this.#owed -= end - at;
      at = end;
      if (at + HEAD_BYTES > chunk.length || chunk[at] === COPY_DONE || chunk[at] === ERROR) break;
      this.#isRow = chunk[at] === COPY_DATA;
      this.#owed = chunk.readInt32BE(at + 1) + 1 - HEAD_BYTES;
      at += HEAD_BYTES;
    }
    if (kept > 0 && !this.push(chunk.subarray(0, kept))) this.#socket!.pause();
    if (at + HEAD_BYTES <= chunk.length) return chunk.subarray(at);
    this.#head = Buffer.from(chunk.subarray(at));
    return undefined;
  }
}
