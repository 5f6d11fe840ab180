// Rows around a watermark are fetched on more than one night. Their digests keep them from being sent twice.
import { checksumOf } from '../../../../partitions/kernels/checksum.ts';
import { nullMarkOf } from '../driver/fetched.ts';

const [QUOTE, COMMA, LINE_FEED] = [34, 44, 10];
const LINE_END = Uint8Array.of(LINE_FEED);

const digestOf = (bytes: Uint8Array): bigint => BigInt(`0x${checksumOf(bytes)}`);

/** The digests of some rows, each of which can be taken once. */
export class Digests {
  /** Sorted. Equal rows each have their own entry. */
  readonly #all: BigUint64Array;
  readonly #isTaken: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#all = new BigUint64Array(Uint8Array.from(bytes).buffer);
    this.#isTaken = new Uint8Array(this.#all.length);
  }

  take(digest: bigint): boolean {
    // The taken ones among equal digests come first, so this finds the first that is free.
    let [low, high] = [0, this.#all.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#all[middle] < digest || (this.#all[middle] === digest && this.#isTaken[middle]))
        low = middle + 1;
      else high = middle;
    }
    if (this.#all[low] !== digest) return false;
    this.#isTaken[low] = 1;
    return true;
  }
}

export class DigestList {
  #all = new BigUint64Array(1024);
  #count = 0;

  add(digest: bigint): void {
    if (this.#count === this.#all.length) {
      const larger = new BigUint64Array(2 * this.#count);
      larger.set(this.#all);
      this.#all = larger;
    }
    this.#all[this.#count++] = digest;
  }

  /** As `Digests` takes them. */
  get bytes(): Uint8Array {
    return new Uint8Array(this.#all.subarray(0, this.#count).sort().buffer, 0, 8 * this.#count);
  }
}

/** The columns that the read gives, and whether the watermark's is fetched after them, for it is not among them. */
export interface RowShape {
  columns: unknown[];
  hasExtra: boolean;
}

/** A row of one field has its own mark for null. */
function alone(field: Buffer, nullMark: string): Buffer {
  if (field.length === 0) return Buffer.from(nullMark);
  return String(field) === nullMark ? Buffer.from(`"${nullMark}"`) : field;
}

/**
 * Takes and gives fetched text. `isKept` can have the digest of a row's first fields, or of all of them. That covers
 * the watermark too, for two rows may differ in nothing else.
 */
export async function* keptRows(
  chunks: AsyncIterable<Uint8Array>,
  { columns, hasExtra }: RowShape,
  isKept: (digest: (fields?: number) => bigint) => boolean,
): AsyncGenerator<Uint8Array> {
  let [pieces, size, isQuoted, ends] = [[] as Uint8Array[], 0, false, [] as number[]];
  for await (const chunk of chunks) {
    const kept: Uint8Array[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === QUOTE) isQuoted = !isQuoted;
      if (isQuoted || (byte !== COMMA && byte !== LINE_FEED)) continue;
      ends.push(size + at - start);
      if (byte === COMMA) continue;
      const record = Buffer.concat([...pieces, chunk.subarray(start, at)]);
      if (hasExtra) ends.pop();
      const own = record.subarray(0, ends.at(-1));
      const extra = hasExtra ? digestOf(record.subarray(own.length)) : 0n;
      const whole = digestOf(own) ^ extra;
      const digest = (fields = columns.length): bigint =>
        fields >= columns.length ? whole : digestOf(record.subarray(0, ends[fields - 1])) ^ extra;
      if (isKept(digest))
        kept.push(hasExtra && columns.length === 1 ? alone(own, nullMarkOf(columns)) : own, LINE_END);
      [pieces, size, ends, start] = [[], 0, [], at + 1];
    }
    pieces.push(Uint8Array.from(chunk.subarray(start)));
    size += chunk.length - start;
    yield Buffer.concat(kept);
  }
}
