import { existsSync } from 'node:fs';
import { DFLOAT, INT64 } from '../../../config/data-type.ts';
import { sameName, type Schema } from '../../../config/schema.ts';
import { BRANCH, type Column, newBatch, newColumn, ORDINAL } from '../../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../../partitions/batch/cells.ts';
import { plainEncoding, unpackNumbers } from '../../../partitions/dataset/encoding.ts';
import { chunksOf } from '../../../partitions/exchange/buckets.ts';
import { bytesOf, type Chunk } from '../../../partitions/exchange/run-file.ts';
import { Sorter } from '../../../partitions/exchange/sorter.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { type Address, allocate, heapBuffer, heapView, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, CELL_BYTES, COLUMN_BYTES, PLACE_BYTES } from '../../../partitions/kernels/layout.ts';
import { auditShards, holdSoundDomain } from '../../../partitions/stores/key-audit.ts';
import { domainNames, KeyDomain, SHARDS_MAX } from '../../../partitions/stores/key-domain.ts';
import { ID_BYTES, KeyShard } from '../../../partitions/stores/key-shard.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Edge } from '../../logical/nodes.ts';
import type { KeyRequest } from '../../logical/rules.ts';
import { blocksOf } from '../exchange.ts';
import { defineStep, SCATTERED, type Step, type StepFor, type Stream } from '../step.ts';

/** An answer's ordinal is its row in its split. The id 0 says that the domain lacks the key. */
export const ANSWER: Schema = [
  { name: '@split', type: DFLOAT, nullable: false },
  { name: 'id', type: INT64, nullable: false },
];
export const [SPLIT, ID] = [0, 1];

/** Sorting and looking up a question costs as much as reading this many times its bytes. */
const QUESTION_COST = 4;

/** Gives ids to the keys that a look finds no id for, and keeps none. The keys come in order. */
function passingIds(takeId: () => bigint): (keys: Column, count: number, ids: Address) => void {
  let [last, id] = [undefined as string | undefined, 0n];
  return (keys, count, ids) => {
    for (let row = 0, at = ids; row < count; row++, at += ID_BYTES) {
      if (heapView.getBigInt64(at, true) !== 0n) continue;
      const key = heapBuffer.toString('latin1', startAt(keys, row), endAt(keys, row));
      if (key !== last) [last, id] = [key, takeId()];
      heapView.setBigInt64(at, id, true);
    }
  };
}

/** `first` is the first id that the phase may give. Its tasks count on from there together. */
const answerSource = defineOperator<
  { creates: boolean; pretends?: boolean; first: string },
  { shard: number; path?: string; chunks: Chunk[] },
  { shard: number; made: number }[]
>('make keys', (config, task, [output]) => {
  const results: { shard: number; made: number }[] = [];
  const first = BigInt(config.first);
  const takeIds = (count: number): bigint => first + Atomics.add(task.shared, 0, BigInt(count));
  const [answers, keys, arena] = [newBatch(ANSWER.length), newColumn(), new Arena()];
  const { columns, places } = answers;
  const noIds = allocate(ID_BYTES * BATCH_ROWS);
  u8.fill(0, places, places + PLACE_BYTES * BATCH_ROWS);
  return {
    async read({ shard, path, chunks }) {
      const sorter = new Sorter(task, { byKeyAlone: true });
      sorter.addChunks(chunks);
      let made = 0;
      const pretend = config.pretends && passingIds(() => (made++, takeIds(1)));
      /** Without a store, every id stays 0. */
      const answerAll = (store?: KeyShard): void =>
        sorter.drain((addresses, count) => {
          arena.reset();
          kernels.rowPlaces(addresses, count, ORDINAL, columns[SPLIT], CELL_BYTES);
          kernels.rowPlaces(addresses, count, BRANCH, places, PLACE_BYTES);
          kernels.rowKeys(addresses, count, keys);
          u8.fill(0, columns[ID], columns[ID] + COLUMN_BYTES);
          if (!store) u8.fill(0, noIds, noIds + ID_BYTES * count);
          const ids = store?.lookUp(keys, count, config.creates ? takeIds : undefined) ?? noIds;
          if (pretend) pretend(keys, count, ids);
          unpackNumbers(plainEncoding(INT64), ids, count, columns[ID], arena);
          output.push({ ...answers, count });
        });
      if (path === undefined) answerAll();
      else
        await KeyShard.use(path, (store) => {
          store.transact(() => answerAll(store));
          if (config.creates) made = store.absentKeys;
        });
      task.count('keysMade', made);
      results.push({ shard, made });
    },
    end: () => results,
  };
});

