// Sorted runs are cut into ranges of about equal size, so that several tasks can merge them at once.
// Ranges are cut between rows, not keys, so one very common key does no harm.
import { allocate, allocateBytes, heapBuffer, i32, withScope } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { mergeRuns } from './merge.ts';
import type { TakeRows } from './packed-rows.ts';
import { bytesOf, type Chunk, type Workspace } from './run-file.ts';
import type { RowMark, SortedRun } from './sorter.ts';

export interface SortedRange {
  /** From each run, a chunk that holds all its rows of the range and a few beyond. */
  chunks: Chunk[];
  /** The first row of this range, and of the next. */
  from?: RowMark;
  to?: RowMark;
}

interface Sample {
  mark: RowMark;
  address: number;
  run: number;
  start: number;
  end: number;
}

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

export function cutIntoRanges(runs: readonly SortedRun[], count: number): SortedRange[] {
  const whole = (): Chunk[] => runs.map(({ path, start, end }) => ({ path, start, end }));
  if (count <= 1) return [{ chunks: whole() }];
  const share = bytesOf(runs) / count;
  const ranges: SortedRange[] = [{ chunks: whole() }];
  const latest: (Sample | undefined)[] = runs.map(() => undefined);
  let bytes = 0;
  for (const sample of orderedSamples(runs)) {
    if (bytes >= share * ranges.length) {
      const ending = ranges[ranges.length - 1];
      ending.to = sample.mark;
      ending.chunks.forEach((chunk, run) => (chunk.end = latest[run]?.end ?? chunk.start));
      const chunks = whole().map((chunk, run) => ({ ...chunk, start: latest[run]?.start ?? chunk.start }));
      ranges.push({ chunks, from: sample.mark });
    }
    latest[sample.run] = sample;
    bytes += sample.end - sample.start;
  }
  return ranges.map((range) => ({ ...range, chunks: range.chunks.filter(({ start, end }) => end > start) }));
}

export function readRange(workspace: Workspace, { chunks, from, to }: SortedRange, take: TakeRows): void {
  const [low, high] = [from, to].map((mark) => (mark ? allocateBytes(Buffer.from(mark, 'base64')) : 0));
  const countBelow = (bound: number, addresses: number, count: number): number => {
    let [first, last] = [0, count];
    while (first < last) {
      const middle = (first + last) >> 1;
      if (kernels.compareRows(i32[(addresses >> 2) + middle], bound) < 0) first = middle + 1;
      else last = middle;
    }
    return first;
  };
  mergeRuns(workspace, chunks, (addresses, count) => {
    const first = low ? countBelow(low, addresses, count) : 0;
    const end = high ? countBelow(high, addresses, count) : count;
    if (end > first) take(addresses + 4 * first, end - first);
  });
}
