// Decodes the values of a page, some at a time: https://parquet.apache.org/docs/file-format/data-pages/encodings/
import { isUtf8 } from 'node:buffer';
import { runError } from '../../../../config/diagnostics.ts';
import { type Column, newRowList } from '../../../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../../../partitions/batch/cells.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import { type Address, allocate, i32, u8 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, CELL_BYTES, RUNS_BYTES, WIDE_BYTES } from '../../../../partitions/kernels/layout.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import type { Page } from './pages.ts';

/** Numbers come end to end, at the address that it returns. Bytes come as the column's cells. */
export type Decode = (count: number, column: Column, arena: Arena) => Address | void;

export function need(isSound: unknown, what = 'values'): void {
  if (!isSound) throw new Error(`a page's ${what} are damaged`);
}

/** One for each column. `width` is that of a stored value, or 0 where it varies. */
export class ValueDecoder {
  /** Whether the last bytes that it gave are known to be UTF-8. */
  isText = false;
  /** A bound on one value's size, where a few bytes of the page can stand for many long values. */
  longest = 0;
  readonly #width: number;
  readonly #kind: 'boolean' | 'number' | 'bytes' | 'text';
  readonly #runs = allocate(RUNS_BYTES);
  readonly #prefixRuns = allocate(RUNS_BYTES);
  readonly #words = newRowList();
  readonly #prefixes = newRowList();
  readonly #cells = new Region();
  readonly #lastValue = new Region();
  #dictionary?: { entries: number; values: Address; isText: boolean; longest: number };

  constructor(width: number, kind: 'boolean' | 'number' | 'bytes' | 'text') {
    this.#width = width;
    this.#kind = kind;
  }