type Shard = { shard: number; path?: string; buckets: [first: number, end: number] };
type KeysStep = StepFor<{ request: KeyRequest; asked: Edge }>;

const shardsOf = (domain: KeyDomain, isThere: (shard: number, path: string) => boolean): Shard[] =>
  domain.shards.map((shard) => {
    const path = domain.shardPath(shard);
    return { shard, path: isThere(shard, path) ? path : undefined, buckets: domain.bucketsOf(shard) };
  });

/** What making keys and looking at them have in common. */
function answering(questions: Stream, shards: () => Shard[]) {
  return {
    role: 'source',
    operator: answerSource,
    needs: [{ exchange: { method: 'hash', key: { columns: [0], isEncoded: true }, count: SHARDS_MAX } }],
    gives: { ...SCATTERED, bytes: () => 0 },
    isLocal: true,
    commits: true,
    splits: () =>
      shards()
        .map(({ shard, path, buckets }) => {
          const chunks = chunksOf(blocksOf(questions), ...buckets);
          return { data: { shard, chunks, path }, bytes: QUESTION_COST * bytesOf(chunks) };
        })
        .filter(({ bytes }) => bytes > 0),
  } satisfies Partial<Step>;
}

/** It leaves the domain as it is, and takes one that does not exist as empty. */
const lookAtKeysStep: KeysStep = ({ request }, [questions], run) => {
  const { stateFolder, signal } = run.job;
  let domain: KeyDomain | undefined;
  let shards: Shard[] = [{ shard: 0, buckets: [0, SHARDS_MAX] }];
  return defineStep({
    ...answering(questions, () => shards),
    label: `find keys in ${request.domain}`,
    async before() {
      if (!domainNames(stateFolder).some((name) => sameName(name, request.domain))) return;
      const held = (domain = await KeyDomain.hold(stateFolder, request.domain, undefined, signal));
      run.onEnd(() => held.release());
      const audited = auditShards(held);
      shards = shardsOf(held, (shard) => (audited.get(shard) ?? held.keysIn(shard)) > 0);
    },
    config: () => ({
      creates: false,
      pretends: request.missing === 'create',
      first: String(domain?.next ?? 1n),
    }),
    async finish(results) {
      if (results.flat().some(({ made }) => made > 0))
        run.warn(
          `keys that ${request.domain} lacks are shown with ids from ${domain?.next ?? 1} on; a run may give them others`,
        );
      await domain?.release();
    },
  });
};

export const makeKeysStep: KeysStep = (node, inputs, run) => {
  const [{ request, asked }, { stateFolder, firstLoad, signal, look }] = [node, run.job];
  if (look) return lookAtKeysStep(node, inputs, run);
  const creates = request.missing === 'create';
  let domain: KeyDomain;
  let first = 0n;
  return defineStep({
    ...answering(inputs[0], () => shardsOf(domain, (_, path) => creates || existsSync(path))),
    label: `${creates ? 'make' : 'find'} keys in ${request.domain}`,
    async before() {
      domain = await holdSoundDomain(stateFolder, request.domain, firstLoad ? 1n : undefined, signal);
      run.onEnd(() => domain.release());
      first = domain.next;
      const most = run.rowsOf(asked);
      if (creates && most > 0) domain.reserve(first + BigInt(most), request.parts.length);
    },
    config: () => ({ creates, first: String(first) }),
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
