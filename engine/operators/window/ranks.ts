// Numbers and ranks the rows of each group.
import { type Column, newColumn } from '../../../partitions/batch/batch.ts';
import { type Address, f64, u8 } from '../../../partitions/kernels/heap.ts';
import { NEW_GROUP, SAME_KEY } from '../../../partitions/kernels/layout.ts';
import type { Ranking } from '../../logical/rules.ts';

/** Those of one row. */
export type RowRanks = Record<Ranking, number>;

export class Ranks {
  readonly columns: Record<Ranking, Column> = {
    number: newColumn(),
    rank: newColumn(),
    denseRank: newColumn(),
  };
  /** Before any row, they suit a first row that starts nothing. */
  latest: RowRanks = { number: 0, rank: 1, denseRank: 1 };

  run(marks: Address, count: number): void {
    const { columns } = this;
    const [numbers, ranks, denseRanks] = [columns.number >> 3, columns.rank >> 3, columns.denseRank >> 3];
    let { number, rank, denseRank } = this.latest;
    for (let row = 0; row < count; row++) {
      const mark = u8[marks + row];
      if (mark === NEW_GROUP) number = denseRank = 0;
      number++;
      if (mark !== SAME_KEY) {
        rank = number;
        denseRank++;
      }
      f64[numbers + row] = number;
      f64[ranks + row] = rank;
      f64[denseRanks + row] = denseRank;
    }
    this.latest = { number, rank, denseRank };
  }

  /** Passes over a piece of the group. `next` is what the row after it would have, if the piece were the group's first. */
  resume(next: RowRanks): void {
    const { number, rank, denseRank } = this.latest;
    this.latest = {
      number: number + next.number - 1,
      rank: next.rank > 1 ? number + next.rank : rank,
      denseRank: denseRank + next.denseRank - 1,
    };
  }
}