  takeDictionary({ count: entries, start, end }: Page): void {
    need(entries * (this.#width || 4) <= end - start);
    if (this.#kind === 'number') {
      this.#dictionary = { entries, values: start, isText: false, longest: 0 };
      return;
    }
    const values = this.#cells.reserve(CELL_BYTES * entries);
    if (this.#width)
      for (let entry = 0; entry < entries; entry++)
        i32.set([start + entry * this.#width, start + (entry + 1) * this.#width], (values >> 2) + 2 * entry);
    else this.#sized(start, end)(entries, values);
    this.#dictionary = {
      entries,
      values,
      isText: this.isText,
      longest: kernels.sizeOfLongest(values, entries),
    };
  }

  /** For the values that lie from `start` to the page's end. */
  open({ encoding, end }: Page, start: Address): Decode {
    const width = this.#width;
    this.longest = 0;
    this.isText = false;
    if (encoding === 'PLAIN_DICTIONARY' || encoding === 'RLE_DICTIONARY') return this.#coded(start, end);
    if (this.#kind === 'boolean' && (encoding === 'PLAIN' || encoding === 'RLE')) {
      if (encoding === 'RLE') kernels.openRuns(this.#runs, Math.min(start + 4, end), end, 1);
      else kernels.openPacked(this.#runs, start, end, 1);
      return (count) => this.#readRuns(count, 2);
    }
    if (encoding === 'PLAIN' && !width) return this.#sized(start, end);
    if (encoding === 'PLAIN')
      return this.#fixed((count) => {
        need((start += width * count) <= end);
        return start - width * count;
      });
    if (encoding === 'BYTE_STREAM_SPLIT' && width) return this.#fixed(this.#streams(start, end));
    if (encoding === 'DELTA_BINARY_PACKED' && this.#kind === 'number') {
      need(kernels.openDeltas(this.#runs, start, end) >= 0 || start === end);
      return (count, _, arena) => this.#readDeltas(this.#runs, count, width, arena.take(width * count + 8));
    }
    if (encoding === 'DELTA_LENGTH_BYTE_ARRAY' && this.#kind !== 'number') return this.#listed(start, end);
    if (encoding === 'DELTA_BYTE_ARRAY' && this.#kind !== 'number') return this.#prefixed(start, end);
    throw runError(`a column has the encoding ${encoding}, which restage lacks`);
  }

  #readRuns(count: number, limit: number): Address {
    need(kernels.readRuns(this.#runs, count, limit, this.#words));
    return this.#words;
  }

  #readDeltas(runs: Address, count: number, width: number, out: Address): Address {
    need(kernels.readDeltas(runs, count, width, out));
    return out;
  }

  #noteText(start: Address, end: Address): void {
    this.isText = this.#kind === 'text' && isUtf8(u8.subarray(start, end));
  }

  #fixed(next: (count: number, arena: Arena) => Address): Decode {
    return (count, column, arena) =>
      this.#kind === 'number'
        ? next(count, arena)
        : kernels.spanEvenly(column, count, next(count, arena), this.#width);
  }

  #streams(start: Address, end: Address): (count: number, arena: Arena) => Address {
    const stride = Math.floor((end - start) / this.#width);
    let done = 0;
    return (count, arena) => {
      const out = arena.take(this.#width * count);
      need(done + count <= stride);
      kernels.joinStreams(start + done, stride, this.#width, count, out);
      done += count;
      return out;
    };
  }

  #sized(at: Address, end: Address): (count: number, cells: Address) => void {
    return (count, cells) => {
      const start = at;
      need((at = kernels.spanSized(start, end, count, cells)));
      this.#noteText(start, at);
    };
  }

  #coded(start: Address, end: Address): Decode {
    need(this.#dictionary && (start >= end || u8[start] <= 32), 'codes');
    const { entries, values, isText, longest } = this.#dictionary!;
    [this.isText, this.longest] = [isText, longest];
    kernels.openRuns(this.#runs, Math.min(start + 1, end), end, u8[start]);
    return (count, column, arena) => {
      const codes = this.#readRuns(count, entries);
      if (this.#kind !== 'number') return kernels.decodeCells(values, codes, count, column);
      const out = arena.take(this.#width * count + WIDE_BYTES);
      kernels.gatherValues(values, this.#width, codes, count, out);
      return out;
    };
  }

  /** Reads a list of sizes through, to find the largest and what follows them, and then opens it again. */
  #openSizes(runs: Address, start: Address, end: Address): { after: Address; largest: number } {
    let [left, largest] = [kernels.openDeltas(runs, start, end), 0];
    need(left >= 0 || start === end);
    for (; left > 0; left -= BATCH_ROWS) {
      const count = Math.min(left, BATCH_ROWS);
      const first = this.#readDeltas(runs, count, 4, this.#words) >> 2;
      for (let row = 0; row < count; row++) largest = Math.max(largest, i32[first + row] >>> 0);
    }
    const after = Math.min(end, kernels.endOfRuns(runs));
    kernels.openDeltas(runs, start, end);
    need(largest <= end - start);
    return { after, largest };
  }

  #listed(start: Address, end: Address): Decode {
    let { after: at } = this.#openSizes(this.#runs, start, end);
    return (count, cells) => {
      const [first, sizes] = [at, this.#readDeltas(this.#runs, count, 4, this.#words)];
      need((at = kernels.spanListed(first, end, sizes, count, cells)));
      this.#noteText(first, at);
      this.isText &&= !kernels.startsInsideCharacter(cells, count);
    };
  }

  #prefixed(start: Address, end: Address): Decode {
    const { after, largest } = this.#openSizes(this.#prefixRuns, start, end);
    const suffixes = this.#listed(after, end);
    let lastBytes = 0;
    this.longest = largest;
    return (count, cells, arena) => {
      const prefixes = this.#readDeltas(this.#prefixRuns, count, 4, this.#prefixes);
      suffixes(count, cells, arena);
      const out = arena.take(largest * count + endAt(cells, count - 1) - startAt(cells, 0) + WIDE_BYTES);
      const last = this.#lastValue.address;
      const outEnd = kernels.addPrefixes(cells, prefixes, count, last, last + lastBytes, out);
      need(outEnd);
      lastBytes = outEnd - startAt(cells, count - 1);
      kernels.copyBytes(this.#lastValue.reserve(lastBytes), outEnd - lastBytes, lastBytes);
      this.#noteText(out, outEnd);
      this.isText &&= !kernels.startsInsideCharacter(cells, count);
    };
  }
}
