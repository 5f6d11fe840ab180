// Notes which of a compare's changes a stage rejects, so that the next night sends them again.
import { limits } from '../../../config/limits.ts';
import { indexOfColumn, type Schema } from '../../../config/schema.ts';
import { Gatherer, originOf } from '../../../partitions/batch/batch.ts';
import { batchFormatter } from '../../../partitions/batch/column-text.ts';
import { looseKeyAt } from '../../../partitions/batch/loose-key.ts';
import { originFileOf } from '../../../partitions/dataset/origins.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import type { RejectedRow } from '../../contract/night.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Changes } from '../../contract/provenance.ts';
import type { Link } from '../../logical/link.ts';
import type { Io } from '../io.ts';

/** Null where there are too many. */
type Found = [origin: number, key: number | null][] | null;

const rejectedKeys = defineOperator<{ schema: Schema; key: number[] }, never, Found>(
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
export function noteRejected(io: Io, { log, attempt }: Changes, rows: () => RejectedRow[] | true): void {
  const { night } = io.job;
  night?.note('rejected', log, (old) => {
    if (old && old.attempt > attempt) return old;
    const { byStage = {}, earlier = [] } = old?.attempt === attempt ? old : {};
    const stage = `${night.work} ${io.name}`;
    const replaced = byStage[stage] === true || byStage[stage]?.length > 0 ? [byStage[stage]] : [];
    return { attempt, byStage: { ...byStage, [stage]: rows() }, earlier: [...earlier, ...replaced] };
  });
}

export function watchRejects(io: Io, links: Link[], all: Changes[]): void {
  for (const changes of io.job.night ? all : []) {
    const steps = links.map((input) => {
      const columns = changes.key.map((name) => indexOfColumn(input.schema, name));
      const key = columns.includes(-1) ? [] : columns;
      return io.custom([input], {
        role: 'sink',
        operator: rejectedKeys,
        label: 'note the changes to send again',
        uses: key,
        config: () => ({ schema: input.schema, key }),
      });
    });
    noteRejected(io, changes, () => {
      const results = steps.flatMap((step) => step.results);
      if (results.includes(null)) return true;
      return (results as NonNullable<Found>[]).flat().map(([origin, key]) => {
        const file = originFileOf(io.origins(), origin);
        return [file ? checksumOf(file.name) : null, origin - (file?.base ?? 0), key];
      });
    });
  }
}

export const keepKeys = defineOperator<{ schema: Schema; key: number[]; keys: number[] }>(
  'keep rejected keys',
  ({ schema, key, keys }, _task, [output]) => {
    const [wanted, asText, gatherer] = [new Set(keys), batchFormatter(schema, key), new Gatherer()];
    return {
      push(batch) {
        const { columns } = asText(batch);
        output.push(gatherer.filter(batch, (row) => wanted.has(looseKeyAt(columns, row))));
      },
    };
  },
);
