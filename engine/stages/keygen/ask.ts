import type { Schema } from '../../../config/schema.ts';
import { newColumn, newPlaces, newRowList, setPlace } from '../../../partitions/batch/batch.ts';
import { type BucketBlock, BucketWriter } from '../../../partitions/exchange/buckets.ts';
import { RowPacker, type RowShape } from '../../../partitions/exchange/packed-rows.ts';
import { i32 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { SHARD_COUNT } from '../../../partitions/stores/key-domain.ts';
import { definePart } from '../../contract/part.ts';
import { type KeyRequest, NaturalKeys } from './natural-keys.ts';

/** A question is a key alone. Its ordinal is its piece, and its branch is its row there. */
const NO_FIELDS: RowShape = { schema: [], columns: [] };

export interface Questions {
  blocks: BucketBlock[];
  count: number;
  pieces: number[];
}

export const askSink = definePart<{ schema: Schema; request: KeyRequest }, never, Questions>(
  'ask for keys',
  ({ schema, request }, task) => {
    const naturalKeys = new NaturalKeys(task, schema, request);
    const [packer, writer] = [new RowPacker(NO_FIELDS), new BucketWriter(task, SHARD_COUNT)];
    const [chosen, places, shards] = [newColumn(), newPlaces(), newRowList()];
    const questions: Questions = { blocks: [], count: 0, pieces: [] };
    let seen = 0;
    return {
      begin(piece) {
        questions.pieces.push(piece);
        seen = 0;
      },
      push(batch) {
        naturalKeys.evaluate(batch, () => undefined);
        const keys = naturalKeys.encode();
        const { rows, count } = naturalKeys;
        const piece = questions.pieces.at(-1)!;
        kernels.gatherColumn(keys, rows, count, chosen);
        for (let index = 0; index < count; index++)
          setPlace(places, index, piece, seen + i32[(rows >> 2) + index], 0);
        kernels.hashKeys(chosen, count, 0, SHARD_COUNT, shards);
        writer.add(packer, { count, columns: [], places }, chosen, shards);
        questions.count += count;
        seen += batch.count;
      },
      end: () => ({ ...questions, blocks: writer.close() }),
    };
  },
);
