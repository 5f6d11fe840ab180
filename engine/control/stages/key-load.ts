// The stage behind `restage keys load`. It checks everything before it writes anything.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { INT64, STRING } from '../../../config/data-type.ts';
import { jobError, runError, showValue } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { text } from '../../../config/options.ts';
import { allColumns, requireColumn, type Schema } from '../../../config/schema.ts';
import {
  type Batch,
  newBatch,
  newRowList,
  ORIGIN,
  originOf,
  setPlace,
} from '../../../partitions/batch/batch.ts';
import { cellText, endAt, numberAt, setNumber, setSpan, startAt } from '../../../partitions/batch/cells.ts';
import { KeyEncoder } from '../../../partitions/batch/key-encoder.ts';
import { type BucketBlock, BucketWriter, chunksOf } from '../../../partitions/exchange/buckets.ts';
import { mergeRuns } from '../../../partitions/exchange/merge.ts';
import {
  placeOfRow,
  RowPacker,
  type RowShape,
  RowUnpacker,
  type TakeRows,
} from '../../../partitions/exchange/packed-rows.ts';
import { type Chunk, readRows } from '../../../partitions/exchange/run-file.ts';
import { type SortedRun, Sorter } from '../../../partitions/exchange/sorter.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { heapBuffer, i32 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { holdSoundDomain } from '../../../partitions/stores/key-audit.ts';
import { type KeyDomain, SHARD_COUNT } from '../../../partitions/stores/key-domain.ts';
import { KeyShard } from '../../../partitions/stores/key-shard.ts';
import { naturalKeyEncoder, partsOfKey } from '../../../partitions/stores/natural-key.ts';
import type { Exact } from '../../../partitions/values/exact.ts';
import { parserFor } from '../../../partitions/values/value-text.ts';
import { defineOperator, type Task } from '../../contract/operator.ts';
import type { Added } from '../../io/io.ts';
import { defineStage, link } from '../../stages/stage.ts';

/** A natural key and its id. */
const PAIR: RowShape = {
  schema: [
    { name: 'key', type: STRING, nullable: false },
    { name: 'id', type: INT64, nullable: false },
  ],
  columns: [0, 1],
};
const [KEY, ID] = [0, 1];
/** A first row that is taken for a header would lose its key, so a guess needs good grounds. */
const ID_NAME = /^\p{L}.*(id|key|sk|no|number)$|^(id|key|sk)$/iu;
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
    setSpan(columns[KEY], row, this.#arena.take(key.length), this.#arena.next);
    setNumber(columns[ID], row, id, this.#arena);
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

interface Gathered {
  blocks: BucketBlock[];
  byId: SortedRun[];
  highest: string;
  parts: number;
}

function idSorter(task: Task): { sorter: Sorter; add(batch: Batch): void } {
  const [sorter, packer, encoder] = [
    new Sorter(task),
    new RowPacker(PAIR),
    new KeyEncoder(PAIR.schema, { columns: [ID] }),
  ];
  return { sorter, add: (batch) => sorter.add(packer, batch, encoder.encode(batch)) };
}

const gatherPairs = defineOperator<{ schema: Schema; id: number }, never, Gathered>(
  'gather keys to load',
  ({ schema, id: idColumn }, task) => {
    const [byId, packer, writer, shards] = [
      idSorter(task),
      new RowPacker(PAIR),
      new BucketWriter(task, SHARD_COUNT),
      newRowList(),
    ];
    const pairs = new Pairs(task, (batch) => {
      byId.add(batch);
      kernels.hashKeys(batch.columns[KEY], batch.count, 0, SHARD_COUNT, shards);
      writer.add(packer, batch, batch.columns[KEY], shards);
    });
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
        return { blocks: writer.close(), byId: byId.sorter.toRuns(), highest: String(highest), parts };
      },
    };
  },
);

function eachPair(
  drain: (take: TakeRows) => void,
  visit: (key: Buffer, id: Exact, origin: number) => void,
): void {
  const unpacker = new RowUnpacker(PAIR);
  drain((addresses, count) => {
    const { columns } = unpacker.unpack(addresses, count);
    for (let row = 0; row < count; row++) {
      visit(
        heapBuffer.subarray(startAt(columns[KEY], row), endAt(columns[KEY], row)),
        numberAt(columns[ID], row),
        placeOfRow(i32[(addresses >> 2) + row], ORIGIN),
      );
    }
  });
}

function conflict(message: string, origins: number[]): Error {
  return runError(message, {
    origins: origins.filter((origin) => origin !== STORED),
    hint: 'A key never changes its id, and an id is never reused.',
  });
}

