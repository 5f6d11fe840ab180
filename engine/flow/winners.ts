// Chooses one row for each key. Only keys and places are exchanged; then the rows flow again, past a list of the winners.
import { EMPTIES, Gatherer, newRowList } from '../../partitions/batch/batch.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { type BucketBlock, BucketWriter, chunksOf } from '../../partitions/exchange/buckets.ts';
import { RowPacker, type RowShape, RowUnpacker } from '../../partitions/exchange/packed-rows.ts';
import { readRows } from '../../partitions/exchange/run-file.ts';
import { WordList } from '../../partitions/batch/word-list.ts';
import { f64, i32 } from '../../partitions/kernels/heap.ts';
import { derivedShape, type Link } from '../contract/link.ts';
import { definePart } from '../contract/part.ts';
import type { Planner } from '../contract/planner.ts';
import { union } from './columns.ts';
import { combined } from './combine/combine.ts';
import { withPlaces } from './places.ts';

/** A winner is listed under its piece, by its number there, which is the one column of `shape`. */
interface Listing {
  shape: RowShape;
  pieces: number[];
}

const listSink = definePart<Listing & { piece: number }, never, BucketBlock[]>(
  'list winners',
  ({ shape, pieces, piece }, task) => {
    const bucketOf = new Map(pieces.map((number, bucket) => [number, bucket]));
    const [packer, writer, buckets] = [
      new RowPacker(shape),
      new BucketWriter(task, pieces.length),
      newRowList(),
    ];
    return {
      push(batch) {
        for (let row = 0; row < batch.count; row++)
          i32[(buckets >> 2) + row] = bucketOf.get(f64[(batch.columns[piece] >> 3) + row])!;
        writer.add(packer, batch, EMPTIES, buckets);
      },
      end: () => writer.close(),
    };
  },
);

const partOperator = definePart<Listing & { blocks: BucketBlock[] }>(
  'part winners',
  ({ shape, pieces, blocks }, task, [winners, losers]) => {
    const [unpacker, gatherer] = [new RowUnpacker(shape), new Gatherer()];
    /** A bit for each row of the piece. */
    const won = new WordList();
    const hasWon = (number: number): boolean => (i32[won.base + (number >>> 5)] & (1 << number)) !== 0;
    let seen = 0;
    return {
      begin(piece) {
        won.length = seen = 0;
        readRows(task, chunksOf(blocks, pieces.indexOf(piece)), (addresses, count) => {
          const numbers = unpacker.unpack(addresses, count).columns[shape.columns[0]] >> 3;
          for (let row = 0; row < count; row++) {
            const number = f64[numbers + row];
            won.growTo((number >>> 5) + 1);
            i32[won.base + (number >>> 5)] |= 1 << number;
          }
        });
      },
      push(batch) {
        won.growTo(((seen + batch.count) >>> 5) + 1);
        const kept = gatherer.filter(batch, (row) => hasWon(seen + row));
        winners.push(kept);
        task.count('filtered', batch.count - kept.count);
        if (losers.isRead) losers.push(gatherer.filter(batch, (row) => !hasWon(seen + row)));
        seen += batch.count;
      },
    };
  },
);

/** Both links keep the input's order. The first row wins, or the last; with a ranking, in that order before the input's. */
export function winnersByKey(
  planner: Planner,
  input: Link,
  key: Key,
  keep: 'first' | 'last',
  ranking?: Key,
): { winners: Link; losers: Link } {
  const { link, order, piece, number, step } = withPlaces(planner, input, ranking);
  const best = combined(planner, link, key, [
    { kind: keep === 'first' ? 'least' : 'greatest', by: order, columns: [piece, number] },
  ]);
  const listing = (): Listing => ({
    shape: { schema: link.schema, columns: [number] },
    pieces: step.receipts.flat(),
  });
  const listed = planner.sink({
    part: listSink,
    label: 'list the rows that win',
    input: best,
    reads: () => [piece, number],
    config: () => ({ ...listing(), piece }),
  });
  const shape = derivedShape(input, input.schema, [...input.schema.keys()]);
  const [winners, losers] = planner.operator({
    part: partOperator,
    label: 'keep the rows that won',
    input,
    after: [listed],
    outputs: [shape, { ...shape, losses: [] }],
    reads: (wanted) => union(...wanted),
    config: () => ({ ...listing(), blocks: listed.receipts.flat() }),
  }).links;
  return { winners, losers };
}
