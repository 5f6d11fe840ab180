import { Readable } from 'node:stream';
import type { Follower } from '../../../operators/step.ts';
import type { Lines } from '../driver/lines.ts';
import { linesOf, type SpoolBlock } from './spool.ts';

/** Fewer lines than this are not worth holding a table's lock while the rest are made. */
const BYTES_MIN = 4 * 1024 * 1024;

/** Starts a write's load while tasks are still spooling its rows. */
export class EarlyLoad implements Follower<SpoolBlock[]> {
  /** Set once its lines no longer count, since their phase runs again. */
  isWithdrawn = false;
  readonly #load: (lines: () => AsyncIterable<Lines>) => Promise<void>;
  readonly #blocks = new Readable({ objectMode: true, read: () => undefined });
  #bytes = 0;
  #loading?: Promise<void>;

  constructor(load: (lines: () => AsyncIterable<Lines>) => Promise<void>) {
    this.#load = load;
  }

  take(blocks: SpoolBlock[]): void {
    for (const block of blocks) {
      this.#blocks.push(block);
      this.#bytes += block.lines.end - block.lines.start;
    }
    if (this.#loading || this.isWithdrawn || this.#bytes < BYTES_MIN) return;
    this.#loading = this.#load(() => linesOf(this.#blocks));
    // A fault in the rows that are still to come is told first, as if the load had waited for them.
    this.#loading.catch(() => undefined);
  }

  withdraw(): void {
    this.isWithdrawn = true;
    this.#blocks.destroy();
  }

  /** Call it when all the rows are spooled. */
  async end(): Promise<void> {
    this.#blocks.push(null);
    await this.#loading?.catch((error: unknown) => this.isWithdrawn || Promise.reject(error));
  }
}
