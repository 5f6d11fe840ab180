import { runError, showCount } from '../../config/diagnostics.ts';
import { type Batch, Gatherer, newColumn, newRowList, originOf } from '../../partitions/batch/batch.ts';
import { setText } from '../../partitions/batch/cells.ts';
import { Arena } from '../../partitions/kernels/arena.ts';
import { i32 } from '../../partitions/kernels/heap.ts';
import type { BadValue } from '../../partitions/values/bad-value.ts';
import type { Output, Task } from '../contract/operator.ts';
import { REJECT_COLUMNS } from '../logical/rejects.ts';
import type { RejectPolicy } from '../logical/rules.ts';

/** The input's columns that are needed for these of the reject link. */
export function rejectReads({ columns }: RejectPolicy, projection: number[] = []): number[] {
  return projection.flatMap((index) => columns[index] ?? []);
}

function describe(column: string, bad: BadValue): string {
  return column === '' ? bad.reason : `${column}: ${bad.reason}`;
}

/** Only a container's own stages and outputs can name the links inside it. */
function rejectLinkOf(stage: string): string {
  const cut = stage.lastIndexOf('/');
  return cut < 0
    ? `${stage}.reject`
    : `${stage.slice(cut + 1)}.reject in the container ${stage.slice(0, cut)}`;
}

/** Fails the run for a bad row, unless the job has somewhere to put it. */
export function admitReject(
  policy: RejectPolicy,
  task: Task,
  origin: number,
  column: string,
  bad: BadValue,
): void {
  if (!policy.isWired) {
    const setAside =
      policy.stage && `To set such rows aside and go on, read them from ${rejectLinkOf(policy.stage)}.`;
    throw runError(describe(column, bad), {
      origins: [origin],
      column,
      hint: [bad.hint, setAside].filter(Boolean).join('\n  ') || undefined,
    });
  }
  task.count('rejected', 1);
  // The phase's tasks count together, so that a flood of bad rows ends the run at once.
  if (policy.most === undefined || Atomics.add(task.shared, 0, 1n) < policy.most) return;
  throw runError(describe(column, bad), {
    origins: [origin],
    column,
    hint: `That makes more than ${showCount(policy.most, 'rejected row')}, the stage's maxRejects.`,
  });
}

/** Collects the bad rows of a batch, and sends them to the reject link. */
export class Rejects {
  readonly #policy: RejectPolicy;
  readonly #task: Task;
  readonly #output: Output;
  readonly #bad = new Map<number, { column: string; bad: BadValue }>();
  readonly #gatherer = new Gatherer();
  readonly #rows = newRowList();
  readonly #added = REJECT_COLUMNS.map(newColumn);
  readonly #arena = new Arena();

  constructor(policy: RejectPolicy, task: Task, output: Output) {
    this.#policy = policy;
    this.#task = task;
    this.#output = output;
  }

  get size(): number {
    return this.#bad.size;
  }

  has(row: number): boolean {
    return this.#bad.has(row);
  }

  /** A row's first reason stands. */
  add(row: number, column: string, bad: BadValue): void {
    if (!this.#bad.has(row)) this.#bad.set(row, { column, bad });
  }

  /** Takes the bad rows out of a list of rows, and returns its new length. */
  removeFrom(rows: number, count: number): number {
    if (this.#bad.size === 0) return count;
    let kept = 0;
    for (const row of i32.subarray(rows >> 2, (rows >> 2) + count))
      if (!this.has(row)) i32[(rows >> 2) + kept++] = row;
    return kept;
  }

  /** Ends a batch. */
  flush(batch: Batch): void {
    if (this.#bad.size === 0) return;
    const rows = [...this.#bad].sort(([a], [b]) => a - b);
    this.#bad.clear();
    this.#arena.reset();
    rows.forEach(([row, { column, bad }], index) => {
      admitReject(this.#policy, this.#task, originOf(batch, row), column, bad);
      i32[(this.#rows >> 2) + index] = row;
      setText(this.#added[0], index, column, this.#arena);
      setText(this.#added[1], index, bad.reason, this.#arena);
    });
    const { columns, places } = this.#gatherer.gather(batch, this.#rows, rows.length);
    const kept = this.#policy.columns.map((index) => columns[index]);
    this.#output.push({ count: rows.length, columns: [...kept, ...this.#added], places });
  }
}
