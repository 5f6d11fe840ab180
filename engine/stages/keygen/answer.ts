import { INT64 } from '../../../config/data-type.ts';
import { BRANCH, EMPTIES, newBatch, newRowList, ORDINAL, setPlace } from '../../../partitions/batch/batch.ts';
import { setNumber } from '../../../partitions/batch/cells.ts';
import { type BucketBlock, BucketWriter } from '../../../partitions/exchange/buckets.ts';
import {
  placeOfRow,
  rowBytesAt,
  RowPacker,
  type RowShape,
} from '../../../partitions/exchange/packed-rows.ts';
import { type Chunk, readRows } from '../../../partitions/exchange/run-file.ts';
import { Sorter } from '../../../partitions/exchange/sorter.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { i32 } from '../../../partitions/kernels/heap.ts';
import { ROW_KEY_AT } from '../../../partitions/kernels/layout.ts';
import { KeyShard } from '../../../partitions/stores/key-shard.ts';
import { add, exact, type Exact } from '../../../partitions/values/exact.ts';
import { definePart } from '../../contract/part.ts';

export interface Answers {
  shard: number;
  made: number;
  blocks: BucketBlock[];
}

interface AnswerConfig {
  creates: boolean;
  /** The first id that this phase may give. Its tasks count on from there together. */
  first: string;
  pieces: number[];
}

/** An answer's ordinal is its row in its piece. The id 0 says that the domain lacks the key. */
export const ANSWER_SHAPE: RowShape = {
  schema: [{ name: 'id', type: INT64, nullable: false }],
  columns: [0],
};

export const answerSource = definePart<
  AnswerConfig,
  { shard: number; path?: string; chunks: Chunk[] },
  Answers[]
>('make keys', (config, task) => {
  const receipts: Answers[] = [];
  const bucketOf = new Map(config.pieces.map((piece, bucket) => [piece, bucket]));
  const first = exact(BigInt(config.first));
  return {
    async read({ shard, path, chunks }) {
      const sorter = new Sorter(task);
      readRows(task, chunks, (addresses, count) => sorter.addPacked(addresses, count));
      const [packer, writer] = [new RowPacker(ANSWER_SHAPE), new BucketWriter(task, config.pieces.length)];
      const [answers, buckets, arena] = [newBatch(1), newRowList(), new Arena()];
      let made = 0;
      const answerAll = (idOf: (start: number, end: number) => Exact): void =>
        sorter.drain((addresses, count) => {
          task.checkStop();
          arena.reset();
          for (let index = 0; index < count; index++) {
            const row = i32[(addresses >> 2) + index];
            setNumber(answers.columns[0], index, idOf(row + ROW_KEY_AT, row + rowBytesAt(row)), arena);
            setPlace(answers.places, index, placeOfRow(row, BRANCH), 0, 0);
            i32[(buckets >> 2) + index] = bucketOf.get(placeOfRow(row, ORDINAL))!;
          }
          writer.add(packer, { ...answers, count }, EMPTIES, buckets);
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
      receipts.push({ shard, made, blocks: writer.close() });
    },
    end: () => receipts,
  };
});
