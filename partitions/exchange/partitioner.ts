import type { Schema } from '../../config/schema.ts';
import { type Batch, type Column, EMPTIES, newRowList, ORDINAL, placeAt } from '../batch/batch.ts';
import { endAt, isNullAt, numberAt, startAt } from '../batch/cells.ts';
import { type Key, KeyEncoder } from '../batch/key-encoder.ts';
import { allocateBytes, f64, i32 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { remainder } from '../values/exact.ts';

export interface PartitionRule {
  method: 'hash' | 'modulus' | 'range' | 'roundrobin' | 'random' | 'single' | 'listed';
  count: number;
  key: Key;
  /** For ranges: the first key of each partition but the first, in base64. */
  bounds?: string[];
  /** For `listed`: each partition's value of the key, which is a number. Its rows are packed with no key. */
  listed?: number[];
}

/** A number from 0 up to 1 that looks random, and is the same whenever it is asked for. */
export function scatter(value: number, seed: number): number {
  let bits =
    Math.imul(value >>> 0, 0x9e3779b1) ^
    Math.imul((value / 2 ** 32) | 0, 0x7feb352d) ^
    Math.imul(seed, 0x846ca68b);
  for (let round = 0; round < 2; round++) {
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35) + seed;
  }
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/** Decides each row's partition. */
export class Partitioner {
  readonly #rule: PartitionRule;
  readonly #encoder: KeyEncoder;
  readonly #bounds: [number, number][];
  readonly #partitions = newRowList();
  readonly #listed: Map<number, number>;
  #turn: number;

  /** `firstTurn` is where round robin starts. */
  constructor(schema: Schema, rule: PartitionRule, firstTurn: number) {
    this.#rule = rule;
    this.#encoder = new KeyEncoder(schema, rule.key);
    this.#turn = firstTurn;
    this.#listed = new Map(rule.listed?.map((value, partition) => [value, partition]));
    this.#bounds = (rule.bounds ?? []).map((bound) => {
      const bytes = Buffer.from(bound, 'base64');
      const start = allocateBytes(bytes);
      return [start, start + bytes.length];
    });
  }

  /** The batch's keys, and the list of its rows' partitions. Both are valid until the next call. */
  assign(batch: Batch): { keys: Column; partitions: number } {
    const { method, key } = this.#rule;
    const keys =
      method === 'listed'
        ? EMPTIES
        : key.isEncoded
          ? batch.columns[key.columns[0]]
          : this.#encoder.encode(batch);
    const partitions = this.#partitions;
    if (method === 'hash') kernels.hashKeys(keys, batch.count, 0, this.#rule.count, partitions);
    else if (method === 'listed')
      for (let row = 0, values = batch.columns[key.columns[0]] >> 3; row < batch.count; row++)
        i32[(partitions >> 2) + row] = this.#listed.get(f64[values + row])!;
    else
      for (let row = 0; row < batch.count; row++)
        i32[(partitions >> 2) + row] = this.#choose(batch, keys, row);
    return { keys, partitions };
  }

  #choose(batch: Batch, keys: Column, row: number): number {
    const { method, count, key } = this.#rule;
    if (method === 'roundrobin') return this.#turn++ % count;
    if (method === 'random') return Math.floor(count * scatter(f64[placeAt(batch.places, row) + ORDINAL], 0));
    if (method === 'modulus') {
      const column = batch.columns[key.columns[0]];
      return isNullAt(column, row) ? 0 : (Number(remainder(numberAt(column, row), count)) + count) % count;
    }
    let [low, high] = [0, this.#bounds.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const [start, end] = this.#bounds[middle];
      if (kernels.compareBytes(startAt(keys, row), endAt(keys, row), start, end) < 0) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
