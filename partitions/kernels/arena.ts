import { type Address, allocate, currentScope, heapBuffer, i32, release } from './heap.ts';
import { RESULT_END } from './layout.ts';

/** Space that is handed out in order and taken back all at once. What it holds never moves. */
export class Arena {
  /** The next free byte. Code that writes there must advance it. */
  next = 0;
  limit = 0;
  readonly #chunkBytes: number;
  readonly #chunks: { address: number; bytes: number }[] = [];
  readonly #scope = currentScope();
  #used = 0;
  #spentBytes = 0;

  constructor(chunkBytes = 64 * 1024) {
    this.#chunkBytes = chunkBytes;
  }

  get bytes(): number {
    return this.#spentBytes - (this.limit - this.next);
  }

  /** Makes sure of room at `next`, and returns it. */
  reserve(bytes: number): Address {
    if (this.next + bytes > this.limit || this.limit === 0) this.#advance(bytes);
    return this.next;
  }

  take(bytes: number): Address {
    const start = this.reserve(bytes);
    this.next = start + bytes;
    return start;
  }

  /** Stores text, and returns its start. Its end is `next`. */
  store(text: string): number {
    const start = this.reserve(3 * text.length);
    this.next = start + heapBuffer.write(text, start, 3 * text.length);
    return start;
  }

  /** Drives a kernel that writes rows until its room is used up, returns the next row, and sets RESULT_END. */
  fill(count: number, kernel: (row: number, out: number, limit: number) => number): void {
    for (let row = 0, wanted = 0; row < count;) {
      const room = this.limit - this.reserve(wanted);
      const reached = kernel(row, this.next, this.limit);
      this.next = i32[RESULT_END];
      wanted = reached > row ? 0 : 2 * room + 1;
      row = reached;
    }
  }

  reset(): void {
    this.#used = this.#spentBytes = this.next = this.limit = 0;
  }

  release(): void {
    for (const { address } of this.#chunks.splice(0)) release(address);
    this.reset();
  }

  #advance(least: number): void {
    if (this.#chunks[this.#used]?.bytes < least) release(this.#chunks.splice(this.#used, 1)[0].address);
    if (!(this.#chunks[this.#used]?.bytes >= least)) {
      const bytes = Math.max(least, this.#chunkBytes);
      this.#chunks.splice(this.#used, 0, { address: allocate(bytes, this.#scope), bytes });
    }
    const { address, bytes } = this.#chunks[this.#used++];
    this.#spentBytes += bytes;
    this.next = address;
    this.limit = address + bytes;
  }
}
