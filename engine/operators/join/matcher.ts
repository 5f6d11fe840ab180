// Pairs batches of one link with the indexed rows of another. Joins and look-ups are both this.
import { runError } from '../../../config/diagnostics.ts';
import type { Schema } from '../../../config/schema.ts';
import {
  type Batch,
  BRANCH,
  branchOf,
  clearFlags,
  type Column,
  ColumnList,
  Gatherer,
  newRowList,
  NULLS,
  originOf,
  placeAt,
} from '../../../partitions/batch/batch.ts';
import { flagsAt, isNullAt, numberAt, setFlags } from '../../../partitions/batch/cells.ts';
import { columnCaster, type ColumnCaster } from '../../../partitions/batch/column-cast.ts';
import { type Key, missingValueError } from '../../../partitions/batch/key-encoder.ts';
import { showKey } from '../../../partitions/batch/show-key.ts';
import { type RowShape, RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import { type Address, allocate, f64, i32, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, MISSING, NULL, RESULT_COUNT, UNCHANGED } from '../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import type { Output, Task } from '../../contract/operator.ts';
import type { JoinRules } from '../../logical/rules.ts';
import { shiftOrdinals } from '../project.ts';
import { Rejects } from '../rejects.ts';
import { RangeProber } from './range-index.ts';
import type { RowIndex } from './row-index.ts';

export interface JoinConfig extends JoinRules {
  leftSchema: Schema;
  leftKey: Key;
  right: RowShape;
  /** Unmatched right rows come after all the left's. */
  rightShift: number;
  /** Set where the job's left is the indexed side. Its rows then give the pairs their places, and only they count as filtered. */
  isSwapped?: boolean;
}

/** One of several passes over the left rows, where the right rows of a key do not fit in memory together. */
export interface Pass {
  /** The index in `i32` of this batch's counts of matches so far. */
  matches: number;
  isLast: boolean;
}

/** In place of a key's number: a key with no row, and a key that is masked and has no value. */
const [ABSENT, UNKNOWN] = [-1, -2];

export class Matcher {
  readonly #config: JoinConfig;
  readonly #task: Task;
  readonly #output: Output;
  readonly #rejects: Rejects;
  readonly #unpacker: RowUnpacker;
  readonly #casters: { left?: ColumnCaster; right?: ColumnCaster }[];
  /** The left's columns that decide a match. */
  readonly #deciding: number[];
  readonly #keyList: ColumnList;
  readonly #prober?: RangeProber;
  readonly #gatherer = new Gatherer();
  readonly #leftRows = newRowList();
  readonly #rightRows = newRowList();
  readonly #ranks = newRowList();
  readonly #masks = allocate(BATCH_ROWS);

  constructor(config: JoinConfig, task: Task, [output, reject]: Output[]) {
    this.#config = config;
    this.#task = task;
    this.#output = output;
    this.#rejects = new Rejects(config.policy, task, reject);
    this.#unpacker = new RowUnpacker(config.right);
    const { leftKey, leftSchema, range } = config;
    this.#deciding = [...new Set([leftKey, ...(range?.left ?? [])].flatMap(({ columns }) => columns))];
    this.#keyList = new ColumnList(this.#deciding);
    this.#prober = range && new RangeProber(leftSchema, range);
    this.#casters = config.columns.map(({ left, right, type }, index) =>
      output.projection.includes(index)
        ? {
            left: left === undefined ? undefined : columnCaster(config.leftSchema, left, type),
            right: right === undefined ? undefined : columnCaster(config.right.schema, right, type),
          }
        : {},
    );
  }

  /** `found` lists the numbers of the batch's keys in the index. `matched` has a byte for each of the index's keys, which is set when the key is met. */
  probe(batch: Batch, found: Address, index: RowIndex, matched?: Uint8Array, pass?: Pass): void {
    const { isMultiple } = this.#config;
    const { batchRows } = this.#task;
    const numbers = found >> 2;
    this.#excludeNullKeys(batch, numbers);
    if (index.hasSingleRows && !matched && !pass && this.#pairSingly(batch, numbers, index)) return;
    this.#prober?.begin(batch);
    let count = 0;
    let isOneToOne = !pass;
    const pair = (row: number, right: number, rank: number): void => {
      if (count === batchRows) {
        this.#emit(batch, count, (isOneToOne = false));
        count = 0;
      }
      isOneToOne &&= row === count && rank === 0;
      i32[(this.#leftRows >> 2) + count] = row;
      i32[(this.#rightRows >> 2) + count] = right;
      i32[(this.#ranks >> 2) + count++] = rank;
    };
    for (let row = 0; row < batch.count; row++) {
      const key = i32[numbers + row];
      let rank = pass ? i32[pass.matches + row] : 0;
      if (key >= 0) {
        if (matched) matched[key] = 1;
        const first = index.firstOf(key);
        const inRange = this.#prober?.find(index.ranges!, first, index.firstOf(key + 1), row);
        const most = inRange ? inRange.length : index.firstOf(key + 1) - first;
        for (let at = 0; at < most && (isMultiple || rank === 0); at++)
          pair(row, index.rowAt(inRange ? inRange[at] : first + at), rank++);
        if (pass) i32[pass.matches + row] = rank;
      }
      if (rank === 0 && (pass?.isLast ?? true) && (key === UNKNOWN || this.#keepsUnmatched(batch, row)))
        pair(row, 0, 0);
    }
    this.#rejects.flush(batch);
    this.#emit(batch, count, isOneToOne && count === batch.count);
  }

  sendUnmatchedRight(index: RowIndex, matched: Uint8Array): void {
    let count = 0;
    const flush = (): void => {
      const right = this.#unpacker.unpack(this.#rightRows, count);
      shiftOrdinals(right.places, count, this.#config.rightShift);
      this.#output.push({ ...right, columns: this.#casters.map((cast) => cast.right?.(right) ?? NULLS) });
      count = 0;
    };
    for (let key = 0; key < index.table.size; key++) {
      for (let at = index.firstOf(key); !matched[key] && at < index.firstOf(key + 1); at++) {
        i32[(this.#rightRows >> 2) + count++] = index.rowAt(at);
        if (count === this.#task.batchRows) flush();
      }
    }
    flush();
  }

  /** Where no key has two rows. Returns false, with nothing sent, if an unmatched row needs a look of its own. */
  #pairSingly(batch: Batch, numbers: number, index: RowIndex): boolean {
    const { unmatchedLeft, gate, derivesMasks, isSwapped } = this.#config;
    const keeps = unmatchedLeft === 'keep';
    const count = kernels.pairRows(
      4 * numbers,
      batch.count,
      index.table.doubleAt(0),
      index.table.stride,
      keeps,
      this.#leftRows,
      this.#rightRows,
    );
    const hasUnmatched = i32[RESULT_COUNT] > 0;
    if (hasUnmatched && (gate || (!keeps && (unmatchedLeft !== 'drop' || derivesMasks)))) return false;
    if (count < batch.count && !isSwapped) this.#task.count('filtered', batch.count - count);
    this.#emit(batch, count, count === batch.count, false);
    return true;
  }

  #excludeNullKeys(batch: Batch, numbers: number): void {
    const { leftKey, leftSchema, derivesMasks } = this.#config;
    if (derivesMasks)
      kernels.maskDerived(
        this.#keyList.addressFor(batch.columns),
        this.#deciding.length,
        batch.count,
        this.#masks,
      );
    for (const index of this.#deciding) {
      const [column, { nullable, mask }] = [batch.columns[index], leftSchema[index]];
      if (!nullable && !mask) continue;
      const isBound = !leftKey.columns.includes(index) && !this.#prober!.valueColumns.includes(index);
      if (!(kernels.flagsSeen(column, batch.count) & NULL)) continue;
      for (let row = 0; row < batch.count; row++) {
        if (!(flagsAt(column, row) & NULL)) continue;
        const isUnknown = derivesMasks && (u8[this.#masks + row] & MISSING) !== 0;
        if (!isUnknown && flagsAt(column, row) & MISSING)
          throw missingValueError(leftSchema[index].name, originOf(batch, row));
        if (isUnknown || !isBound) i32[numbers + row] = isUnknown ? UNKNOWN : ABSENT;
      }
    }
  }

  #keepsUnmatched(batch: Batch, row: number): boolean {
    const { unmatchedLeft, gate, leftSchema, rightName, named = this.#deciding } = this.#config;
    const isSkipped =
      gate && (isNullAt(batch.columns[gate.column], row) || numberAt(batch.columns[gate.column], row) !== 1);
    const fate = isSkipped ? gate.skipped : unmatchedLeft;
    if (fate === 'keep') return true;
    if (fate === 'drop') {
      if (!this.#config.isSwapped) this.#task.count('filtered', 1);
      return false;
    }
    const key = showKey(batch, row, leftSchema, named);
    const reason = isSkipped
      ? `${key} is not looked up in ${rightName}, because when is not true`
      : `${rightName} has no row for ${key}`;
    if (fate === 'fail') {
      throw runError(reason, {
        origins: [originOf(batch, row)],
        hint: `To go on, set ${isSkipped ? 'skipped' : 'missing'}: continue, drop or reject.`,
      });
    }
    this.#rejects.add(row, leftSchema[named[0]].name, new BadValue(reason));
    return false;
  }

  #emit(batch: Batch, count: number, isOneToOne: boolean, hasSiblings = !isOneToOne): void {
    const { isMultiple, isSwapped, derivesMasks, right: shape } = this.#config;
    const left = isOneToOne ? batch : this.#gatherer.gather(batch, this.#leftRows, count);
    // An only child may as well keep its parent's branch.
    for (let row = 0; isMultiple && !isSwapped && hasSiblings && row < count; row++) {
      const at = placeAt(left.places, row) + BRANCH;
      f64[at] = branchOf(f64[at], i32[(this.#ranks >> 2) + row]);
    }
    const right = this.#unpacker.unpack(this.#rightRows, count);
    if (derivesMasks) for (const index of shape.columns) this.#deriveMask(right.columns[index], count);
    this.#output.push({
      ...(isSwapped ? right : left),
      columns: this.#casters.map((cast) => cast.left?.(left) ?? cast.right?.(right) ?? NULLS),
    });
  }

  #deriveMask(column: Column, count: number): void {
    clearFlags(column, count, UNCHANGED);
    if (this.#deciding.some((index) => !this.#config.leftSchema[index].mask)) return;
    for (let row = 0; row < count; row++)
      setFlags(column, row, flagsAt(column, row) | u8[this.#masks + i32[(this.#leftRows >> 2) + row]]);
  }
}
