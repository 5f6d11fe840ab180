import { existsSync } from 'node:fs';
import { DFLOAT, INT64 } from '../../../config/data-type.ts';
import type { Schema } from '../../../config/schema.ts';
import { BRANCH, newBatch, newColumn, ORDINAL } from '../../../partitions/batch/batch.ts';
import { plainEncoding, unpackNumbers } from '../../../partitions/dataset/encoding.ts';
import { chunksOf } from '../../../partitions/exchange/buckets.ts';
import { bytesOf, type Chunk } from '../../../partitions/exchange/run-file.ts';
import { Sorter } from '../../../partitions/exchange/sorter.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, CELL_BYTES, COLUMN_BYTES, PLACE_BYTES } from '../../../partitions/kernels/layout.ts';
import { holdSoundDomain } from '../../../partitions/stores/key-audit.ts';
import { type KeyDomain, SHARDS_MAX } from '../../../partitions/stores/key-domain.ts';
import { KeyShard } from '../../../partitions/stores/key-shard.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Edge } from '../../logical/nodes.ts';
import type { KeyRequest } from '../../logical/rules.ts';
import { blocksOf } from '../exchange.ts';
import { defineStep, SCATTERED, type StepFor } from '../step.ts';

/** An answer's ordinal is its row in its split. The id 0 says that the domain lacks the key. */
export const ANSWER: Schema = [
  { name: '@split', type: DFLOAT, nullable: false },
  { name: 'id', type: INT64, nullable: false },
];
export const [SPLIT, ID] = [0, 1];

/** Sorting and looking up a question costs as much as reading this many times its bytes. */
const QUESTION_COST = 4;

/** `first` is the first id that the phase may give. Its tasks count on from there together. */
const answerSource = defineOperator<
  { creates: boolean; first: string },
  { shard: number; path?: string; chunks: Chunk[] },
  { shard: number; made: number }[]
>('make keys', (config, task, [output]) => {
  const results: { shard: number; made: number }[] = [];
  const first = BigInt(config.first);
  const takeIds = (count: number): bigint => first + Atomics.add(task.shared, 0, BigInt(count));
  const [answers, keys, arena] = [newBatch(ANSWER.length), newColumn(), new Arena()];
  const { columns, places } = answers;
  u8.fill(0, places, places + PLACE_BYTES * BATCH_ROWS);
  return {
    async read({ shard, path, chunks }) {
      const sorter = new Sorter(task, { byKeyAlone: true });
      sorter.addChunks(chunks);
      /** Without a store, every id stays 0. */
      const answerAll = (store?: KeyShard): void =>
        sorter.drain((addresses, count) => {
          arena.reset();
          kernels.rowPlaces(addresses, count, ORDINAL, columns[SPLIT], CELL_BYTES);
          kernels.rowPlaces(addresses, count, BRANCH, places, PLACE_BYTES);
          kernels.rowKeys(addresses, count, keys);
          u8.fill(0, columns[ID], columns[ID] + COLUMN_BYTES);
          const ids = store?.lookUp(keys, count, config.creates ? takeIds : undefined);
          if (ids) unpackNumbers(plainEncoding(INT64), ids, count, columns[ID], arena);
          output.push({ ...answers, count });
        });
      let made = 0;
      if (path === undefined) answerAll();
      else
        await KeyShard.use(path, (store) => {
          store.transact(() => answerAll(store));
          made = config.creates ? store.absentKeys : 0;
        });
      task.count('keysMade', made);
      results.push({ shard, made });
    },
    end: () => results,
  };
});

export const makeKeysStep: StepFor<{ request: KeyRequest; asked: Edge }> = (
  { request, asked },
  [questions],
  run,
) => {
  const { stateFolder, firstLoad, signal } = run.job;
  const creates = request.missing === 'create';
  let domain: KeyDomain;
  let first = 0n;
  return defineStep({
    role: 'source',
    operator: answerSource,
    label: `${creates ? 'make' : 'find'} keys in ${request.domain}`,
    needs: [{ exchange: { method: 'hash', key: { columns: [0], isEncoded: true }, count: SHARDS_MAX } }],
    gives: { ...SCATTERED, bytes: () => 0 },
    isLocal: true,
    commits: true,
    async before() {
      domain = await holdSoundDomain(stateFolder, request.domain, firstLoad ? 1n : undefined, signal);
      run.onEnd(() => domain.release());
      first = domain.next;
      const most = run.rowsOf(asked);
      if (creates && most > 0) domain.reserve(first + BigInt(most), request.parts.length);
    },
    config: () => ({ creates, first: String(first) }),
    splits: () =>
      domain.shards
        .map((shard) => {
          const [chunks, path] = [
            chunksOf(blocksOf(questions), ...domain.bucketsOf(shard)),
            domain.shardPath(shard),
          ];
          return {
            data: { shard, chunks, path: creates || existsSync(path) ? path : undefined },
            bytes: QUESTION_COST * bytesOf(chunks),
          };
        })
        .filter(({ bytes }) => bytes > 0),
    async finish(results) {
      const answers = results.flat();
      const counts = new Map(answers.map(({ shard, made }) => [shard, domain.keysIn(shard) + made]));
      if (creates && answers.length > 0)
        domain.record(
          counts,
          answers.reduce((next, { made }) => next + BigInt(made), first),
        );
      await domain.release();
    },
  });
};