const checkIds = defineOperator<null, { paths: string[]; byId: Chunk[] }>('check ids to load', (_, task) => ({
  async read({ paths, byId }) {
    const stored = idSorter(task);
    const pairs = new Pairs(task, stored.add);
    for (const path of paths)
      await KeyShard.use(path, (shard) =>
        shard.forEach((start, end, id) => pairs.add(heapBuffer.subarray(start, end), id, STORED)),
      );
    pairs.flush();
    let last: { key: Buffer; id: Exact; origin: number } | undefined;
    eachPair(
      (take) => mergeRuns(task, [...stored.sorter.toRuns(), ...byId], take),
      (key, id, origin) => {
        if (last?.id === id && !last.key.equals(key))
          throw conflict(`the id ${id} belongs to ${showNaturalKey(last.key)}, not ${showNaturalKey(key)}`, [
            origin,
            last.origin,
          ]);
        last = { key: Buffer.from(key), id, origin };
      },
    );
  },
}));

const loadShards = defineOperator<
  { writes: boolean },
  { shard: number; path: string; chunks: Chunk[] },
  [number, number][]
>('load keys', ({ writes }, task) => {
  const added: [shard: number, keys: number][] = [];
  return {
    async read({ shard, path, chunks }) {
      const sorter = new Sorter(task);
      readRows(task, chunks, (addresses, count) => sorter.addPacked(addresses, count));
      let count = 0;
      let last: { key: Buffer; id: Exact } | undefined;
      const load = (store: KeyShard): void =>
        eachPair(
          (take) => sorter.drain(take),
          (key, id, origin) => {
            const [start, end] = [key.byteOffset, key.byteOffset + key.length];
            const known = last?.key.equals(key) ? last.id : store.find(start, end);
            if (known !== 0 && known !== id)
              throw conflict(`the key ${showNaturalKey(key)} has the id ${known}, not ${id}`, [origin]);
            if (known === 0 && writes) store.add(start, end, id);
            if (known === 0) count++;
            last = { key: Buffer.from(key), id };
          },
        );
      await KeyShard.use(path, (store) => store.transact(() => load(store)));
      added.push([shard, writes ? count : 0]);
      task.count('keysMade', writes ? count : 0);
    },
    end: () => added,
  };
});

export const keyLoad = defineStage({
  type: 'load keys',
  summary: 'Adds natural keys with their ids to a domain.',
  options: z.strictObject({
    from: link(),
    domain: text(),
    id: text().optional(),
    guessesHeader: z.boolean(),
    next: text(),
  }),
  inputs: ({ from }) => [from],
  plan(options, _, io) {
    const input = io.input(options.from);
    const { schema } = input;
    if (schema.length < 2) throw jobError('each line must have the parts of a natural key, and an id');
    const id = options.id === undefined ? schema.length - 1 : requireColumn(schema, options.id);
    if (options.guessesHeader && !ID_NAME.test(schema[id].name)) {
      throw runError(`${showValue(schema[id].name)} is neither an id nor the usual name of a column of ids`, {
        at: input.file ? { file: input.file } : undefined,
        hint: 'If it ends a header, say --header. Otherwise mend it, and remove any line above the first key.',
      });
    }
    const gathering = io.custom([input], {
      role: 'sink',
      operator: gatherPairs,
      label: 'gather the keys',
      uses: allColumns(schema),
      config: () => ({ schema, id }),
    });
    const gathered = gathering.results;
    let domain: KeyDomain | undefined;
    io.onEnd(() => domain?.release());
    const shards = [...Array(SHARD_COUNT).keys()];

    const checking = io.custom(gathering.links, {
      role: 'action',
      operator: checkIds,
      label: 'check the ids',
      async before() {
        domain = await holdSoundDomain(io.job.stateFolder, options.domain, 1n, io.job.signal);
      },
      config: () => null,
      splits: () => [
        {
          data: {
            paths: shards.map((shard) => domain!.shardPath(shard)).filter(existsSync),
            byId: gathered.flatMap(({ byId }) => byId),
          },
          bytes: io.streamOf(input).bytes() + 32 * domain!.keyCount,
        },
      ],
    });
    [false, true].reduce<Added<unknown>>(
      (previous, writes) =>
        io.custom(previous.links, {
          role: 'action',
          operator: loadShards,
          label: writes ? 'store the keys' : 'check the keys',
          async before() {
            const next = gathered.reduce(
              (most, { highest }) => (BigInt(highest) >= most ? BigInt(highest) + 1n : most),
              domain!.next > BigInt(options.next) ? domain!.next : BigInt(options.next),
            );
            if (writes) domain!.reserve(next, Math.max(...gathered.map(({ parts }) => parts)));
          },
          config: () => ({ writes }),
          splits: () =>
            shards.map((shard) => ({
              data: {
                shard,
                path: domain!.shardPath(shard),
                chunks: chunksOf(
                  gathered.flatMap(({ blocks }) => blocks),
                  shard,
                ),
              },
              bytes: io.streamOf(input).bytes() / SHARD_COUNT,
            })),
          finish: (results) =>
            domain!.record(
              new Map(results.flat().map(([shard, keys]) => [shard, domain!.keysIn(shard) + keys])),
            ),
        }),
      checking,
    );
    return {};
  },
});
