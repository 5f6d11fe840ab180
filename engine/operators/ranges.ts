// Finds ranges of a key that have about as many rows each.
import type { Schema } from '../../config/schema.ts';
import { endAt, startAt } from '../../partitions/batch/cells.ts';
import { type Key, KeyEncoder } from '../../partitions/batch/key-encoder.ts';
import { heapBuffer } from '../../partitions/kernels/heap.ts';
import { defineOperator } from '../contract/operator.ts';
import { defineStep, resultsOf, type StepFor, type Stream } from './step.ts';

const SAMPLES_PER_TASK = 512;

interface KeySample {
  /** In hexadecimal, which sorts as the keys do. */
  keys: string[];
  /** The rows that each stands for. */
  weight: number;
}

const sampleSink = defineOperator<{ schema: Schema; key: Key }, never, KeySample>(
  'sample keys',
  ({ schema, key }) => {
    const encoder = new KeyEncoder(schema, key);
    const sample: KeySample = { keys: [], weight: 1 };
    let seen = 0;
    return {
      push(batch) {
        const keys = encoder.encode(batch);
        for (let row = 0; row < batch.count; row++) {
          if (seen++ % sample.weight !== 0) continue;
          if (
            sample.keys.push(heapBuffer.toString('hex', startAt(keys, row), endAt(keys, row))) <
            SAMPLES_PER_TASK
          )
            continue;
          sample.keys = sample.keys.filter((_, index) => index % 2 === 0);
          sample.weight *= 2;
        }
      },
      end: () => sample,
    };
  },
);

/** The first key of each range but the first. */
export function boundsFrom(samples: Stream, count: number): string[] {
  const keys = resultsOf<KeySample>(samples).flatMap(({ keys: own, weight }) =>
    own.map((key) => ({ key, weight })),
  );
  keys.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
  const share = keys.reduce((sum, { weight }) => sum + weight, 0) / count;
  const bounds: string[] = [];
  let rows = 0;
  for (const { key, weight } of keys) {
    if (rows >= share * (bounds.length + 1)) bounds.push(Buffer.from(key, 'hex').toString('base64'));
    rows += weight;
  }
  return bounds.slice(0, count - 1);
}

export const sampleKeysStep: StepFor<{ key: Key }> = ({ key }, [{ schema }]) =>
  defineStep({
    role: 'sink',
    operator: sampleSink,
    label: 'sample keys for the ranges',
    uses: key.columns,
    config: () => ({ schema, key }),
  });
