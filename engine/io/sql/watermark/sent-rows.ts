// Rows around a watermark are fetched on more than one night. Their digests keep them from being sent twice.
import { checksumOf } from '../../../../partitions/kernels/checksum.ts';

const [QUOTE, COMMA, LINE_FEED] = [34, 44, 10];

export class SentRows {
  /** Sorted. Equal rows each have their own entry. */
  readonly #earlier: BigUint64Array;
  readonly #isMatched: Uint8Array;
  readonly #earlierFields: number;
  #seen = new BigUint64Array(1024);
  #count = 0;

  /** A column that has come since is not among the earlier rows' fields. */
  constructor(digests: Uint8Array, fields = Infinity) {
    this.#earlier = new BigUint64Array(Uint8Array.from(digests).buffer);
    this.#isMatched = new Uint8Array(this.#earlier.length);
    this.#earlierFields = fields;
  }

  /** Of all the rows that have passed, sent or not. */
  get digests(): Uint8Array {
    return new Uint8Array(this.#seen.subarray(0, this.#count).sort().buffer, 0, 8 * this.#count);
  }

  /** Takes and gives fetched text. */
  async *unsent(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let [pieces, size, isQuoted, fields, earlierEnd] = [[] as Uint8Array[], 0, false, 0, 0];
    for await (const chunk of chunks) {
      const kept: Uint8Array[] = [];
      let start = 0;
      for (let at = 0; at < chunk.length; at++) {
        const byte = chunk[at];
        if (byte === QUOTE) isQuoted = !isQuoted;
        if (isQuoted || (byte !== COMMA && byte !== LINE_FEED)) continue;
        if (++fields <= this.#earlierFields) earlierEnd = size + at - start;
        if (byte === COMMA) continue;
        const record = Buffer.concat([...pieces, chunk.subarray(start, at + 1)]);
        if (!this.#wasSent(record, earlierEnd)) kept.push(record);
        [pieces, size, fields, start] = [[], 0, 0, at + 1];
      }
      pieces.push(Uint8Array.from(chunk.subarray(start)));
      size += chunk.length - start;
      yield Buffer.concat(kept);
    }
  }

  #wasSent(record: Uint8Array, earlierEnd: number): boolean {
    const digestUpTo = (end: number): bigint => BigInt(`0x${checksumOf(record.subarray(0, end))}`);
    const whole = digestUpTo(record.length - 1);
    if (this.#count === this.#seen.length) {
      const larger = new BigUint64Array(2 * this.#count);
      larger.set(this.#seen);
      this.#seen = larger;
    }
    this.#seen[this.#count++] = whole;
    const [earlier, digest] = [
      this.#earlier,
      earlierEnd === record.length - 1 ? whole : digestUpTo(earlierEnd),
    ];
    // The matched ones among equal digests come first, so this finds the first that is free.
    let [low, high] = [0, earlier.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (earlier[middle] < digest || (earlier[middle] === digest && this.#isMatched[middle]))
        low = middle + 1;
      else high = middle;
    }
    if (earlier[low] !== digest) return false;
    this.#isMatched[low] = 1;
    return true;
  }
}
