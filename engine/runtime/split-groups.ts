// Shares a phase's splits out among its tasks.
import type { Split } from '../contract/operator.ts';
import type { Phase } from './phases.ts';
import type { TaskSpec } from './task.ts';

/** Small splits share a task up to this size, as long as each partition still has so many tasks. */
const [SHARED_TASK_BYTES_MAX, TASKS_PER_PARTITION] = [2 * 1024 * 1024, 16];
/** A phase waits for its last long task. One may have a little more than an even share, since splits are not cut to fit. */
const [LONG_TASK_BYTES_MAX, LONG_TASK_SLACK] = [256 * 1024 * 1024, 1.25];

type Group = Pick<TaskSpec, 'splits' | 'partition'>;

/** Splits that name no partition are shared out in stretches, so that the partitions in turn keep their order. */
export function groupSplits(splits: Split[], { grouping, hasLongTasks }: Phase, partitions: number): Group[] {
  const total = splits.reduce((sum, { bytes }) => sum + bytes, 0);
  const taskBytes = hasLongTasks
    ? Math.min(LONG_TASK_BYTES_MAX, (LONG_TASK_SLACK * total) / partitions)
    : Math.min(SHARED_TASK_BYTES_MAX, total / (TASKS_PER_PARTITION * partitions));
  const groups = new Map<number, Group>();
  let before = 0;
  let task = { index: 0, partition: -1, start: 0 };
  splits.forEach(({ data, bytes, partition: own }, index) => {
    const share = total === 0 ? 0 : Math.floor((partitions * (before + bytes / 2)) / total);
    const partition =
      grouping === 'all' || splits.length === 1 ? (own ?? 0) : (own ?? Math.min(share, partitions - 1));
    if (partition !== task.partition || before + bytes - task.start >= taskBytes)
      task = { index, partition, start: before };
    const key = grouping === 'split' ? task.index : grouping === 'all' ? 0 : partition;
    if (!groups.has(key)) groups.set(key, { splits: [], partition });
    groups.get(key)!.splits.push({ data, index });
    before += bytes;
  });
  const ordered = [...groups].sort(([a], [b]) => a - b).map(([, group]) => group);
  // Sinks have work to do even when no row comes.
  return ordered.length > 0 ? ordered : [{ splits: [], partition: 0 }];
}
