import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { jobError } from '../../../config/diagnostics.ts';
import { allColumns, requireColumn } from '../../../config/schema.ts';
import type { Column } from '../../../partitions/batch/batch.ts';
import { endAt, flagsAt, startAt } from '../../../partitions/batch/cells.ts';
import { columnFormatter } from '../../../partitions/batch/column-text.ts';
import { batchesOf, openDatasetFiles } from '../../../partitions/dataset/open-dataset.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { allocateBytes, inScope, releaseScope, type Scope, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { MISSING, NULL } from '../../../partitions/kernels/layout.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { type DiskChoice, disksFor } from './disks.ts';

export interface DumpOptions extends DiskChoice {
  delimiter?: string;
  fields?: string[];
  /** Puts `name:` before each value. */
  withNames?: boolean;
  partition?: number;
  /** For each partition: rows to pass over, every how many to take, and how many at most. */
  skip?: number;
  period?: number;
  limit?: number;
  signal?: AbortSignal;
}

/** Joins cells into lines, with no quoting. */
class LineJoiner {
  readonly #buffer = new Region(1 << 16);
  readonly #texts: [number, number][];
  #used = 0;

  /** `leads` go before each cell, and the last of them ends the line. */
  constructor(leads: string[]) {
    this.#texts = [...leads, 'NULL', 'BDWNOCHG'].map((text) => [
      allocateBytes(Buffer.from(text)),
      Buffer.byteLength(text),
    ]);
  }

  add(columns: Column[], row: number): void {
    columns.forEach((column, index) => {
      this.#put(...this.#texts[index]);
      const flags = flagsAt(column, row);
      if (flags & NULL) this.#put(...this.#texts[columns.length + (flags & MISSING ? 2 : 1)]);
      else this.#put(startAt(column, row), endAt(column, row) - startAt(column, row));
    });
    this.#put(...this.#texts[columns.length]);
  }

  take(): Uint8Array {
    const lines = u8.slice(this.#buffer.address, this.#buffer.address + this.#used);
    this.#used = 0;
    return lines;
  }

  #put(start: number, bytes: number): void {
    kernels.copyBytes(this.#buffer.reserve(this.#used + bytes, this.#used) + this.#used, start, bytes);
    this.#used += bytes;
  }
}

async function* linesOf(path: string, options: DumpOptions): AsyncGenerator<Uint8Array> {
  const { delimiter = ' ', skip = 0, period = 1, limit = Infinity, partition } = options;
  const dataset = await openDatasetFiles(resolve(path), disksFor(options));
  const scope: Scope = new Set();
  try {
    const { schema, nodes } = dataset.descriptor;
    if (partition !== undefined && partition >= nodes.length)
      throw jobError(`its partitions are 0 to ${nodes.length - 1}`, { at: { file: path } });
    const wanted = options.fields?.map((name) => requireColumn(schema, name)) ?? allColumns(schema);
    const leads = wanted.map(
      (index, at) => (at === 0 ? '' : delimiter) + (options.withNames ? `${schema[index].name}:` : ''),
    );
    const [joiner, arena, formatters] = inScope(
      scope,
      () =>
        [
          new LineJoiner([...leads, '\n']),
          new Arena(),
          wanted.map((index) => columnFormatter(schema[index].type)),
        ] as const,
    );
    for (const own of partition === undefined ? nodes.keys() : [partition]) {
      let [next, left] = [skip, limit];
      for (const batch of left > 0 ? batchesOf(dataset, own, [...new Set(wanted)]) : []) {
        arena.reset();
        const columns =
          next < batch.count
            ? formatters.map((format, at) => format(batch.columns[wanted[at]], batch.count, arena))
            : [];
        for (; next < batch.count && left > 0; next += period, left--) joiner.add(columns, next);
        next -= batch.count;
        yield joiner.take();
        if (left === 0) break;
      }
    }
  } finally {
    releaseScope(scope);
    await dataset.close();
  }
}

/** Writes a dataset's rows as lines of text, one partition after another. */
export const dumpDataset = (
  path: string,
  out: NodeJS.WritableStream,
  options: DumpOptions = {},
): Promise<void> => pipeline(linesOf(path, options), out, { end: false, signal: options.signal });
