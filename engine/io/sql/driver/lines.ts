import { copyLine, copyValues } from '../../files/escaped-lines.ts';
import { LF } from '../../files/lines.ts';

const TAB = 9;
const PIECE_BYTES = 256 * 1024;

/** Rows on their way to a table, as the text of PostgreSQL's COPY. */
export class Lines {
  readonly bytes: Buffer;
  readonly count: number;
  /** The number of the first, among all that the stage writes. */
  readonly first: number;
  #starts?: number[];

  constructor(bytes: Buffer, count: number, first = 0) {
    this.bytes = bytes;
    this.count = count;
    this.first = first;
  }

  static of(rows: (string | null)[][]): Lines {
    return new Lines(Buffer.from(rows.map(copyLine).join('')), rows.length);
  }

  slice(start: number, end: number): Lines {
    end = Math.min(end, this.count);
    if (start === 0 && end === this.count) return this;
    const starts = this.#lineStarts();
    return new Lines(this.bytes.subarray(starts[start], starts[end]), end - start, this.first + start);
  }

  /** Some of the lines, by their indexes, numbered from 0. */
  pick(indexes: number[]): Lines {
    const starts = this.#lineStarts();
    const bytes = Buffer.allocUnsafeSlow(
      indexes.reduce((sum, index) => sum + starts[index + 1] - starts[index], 0),
    );
    indexes.reduce((at, index) => at + this.bytes.copy(bytes, at, starts[index], starts[index + 1]), 0);
    return new Lines(bytes, indexes.length);
  }

  rows(): (string | null)[][] {
    return this.bytes.toString().split('\n', this.count).map(copyValues);
  }

  isFirstFieldEmpty(index: number): boolean {
    return this.bytes[this.#lineStarts()[index]] === TAB;
  }

  /** For lines whose first fields are all empty. */
  withoutFirstField(): Lines {
    const text = this.bytes.toString('latin1', 1).replaceAll('\n\t', '\n');
    return new Lines(Buffer.from(text, 'latin1'), this.count, this.first);
  }

  /** Each line after its number, and then `between`. */
  numbered(between: string): Lines {
    const lines = this.bytes.toString('latin1').split('\n', this.count);
    const text = lines.map((line, index) => `${this.first + index}\t${between}${line}\n`).join('');
    return new Lines(Buffer.from(text, 'latin1'), this.count, this.first);
  }

  /** Of a size that suits a socket. */
  *pieces(): Generator<Buffer> {
    for (let at = 0; at < this.bytes.length; at += PIECE_BYTES)
      yield this.bytes.subarray(at, at + PIECE_BYTES);
  }

  #lineStarts(): number[] {
    if (!this.#starts) {
      this.#starts = [0];
      for (let at = 0; at < this.bytes.length;) this.#starts.push((at = this.bytes.indexOf(LF, at) + 1));
    }
    return this.#starts;
  }
}
