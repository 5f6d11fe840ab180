// Sorted runs are cut into ranges of about equal size, so that several tasks can merge them at once.
// Ranges are cut between rows, not keys, so one very common key does no harm.
import { type Address, allocate, allocateBytes, heapBuffer, withScope } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { countWhile } from './bisect.ts';
import { mergeRuns } from './merge.ts';
import type { TakeRows } from './packed-rows.ts';
import type { Chunk, Workspace } from './run-file.ts';
import type { RowMark, SortedRun } from './sorter.ts';

export interface SortedRange {
  /** From each run, a chunk that holds all its rows of the range and a few beyond. */
  chunks: Chunk[];
  /** The first row of this range, and of the next. */
  from?: RowMark;
  to?: RowMark;
}

/** A place in the order of all the rows: just before a mark, or without one at either end. */
export interface Cut {
  mark?: RowMark;
  /** How many samples come before it. */
  samples: number;
}

interface Sample {
  mark: RowMark;
  address: number;
  run: number;
  start: number;
  end: number;
}

/** A mark as a packed row with no fields. No mark gives 0. */
export const rowOfMark = (mark?: RowMark): Address => (mark ? allocateBytes(Buffer.from(mark, 'base64')) : 0);

function orderedSamples(runs: readonly SortedRun[]): Sample[] {
  const samples = runs.flatMap(({ samples: own, end }, run) =>
    own.map(({ mark, position }, at) => ({
      mark,
      run,
      address: 0,
      start: position,
      end: own[at + 1]?.position ?? end,
    })),
  );
  return withScope(() => {
    let address = allocate(samples.reduce((bytes, { mark }) => bytes + mark.length, 0));
    for (const sample of samples) {
      sample.address = address;
      address += heapBuffer.write(sample.mark, address, 'base64');
    }
    return samples.sort((a, b) => kernels.compareRows(a.address, b.address));
  });
}

/** What the samples of some runs tell of the order of all their rows. */
export class SampledRuns {
  readonly start: Cut = { samples: 0 };
  readonly end: Cut;
  readonly #runs: readonly SortedRun[];
  readonly #samples: Sample[];
  /** Roughly how many bytes come before each sample, and before the end. */
  readonly #offsets = [0];

  constructor(runs: readonly SortedRun[]) {
    this.#runs = runs;
    this.#samples = orderedSamples(runs);
    this.end = { samples: this.#samples.length };
    for (const { start, end } of this.#samples) this.#offsets.push(this.#offsets.at(-1)! + end - start);
  }

  bytesBetween(from: Cut, to: Cut): number {
    return this.#offsets[to.samples] - this.#offsets[from.samples];
  }

  /** The cuts between about so many ranges of equal size. Each is before a row. */
  evenCuts(count: number): Cut[] {
    const share = this.bytesBetween(this.start, this.end) / count;
    const cuts: Cut[] = [];
    this.#samples.forEach(({ mark }, samples) => {
      if (this.#offsets[samples] >= share * (cuts.length + 1)) cuts.push({ mark, samples });
    });
    return cuts;
  }

  cutBefore(mark: RowMark): Cut {
    return withScope(() => {
      const bound = rowOfMark(mark);
      const isBelow = (at: number): boolean =>
        kernels.compareRows(rowOfMark(this.#samples[at].mark), bound) < 0;
      return { mark, samples: countWhile(this.#samples.length, isBelow) };
    });
  }

  /** From one of the even cuts, goes at least so many rows on, or back if negative. It stops at `limit`. */
  moved(cut: Cut, rows: number, limit: Cut): Cut {
    const met = new Set([this.#samples[cut.samples].run]);
    let at = cut.samples;
    // Each step passes a row, and between two samples of one run lie all the rows that the first stands for.
    for (let passed = 0; passed < Math.abs(rows);) {
      at += Math.sign(rows);
      if (rows < 0 ? at < limit.samples : at >= limit.samples) return limit;
      const { run } = this.#samples[at];
      passed += met.has(run) ? this.#runs[run].rowsPerSample : 1;
      met.add(run);
    }
    return { mark: this.#samples[at].mark, samples: at };
  }

  between(from: Cut, to: Cut): SortedRange {
    const chunks = this.#runs.map(({ path, start }) => ({ path, start, end: start }));
    for (let at = 0; at < to.samples; at++) {
      const { run, start, end } = this.#samples[at];
      if (at < from.samples) chunks[run].start = start;
      chunks[run].end = end;
    }
    return { chunks: chunks.filter(({ start, end }) => end > start), from: from.mark, to: to.mark };
  }
}

export function cutIntoRanges(runs: readonly SortedRun[], count: number): SortedRange[] {
  if (count <= 1) return [{ chunks: runs.map(({ path, start, end }) => ({ path, start, end })) }];
  const sampled = new SampledRuns(runs);
  const cuts = [sampled.start, ...sampled.evenCuts(count), sampled.end];
  return cuts.slice(1).map((to, at) => sampled.between(cuts[at], to));
}

export function readRange(workspace: Workspace, { chunks, from, to }: SortedRange, take: TakeRows): void {
  mergeRuns(workspace, chunks, take, { low: rowOfMark(from), high: rowOfMark(to) });
}
