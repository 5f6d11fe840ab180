// Works out the functions for one range. Its rows wait on a tape until all that they need of later ones has come.
import type { Column, Push } from '../../../partitions/batch/batch.ts';
import { countBelow } from '../../../partitions/exchange/bisect.ts';
import { RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import { rowOfMark } from '../../../partitions/exchange/ranges.ts';
import { RowTape, type TapeReader } from '../../../partitions/exchange/row-tape.ts';
import type { Workspace } from '../../../partitions/exchange/run-file.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import type { Address } from '../../../partitions/kernels/heap.ts';
import { Boundaries } from './boundaries.ts';
import { argumentShape, isWhole, offsetOf, reachOf, type WindowConfig } from './config.ts';
import type { WindowRange } from './cuts.ts';
import { foldsFor, type FunctionFold, type Summary } from './folds.ts';
import { Neighbours } from './neighbours.ts';
import { Ranks } from './ranks.ts';
import { Totals } from './totals.ts';

/** Of a task's memory, for each of its two tapes. The merge has the other half. */
const TAPE_SHARE = 1 / 4;

export class RangeWindow {
  readonly #config: WindowConfig;
  readonly #batchRows: number;
  readonly #push: Push;
  readonly #tape: RowTape;
  readonly #reader: TapeReader;
  readonly #unpacker: RowUnpacker;
  readonly #boundaries: Boundaries;
  readonly #arena = new Arena();
  readonly #ranks = new Ranks();
  readonly #folds: FunctionFold[];
  /** By their offsets. */
  readonly #neighbours = new Map<number | undefined, Neighbours>();
  readonly #totals?: Totals;
  readonly #rowsAhead: number;
  /** The range's first own row and the next range's, or 0; and how many of the rows so far come before each. */
  readonly #first: { row: Address; rowsBefore: number };
  readonly #end: { row: Address; rowsBefore: number };
  #done = 0;

  constructor(config: WindowConfig, workspace: Workspace, range: WindowRange<Summary>, push: Push) {
    const [{ functions }, { rows, earlier }] = [config, range];
    const roomBytes = TAPE_SHARE * workspace.memoryBytes;
    this.#config = config;
    this.#batchRows = workspace.batchRows;
    this.#push = push;
    this.#tape = new RowTape(workspace, roomBytes);
    this.#reader = this.#tape.reader();
    this.#unpacker = new RowUnpacker(config.shape);
    this.#boundaries = new Boundaries(config.groupParts, rowOfMark(earlier && rows.from));
    for (const { ranks } of earlier ?? []) this.#ranks.resume(ranks);
    this.#folds = foldsFor(config, this.#arena, (own) => !isWhole(own), earlier);
    for (const offset of new Set(functions.flatMap((own) => offsetOf(own) ?? [])))
      this.#neighbours.set(offset, new Neighbours(this.#tape, argumentShape(config), offset));
    if (functions.some(isWhole)) this.#totals = new Totals(config, workspace, range, roomBytes);
    this.#rowsAhead = reachOf(functions).ahead;
    this.#first = { row: rowOfMark(range.first), rowsBefore: 0 };
    this.#end = { row: rowOfMark(range.end), rowsBefore: 0 };
  }

  add(addresses: Address, count: number): void {
    const [first, end] = [this.#first, this.#end];
    first.rowsBefore += first.row ? countBelow(first.row, addresses, count) : 0;
    end.rowsBefore += end.row ? countBelow(end.row, addresses, count) : count;
    this.#tape.append(addresses, count);
    this.#totals?.add(addresses, count);
    const ready = Math.min(
      end.rowsBefore,
      this.#tape.length - this.#rowsAhead,
      this.#totals?.known ?? Infinity,
    );
    while (ready - this.#done >= this.#batchRows) this.#step();
  }

  end(): void {
    this.#totals?.end();
    while (this.#done < this.#end.rowsBefore) this.#step();
    this.#totals?.release();
    this.#tape.release();
  }

  /** The rows before the range's own only fill the frames. */
  #step(): void {
    const isOwn = this.#done >= this.#first.rowsBefore;
    const count = Math.min(this.#batchRows, (isOwn ? this.#end : this.#first).rowsBefore - this.#done);
    const addresses = this.#reader.take(count);
    const batch = this.#unpacker.unpack(addresses, count);
    const results = this.#resultsFor(addresses, count, batch.columns);
    this.#done += count;
    if (isOwn) this.#push({ ...batch, columns: [...batch.columns, ...results] });
  }

  #resultsFor(addresses: Address, count: number, columns: Column[]): Column[] {
    const [{ functions }, results] = [this.#config, [] as Column[]];
    const marks = this.#boundaries.mark(addresses, count);
    this.#arena.reset();
    this.#ranks.run(marks, count);
    for (const neighbours of this.#neighbours.values()) neighbours.find(addresses, count, this.#boundaries);
    const neighbourOf = (index: number, column: number): Column | undefined =>
      this.#neighbours.get(offsetOf(functions[index]))?.columns[column];
    functions.forEach((own, index) => {
      if (own.kind === 'shift') results[index] = neighbourOf(index, own.column)!;
      else if (!('frame' in own)) results[index] = this.#ranks.columns[own.kind];
    });
    for (const { index, column, fold } of this.#folds)
      results[index] = fold.run(columns[column], count, marks, neighbourOf(index, column));
    this.#totals?.give(marks, count, results);
    return results;
  }
}
