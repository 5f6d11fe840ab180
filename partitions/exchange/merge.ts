import { newRowList } from '../batch/batch.ts';
import { allocate, i32, release } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { MERGE_NODE_BYTES, RESULT_COUNT, RESULT_END } from '../kernels/layout.ts';
import type { TakeRows } from './packed-rows.ts';
import { type Chunk, RunReader, RunWriter, type Workspace } from './run-file.ts';

const BUFFER_BYTES_MIN = 16 * 1024;
const BUFFER_BYTES_MAX = 256 * 1024;
const WIDTH_MIN = 8;
const WIDTH_MAX = 256;

/** Gives the rows of sorted runs in order. Where there are too many for memory, it first merges some into longer ones. */
export function mergeRuns(workspace: Workspace, runs: readonly Chunk[], take: TakeRows): void {
  const room = workspace.memoryBytes / 2;
  const width = Math.max(WIDTH_MIN, Math.min(WIDTH_MAX, Math.floor(room / BUFFER_BYTES_MIN)));
  if (runs.length <= width) {
    const share = Math.floor(room / runs.length);
    return mergeAtOnce(workspace, runs, Math.max(BUFFER_BYTES_MIN, Math.min(BUFFER_BYTES_MAX, share)), take);
  }
  const file = new RunWriter(workspace, 'sort');
  const longer: Chunk[] = [];
  for (let first = 0; first < runs.length; first += width) {
    const start = file.position;
    mergeRuns(workspace, runs.slice(first, first + width), (addresses, count) =>
      file.write(addresses, count),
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
    if (!reader.refill()) return setCursor(index, 0, 0);
    const first = reader.start;
    while (kernels.listRows(reader.start, reader.end, workspace.batchRows, addresses) > 0)
      reader.start = i32[RESULT_END];
    setCursor(index, first, reader.start);
  };
  readers.forEach((_, index) => refill(index));
  for (let moved = -1; ;) {
    const count = kernels.mergeRows(cursors, runs.length, nodes, moved, workspace.batchRows, addresses);
    if (count === 0) break;
    moved = i32[RESULT_COUNT];
    take(addresses, count);
    if (i32[(cursors >> 2) + 2 * moved] === i32[(cursors >> 2) + 2 * moved + 1]) refill(moved);
  }
  for (const reader of readers) reader.release();
  [cursors, nodes, addresses].forEach(release);
}
