// Counts a read's rows, and sums some of their columns, for each file.
import { BRANCH, branchOf, originOf, placeAt } from '../../../partitions/batch/batch.ts';
import { isNullAt, numberAt } from '../../../partitions/batch/cells.ts';
import { f64 } from '../../../partitions/kernels/heap.ts';
import { add, type Exact, exact } from '../../../partitions/values/exact.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Link } from '../../logical/link.ts';
import { OF_NO_TYPE } from '../files/bad-records.ts';
import type { Io } from '../io.ts';

/** For records that give a row for each occurrence of a table. */
export interface TableRows {
  /** A row for each table with no occurrence, unless those are kept among the others. */
  dropped: Link;
  /** What each column has one value for. */
  levels: ('record' | 'outer table' | 'row')[];
}

const FIRST_BRANCH = branchOf(0, 0);

interface TotalsConfig {
  columns: number[];
  /** The first origin of each file of the job, in order. */
  bases: number[];
  /** For what is salvaged of bad records: the column that tells those of no type. */
  doubt?: number;
  /** Set where a record may give several rows: whether each of the columns has a value of its own in each. */
  areOfRows?: boolean[];
}

/** By the file's place among the bases: its rows, and then each sum. */
type Totals = [file: number, totals: string[]][];

const totalsSink = defineOperator<TotalsConfig, never, Totals>(
  'add up by file',
  ({ columns, bases, doubt, areOfRows }) => {
    const files = new Map<number, Exact[]>();
    let [start, end, totals] = [0, 0, [] as Exact[]];
    return {
      push(batch) {
        for (let row = 0; row < batch.count; row++) {
          if (
            doubt !== undefined &&
            !isNullAt(batch.columns[doubt], row) &&
            numberAt(batch.columns[doubt], row) === OF_NO_TYPE
          )
            continue;
          const origin = originOf(batch, row);
          if (origin < start || origin >= end) {
            const file = bases.findLastIndex((base) => base <= origin);
            [start, end, totals] = [
              bases[file],
              bases[file + 1] ?? Infinity,
              files.get(file) ?? [0, ...columns.map(() => 0)],
            ];
            files.set(file, totals);
          }
          const isFirst = !areOfRows || f64[placeAt(batch.places, row) + BRANCH] <= FIRST_BRANCH;
          if (isFirst) (totals[0] as number)++;
          for (let at = 0; at < columns.length; at++) {
            const column = batch.columns[columns[at]];
            if ((isFirst || areOfRows[at]) && !isNullAt(column, row))
              totals[at + 1] = add(totals[at + 1], numberAt(column, row));
          }
        }
      },
      end: () => [...files].map(([file, own]) => [file, own.map(String)]),
    };
  },
);

/**
 * Returns a function that gives, once the rows have flowed, the number of records or the sum of a column, in one file or in all.
 * Rejected records count, with those of their values that can be read.
 */
export function planTotals(
  io: Io,
  rows: Link,
  columns: number[],
  table?: TableRows,
): (column?: number, file?: string) => Exact {
  const good = [rows, ...(table ? [table.dropped] : [])].map((link) => ({ link, doubt: undefined }));
  const areOfRows = table && columns.map((column) => table.levels[column] === 'row');
  const sinks = [...good, ...rows.losses].map(({ link, doubt }) =>
    io.custom([link], {
      role: 'sink',
      operator: totalsSink,
      label: 'add up for the control',
      uses: doubt === undefined ? columns : [...columns, doubt],
      config: () => ({ columns, doubt, areOfRows, bases: io.origins().map(({ base }) => base) }),
    }),
  );
  return (column, file) =>
    sinks
      .flatMap(({ results }) => results.flat())
      .filter(([own]) => file === undefined || io.origins()[own].name === file)
      .reduce(
        (sum: Exact, [, totals]) =>
          add(sum, exact(BigInt(totals[column === undefined ? 0 : 1 + columns.indexOf(column)]))),
        0,
      );
}
