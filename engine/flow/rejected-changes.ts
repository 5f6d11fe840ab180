// Notes which of a compare's changes a stage rejects, so that the next night sends them again.
import { limits } from '../../config/limits.ts';
import { indexOfColumn, type Schema } from '../../config/schema.ts';
import { originOf } from '../../partitions/batch/batch.ts';
import { batchFormatter } from '../../partitions/batch/column-text.ts';
import { looseKeyAt } from '../../partitions/batch/loose-key.ts';
import { originFileOf } from '../../partitions/dataset/origins.ts';
import { checksumOf } from '../../partitions/kernels/checksum.ts';
import type { Link } from '../logical/link.ts';
import type { RejectedRow } from '../contract/night.ts';
import { definePart } from '../contract/operator.ts';
import type { Planner } from '../contract/job.ts';
import type { Changes } from '../contract/provenance.ts';

/** Null where there are too many. */
type Found = [origin: number, key: number | null][] | null;

const rejectedKeys = definePart<{ schema: Schema; key: number[] }, never, Found>(
  'note rejected changes',
  ({ schema, key }, task) => {
    const asText = batchFormatter(schema, key, []);
    let found: Found = [];
    return {
      push(batch) {
        if (Atomics.add(task.shared, 0, BigInt(batch.count)) > limits.namedRejectsMax) found = null;
        if (!found) return;
        const { columns } = asText(batch);
        for (let row = 0; row < batch.count; row++)
          found.push([Math.max(-1, originOf(batch, row)), key.length > 0 ? looseKeyAt(columns, row) : null]);
      },
      end: () => found,
    };
  },
);

/** `rows` gives true where they cannot be named, so that all the changes are to go out again. */
export function noteRejected(
  planner: Planner,
  { log, attempt }: Changes,
  rows: () => RejectedRow[] | true,
): void {
  const { night } = planner.job;
  night?.note('rejected', log, (old) => {
    if (old && old.attempt > attempt) return old;
    const { byStage = {}, earlier = [] } = old?.attempt === attempt ? old : {};
    const stage = `${night.work} ${planner.name}`;
    const replaced = byStage[stage] === true || byStage[stage]?.length > 0 ? [byStage[stage]] : [];
    return { attempt, byStage: { ...byStage, [stage]: rows() }, earlier: [...earlier, ...replaced] };
  });
}

export function watchRejects(planner: Planner, links: Link[], all: Changes[]): void {
  for (const changes of planner.job.night ? all : []) {
    const steps = links.map((input) => {
      const columns = changes.key.map((name) => indexOfColumn(input.schema, name));
      const key = columns.includes(-1) ? [] : columns;
      return planner.sink({
        part: rejectedKeys,
        label: 'note the changes to send again',
        input,
        reads: () => key,
        config: () => ({ schema: input.schema, key }),
      });
    });
    noteRejected(planner, changes, () => {
      const receipts = steps.flatMap((step) => step.receipts);
      if (receipts.includes(null)) return true;
      return (receipts as NonNullable<Found>[]).flat().map(([origin, key]) => {
        const file = originFileOf(planner.origins(), origin);
        return [file ? checksumOf(file.name) : null, origin - (file?.base ?? 0), key];
      });
    });
  }
}
