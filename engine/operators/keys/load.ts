// The operators behind `restage keys load`.
import { dirname } from 'node:path';
import { INT64, STRING } from '../../../config/data-type.ts';
import { runError, showValue } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import type { Schema } from '../../../config/schema.ts';
import { type Batch, newBatch, ORIGIN, originOf, setPlace } from '../../../partitions/batch/batch.ts';
import { cellText, endAt, numberAt, setNumber, setSpan, startAt } from '../../../partitions/batch/cells.ts';
import { KeyEncoder } from '../../../partitions/batch/key-encoder.ts';
import { mergeRuns } from '../../../partitions/exchange/merge.ts';
import {
  placeOfRow,
  RowPacker,
  type RowShape,
  RowUnpacker,
  type TakeRows,
} from '../../../partitions/exchange/packed-rows.ts';
import type { Chunk } from '../../../partitions/exchange/run-file.ts';
import { Sorter } from '../../../partitions/exchange/sorter.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { allocate, heapBuffer, heapView, i32 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS } from '../../../partitions/kernels/layout.ts';
import { ID_BYTES, KeyShard } from '../../../partitions/stores/key-shard.ts';
import { naturalKeyEncoder, partsOfKey } from '../../../partitions/stores/natural-key.ts';
import { exact, type Exact } from '../../../partitions/values/exact.ts';
import { parserFor } from '../../../partitions/values/value-text.ts';
import { defineOperator, type Task } from '../../contract/operator.ts';

/** A natural key and its id. */
export const PAIR: RowShape = {
  schema: [
    { name: 'key', type: STRING, nullable: false },
    { name: 'id', type: INT64, nullable: false },
  ],
  columns: [0, 1],
};
export const [PAIR_KEY, PAIR_ID] = [0, 1];
/** The origin of a pair that the domain already has. */
const STORED = -1;

/** Gathers pairs into batches. */
class Pairs {
  readonly #batch = newBatch(2);
  readonly #arena = new Arena();
  readonly #rows: number;
  readonly #take: (batch: Batch) => void;

  constructor(task: Task, take: (batch: Batch) => void) {
    this.#rows = task.batchRows;
    this.#take = take;
  }

