import { existsSync } from 'node:fs';
import { DFLOAT, INT64 } from '../../../config/data-type.ts';
import type { Schema } from '../../../config/schema.ts';
import { BRANCH, newBatch, ORDINAL, setPlace } from '../../../partitions/batch/batch.ts';
import { setNumber } from '../../../partitions/batch/cells.ts';
import { chunksOf } from '../../../partitions/exchange/buckets.ts';
import { placeOfRow, rowBytesAt } from '../../../partitions/exchange/packed-rows.ts';
import { bytesOf, type Chunk, readRows } from '../../../partitions/exchange/run-file.ts';
import { Sorter } from '../../../partitions/exchange/sorter.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { f64, i32 } from '../../../partitions/kernels/heap.ts';
import { ROW_KEY_AT } from '../../../partitions/kernels/layout.ts';
import { holdSoundDomain } from '../../../partitions/stores/key-audit.ts';
import { type KeyDomain, SHARDS_MAX } from '../../../partitions/stores/key-domain.ts';
import { KeyShard } from '../../../partitions/stores/key-shard.ts';
import { add, exact, type Exact } from '../../../partitions/values/exact.ts';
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
  const first = exact(BigInt(config.first));
  const [answers, arena] = [newBatch(ANSWER.length), new Arena()];
  return {
    async read({ shard, path, chunks }) {
      const sorter = new Sorter(task);
      readRows(task, chunks, (addresses, count) => sorter.addPacked(addresses, count));
      let made = 0;
      const answerAll = (idOf: (start: number, end: number) => Exact): void =>
        sorter.drain((addresses, count) => {
          arena.reset();
          for (let index = 0; index < count; index++) {
            const row = i32[(addresses >> 2) + index];
            f64[(answers.columns[SPLIT] >> 3) + index] = placeOfRow(row, ORDINAL);
            setPlace(answers.places, index, placeOfRow(row, BRANCH), 0, 0);
            setNumber(answers.columns[ID], index, idOf(row + ROW_KEY_AT, row + rowBytesAt(row)), arena);
          }
          output.push({ ...answers, count });
        });
      if (path === undefined) answerAll(() => 0);
      else {
        await KeyShard.use(path, (store) =>
          store.transact(() =>
            answerAll((start, end) => {
              const known = store.find(start, end);
              if (known !== 0 || !config.creates) return known;
              const id = add(first, Number(Atomics.add(task.shared, 0, 1n)));
              store.add(start, end, id);
              made++;
              return id;
            }),
          ),
        );
      }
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
