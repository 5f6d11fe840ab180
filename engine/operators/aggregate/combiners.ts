// The ways in which a column's values for one key become one. Each takes its own results as input too, and gives the
// same whatever the order, so rows can be combined wherever they happen to meet.
import { holdsBytes, showType } from '../../../config/data-type.ts';
import { runError } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import type { Schema } from '../../../config/schema.ts';
import { type Batch, ColumnList, newRowList, originOf } from '../../../partitions/batch/batch.ts';
import {
  endAt,
  flagsAt,
  numberAt,
  setNumber,
  setSpan,
  setWide,
  startAt,
} from '../../../partitions/batch/cells.ts';
import type { KeyTable } from '../../../partitions/batch/key-table.ts';
import { WordList } from '../../../partitions/batch/word-list.ts';
import type { Arena } from '../../../partitions/kernels/arena.ts';
import { type Address, f64, i32 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, IS_TEXT, NULL, WIDE } from '../../../partitions/kernels/layout.ts';
import { add, type Exact, magnitude, SAFE } from '../../../partitions/values/exact.ts';
import { addTerms, TERM_BYTES, type Terms, writeTerms } from '../../../partitions/values/float-sum.ts';
import { rangeTest } from '../../../partitions/values/range.ts';
import type { Combination } from '../../logical/rules.ts';

export function columnsUsed(combination: Combination): number[] {
  if ('column' in combination) return [combination.column];
  return 'by' in combination ? [...combination.by, ...combination.columns] : combination.columns;
}

export interface Combiner {
  /** Each row's group is listed in `i32` from `numbers` on. Groups from `known` on are new, and come in order. */
  add(batch: Batch, numbers: number, known: number): void;
  /** Set where it has no work in a batch that brings no new group. */
  isForNewGroups?: boolean;
  /** For one that keeps its state outside the pages: puts it there. */
  seal?(page: number, count: number): void;
  bytesPerGroup?: number;
}

interface State {
  pages: Batch[];
  arena: Arena;
  table: KeyTable;
  /** The columns that have a double in the table, in order. */
  summed: number[];
}

const PAGE_SHIFT = Math.log2(BATCH_ROWS);

const pageOf = (group: number): number => group >> PAGE_SHIFT;
const rowOf = (group: number): number => group & (BATCH_ROWS - 1);

/** In place of the subtotal of a total that is nearly too large, so that the row that makes it so is found. */
const CLOSED = Infinity;

/** Most of the adding is done in a double beside the group's key, which is in the processor's cache by then. */
function sum(index: number, schema: Schema, { pages, arena, table, summed }: State): Combiner {
  const { name, type } = schema[index];
  const fits = rangeTest(type);
  const isRoomy = type.kind === 'decimal' && type.precision === limits.decimalDigitsMax;
  const nth = summed.indexOf(index);
  const subtotalOf = (group: number): Address => table.doubleAt(nth) + group * table.stride;
  /** Moves a group's subtotal to its total, with one more value. */
  const addSlowly = (group: number, addend: Exact, origin: number): void => {
    const [total, at, subtotal] = [pages[pageOf(group)].columns[index], rowOf(group), subtotalOf(group) >> 3];
    const value = add(add(numberAt(total, at), addend), f64[subtotal] === CLOSED ? 0 : f64[subtotal]);
    f64[subtotal] = typeof value === 'bigint' && !fits(add(magnitude(value), SAFE)) ? CLOSED : -0;
    if (!fits(value))
      throw runError(`${name}: the sum does not fit ${showType(type)}`, { origins: [origin] });
    if (typeof value === 'bigint' && flagsAt(total, at) & WIDE) setWide(total, at, value, startAt(total, at));
    else setNumber(total, at, value, arena);
  };
  const totals = new WordList();
  return {
    add(batch, numbers) {
      while (totals.length < pages.length) totals.push(pages[totals.length].columns[index]);
      const [column, { count }] = [batch.columns[index], batch];
      const sumFrom = (row: number): number =>
        kernels.sumGroups(
          column,
          4 * numbers,
          row,
          count,
          subtotalOf(0),
          table.stride,
          totals.address,
          isRoomy,
        );
      for (let row = sumFrom(0); row < count; row = sumFrom(row + 1))
        addSlowly(i32[numbers + row], numberAt(column, row), originOf(batch, row));
    },
    seal(page, count) {
      const first = page * BATCH_ROWS;
      const placeFrom = (row: number): number =>
        kernels.placeSubtotals(subtotalOf(first), table.stride, row, count, pages[page].columns[index]);
      for (let row = placeFrom(0); row < count; row = placeFrom(row + 1))
        addSlowly(first + row, 0, originOf(pages[page], row));
    },
  };
}

function terms(index: number, { pages, arena }: State): Combiner {
  const totals: (Terms | undefined)[] = [];
  return {
    bytesPerGroup: 200,
    add(batch, numbers, known) {
      const column = batch.columns[index];
      for (let row = 0; row < batch.count; row++) {
        const group = i32[numbers + row];
        if (group === known) totals[known++] = undefined;
        if (!(flagsAt(column, row) & NULL))
          addTerms((totals[group] ??= []), startAt(column, row), endAt(column, row));
      }
    },
    seal(page, count) {
      for (let row = 0; row < count; row++) {
        const total = totals[page * BATCH_ROWS + row];
        if (!total) continue;
        const start = arena.take(TERM_BYTES * total.length);
        setSpan(pages[page].columns[index], row, start, writeTerms(total, start));
      }
    },
  };
}

/** Keeps cells of a group's first, least or greatest row. Their bytes are copied when a batch ends, so only the last one's are. */
function keeper(
  combination: Exclude<Combination, { column: number }>,
  schema: Schema,
  { pages, arena }: State,
): Combiner {
  const columns = columnsUsed(combination);
  const { length: width } = columns;
  const areText = columns.map((index) => holdsBytes(schema[index].type));
  const list = new ColumnList(
    columns,
    areText.map((isText) => (isText ? IS_TEXT : 0)),
  );
  const [kept, takers] = [new WordList(), newRowList()];
  const sign = combination.kind === 'least' ? -1 : 1;
  return {
    isForNewGroups: combination.kind === 'any',
    add(batch, numbers, known) {
      while (kept.length < width * pages.length)
        for (const index of columns) kept.push(pages[Math.floor(kept.length / width)].columns[index]);
      const [{ count }, given] = [batch, list.addressFor(batch.columns)];
      const taken =
        combination.kind === 'any'
          ? kernels.takeFirsts(given, width, 4 * numbers, count, known, kept.address, takers)
          : kernels.takeExtremes(
              given,
              width,
              combination.by.length,
              sign,
              4 * numbers,
              count,
              kept.address,
              takers,
            );
      for (let at = 0; at < width; at++)
        if (areText[at] || kernels.flagsSeen(batch.columns[columns[at]], count) & WIDE)
          arena.fill(taken, (taker, out, limit) =>
            kernels.ownCells(kept.address, width, at, takers, taker, taken, out, limit),
          );
    },
  };
}

export function combinerFor(combination: Combination, schema: Schema, state: State): Combiner {
  if ('column' in combination)
    return combination.kind === 'sum'
      ? sum(combination.column, schema, state)
      : terms(combination.column, state);
  return keeper(combination, schema, state);
}