  add(key: Uint8Array, id: Exact, origin: number): void {
    const { columns, places, count: row } = this.#batch;
    heapBuffer.set(key, this.#arena.reserve(key.length));
    setSpan(columns[PAIR_KEY], row, this.#arena.take(key.length), this.#arena.next);
    setNumber(columns[PAIR_ID], row, id, this.#arena);
    setPlace(places, row, origin + 1, 0, origin);
    if (++this.#batch.count === this.#rows) this.flush();
  }

  flush(): void {
    this.#take(this.#batch);
    this.#batch.count = 0;
    this.#arena.reset();
  }
}

function showNaturalKey(key: Buffer): string {
  return partsOfKey(key).map(showValue).join(', ');
}

export interface Gathered {
  highest: string;
  parts: number;
}

export const gatherPairs = defineOperator<{ schema: Schema; id: number }, never, Gathered>(
  'gather keys to load',
  ({ schema, id: idColumn }, task, [output]) => {
    const pairs = new Pairs(task, output.push);
    const [parse, naturalKeyOf] = [parserFor(INT64), naturalKeyEncoder(schema.length)];
    let [highest, parts]: [Exact, number] = [0, 0];
    return {
      push(batch) {
        for (let row = 0; row < batch.count; row++) {
          const origin = originOf(batch, row);
          const cells = batch.columns.map((column) => cellText(column, row, STRING));
          const [idText] = cells.splice(idColumn, 1);
          const id = parse(startAt(batch.columns[idColumn], row), endAt(batch.columns[idColumn], row));
          if (!(id > 0))
            throw runError(
              `${schema[idColumn].name}: ${showValue(idText ?? '')} is not a positive 64-bit id`,
              { origins: [origin] },
            );
          const present = cells.slice(0, cells.findLastIndex((cell) => cell !== null) + 1);
          const key =
            present.length === 0 || present.includes(null) ? undefined : naturalKeyOf(present as string[]);
          if (!key || key.length > limits.naturalKeyBytesMax) {
            throw runError(
              `a natural key must have no null part, and at most ${limits.naturalKeyBytesMax} bytes`,
              { origins: [origin] },
            );
          }
          pairs.add(key, id, origin);
          if (id > highest) highest = id;
          parts = Math.max(parts, present.length);
        }
      },
      end() {
        pairs.flush();
        return { highest: String(highest), parts };
      },
    };
  },
);

function eachPair(
  drain: (take: TakeRows) => void,
  visit: (key: Buffer, id: Exact, origin: number) => void,
  beforeBatch?: (pairs: Batch) => void,
): void {
  const unpacker = new RowUnpacker(PAIR);
  drain((addresses, count) => {
    const pairs = unpacker.unpack(addresses, count);
    const { columns } = pairs;
    beforeBatch?.(pairs);
    for (let row = 0; row < count; row++) {
      visit(
        heapBuffer.subarray(startAt(columns[PAIR_KEY], row), endAt(columns[PAIR_KEY], row)),
        numberAt(columns[PAIR_ID], row),
        placeOfRow(i32[(addresses >> 2) + row], ORIGIN),
      );
    }
  });
}

/** `folder` is the domain's. */
function conflict(message: string, origins: number[], folder?: string): Error {
  const anew = `If the domain is a backup whose ids the warehouse has since given up, remove ${folder}, and load all the keys again.`;
  return runError(message, {
    origins: origins.filter((origin) => origin !== STORED),
    hint: `A key never changes its id, and an id is never reused.${folder ? `\n  ${anew}` : ''}`,
  });
}

export const checkIds = defineOperator<null, { paths: string[]; byId: Chunk[] }>(
  'check ids to load',
  (_, task) => ({
    async read({ paths, byId }) {
      const sorter = new Sorter(task);
      const packer = new RowPacker(PAIR);
      const encoder = new KeyEncoder(PAIR.schema, { columns: [PAIR_ID] });
      const pairs = new Pairs(task, (batch) => sorter.add(packer, batch, encoder.encode(batch)));
      for (const path of paths)
        await KeyShard.use(path, (shard) =>
          shard.forEach((start, end, id) => pairs.add(heapBuffer.subarray(start, end), id, STORED)),
        );
      pairs.flush();
      let last: { key: Buffer; id: Exact; origin: number } | undefined;
      eachPair(
        (take) => mergeRuns(task, [...sorter.toRuns(), ...byId], take),
        (key, id, origin) => {
          if (last?.id === id && !last.key.equals(key))
            throw conflict(
              `the id ${id} belongs to ${showNaturalKey(last.key)}, not ${showNaturalKey(key)}`,
              [origin, last.origin],
              [origin, last.origin].includes(STORED) ? dirname(paths[0]) : undefined,
            );
          last = { key: Buffer.from(key), id, origin };
        },
      );
    },
  }),
);

export const loadShards = defineOperator<
  { writes: boolean },
  { shard: number; path: string; chunks: Chunk[] },
  [number, number][]
>('load keys', ({ writes }, task) => {
  const added: [shard: number, keys: number][] = [];
  const given = allocate(ID_BYTES * BATCH_ROWS);
  return {
    async read({ shard, path, chunks }) {
      const sorter = new Sorter(task);
      sorter.addChunks(chunks);
      let last: { key: Buffer; id: Exact } | undefined;
      const load = (store: KeyShard): void => {
        let stored = 0;
        const lookUp = ({ columns, count }: Batch): void => {
          kernels.packIntegers(columns[PAIR_ID], count, ID_BYTES, given);
          stored = store.lookUp(columns[PAIR_KEY], count, writes ? given : undefined);
        };
        const check = (key: Buffer, id: Exact, origin: number): void => {
          const known = last?.key.equals(key) ? last.id : exact(heapView.getBigInt64(stored, true));
          if (known !== 0 && known !== id)
            throw conflict(
              `the key ${showNaturalKey(key)} has the id ${known}, not ${id}`,
              [origin],
              last?.key.equals(key) ? undefined : dirname(path),
            );
          stored += ID_BYTES;
          last = { key: Buffer.from(key), id };
        };
        eachPair((take) => sorter.drain(take), check, lookUp);
      };
      const made = await KeyShard.use(path, (store) => {
        store.transact(() => load(store));
        return writes ? store.absentKeys : 0;
      });
      added.push([shard, made]);
      task.count('keysMade', made);
    },
    end: () => added,
  };
});
