import { newRowList } from '../batch/batch.ts';
import { type Address, allocate, i32, release } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { MERGE_NODE_BYTES, RESULT_COUNT, RESULT_END } from '../kernels/layout.ts';
import { countBelow } from './bisect.ts';
import { rowBytesAt, type TakeRows } from './packed-rows.ts';
import { type Chunk, RunReader, RunWriter, type Workspace } from './run-file.ts';

const BUFFER_BYTES_MIN = 16 * 1024;
const BUFFER_BYTES_MAX = 256 * 1024;
const WIDTH_MIN = 8;
const WIDTH_MAX = 256;

/** Packed rows, or 0 for none: the first that is wanted, and the first that no longer is. */
interface Bounds {
  low: Address;
  high: Address;
}

/** Gives the rows of sorted runs in order. Where there are too many for memory, it first merges some into longer ones. */
export function mergeRuns(
  workspace: Workspace,
  runs: readonly Chunk[],
  take: TakeRows,
  bounds: Bounds = { low: 0, high: 0 },
): void {
  const room = workspace.memoryBytes / 2;
  const width = Math.max(WIDTH_MIN, Math.min(WIDTH_MAX, Math.floor(room / BUFFER_BYTES_MIN)));
  if (runs.length <= width) {
    const share = Math.floor(room / runs.length);
    return mergeAtOnce(
      workspace,
      runs,
      Math.max(BUFFER_BYTES_MIN, Math.min(BUFFER_BYTES_MAX, share)),
      take,
      bounds,
    );
  }
  const file = new RunWriter(workspace, 'sort');
  const longer: Chunk[] = [];
  for (let first = 0; first < runs.length; first += width) {
    const start = file.position;
    mergeRuns(
      workspace,
      runs.slice(first, first + width),
      (addresses, count) => file.write(addresses, count),
      bounds,
    );
    longer.push({ path: file.path, start, end: file.position });
  }
  file.close();
  mergeRuns(workspace, longer, take);
}

function mergeAtOnce(
  workspace: Workspace,
  runs: readonly Chunk[],
  bufferBytes: number,
  take: TakeRows,
  { low, high }: Bounds,
): void {
  if (runs.length === 0) return;
  const readers = runs.map((run) => new RunReader(workspace, [run], bufferBytes));
  const [cursors, nodes, addresses] = [
    allocate(8 * runs.length),
    allocate(MERGE_NODE_BYTES * runs.length),
    newRowList(),
  ];
  const setCursor = (index: number, start: number, end: number): void => {
    i32[(cursors >> 2) + 2 * index] = start;
    i32[(cursors >> 2) + 2 * index + 1] = end;
  };
  const refill = (index: number): void => {
    const reader = readers[index];
    let [start, end] = [0, 0];
    while (!start && reader.refill())
      for (let count; (count = kernels.listRows(reader.start, reader.end, workspace.batchRows, addresses));) {
        reader.start = i32[RESULT_END];
        const first = low ? countBelow(low, addresses, count) : 0;
        const last = (high ? countBelow(high, addresses, count) : count) - 1;
        if (last < first) continue;
        start ||= i32[(addresses >> 2) + first];
        end = i32[(addresses >> 2) + last] + rowBytesAt(i32[(addresses >> 2) + last]);
      }
    setCursor(index, start, end);
  };
  readers.forEach((_, index) => refill(index));
  const prefix = low && high ? kernels.sharedPrefix(low, high) : 0;
  for (let moved = -1; ;) {
    const count = kernels.mergeRows(
      cursors,
      runs.length,
      nodes,
      prefix,
      moved,
      workspace.batchRows,
      addresses,
    );
    if (count === 0) break;
    moved = i32[RESULT_COUNT];
    take(addresses, count);
    if (i32[(cursors >> 2) + 2 * moved] === i32[(cursors >> 2) + 2 * moved + 1]) refill(moved);
  }
  for (const reader of readers) reader.release();
  [cursors, nodes, addresses].forEach(release);
}
