// Results over whole groups. They are worked out as the rows come, and wait on a tape, one row for each group.
import {
  type Batch,
  type Column,
  EMPTIES,
  Gatherer,
  newBatch,
  newRowList,
} from '../../../partitions/batch/batch.ts';
import { countBelow } from '../../../partitions/exchange/bisect.ts';
import { RowPacker, RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import { rowOfMark } from '../../../partitions/exchange/ranges.ts';
import { RowTape, type TapeReader } from '../../../partitions/exchange/row-tape.ts';
import type { Workspace } from '../../../partitions/exchange/run-file.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { type Address, i32, u8 } from '../../../partitions/kernels/heap.ts';
import { NEW_GROUP } from '../../../partitions/kernels/layout.ts';
import { Boundaries } from './boundaries.ts';
import { argumentShape, isWhole, type WindowConfig } from './config.ts';
import type { WindowRange } from './cuts.ts';
import { foldsFor, type FunctionFold, type Summary } from './folds.ts';

export class Totals {
  /** How many of the rows that have come have their results. */
  known = 0;
  readonly #arena = new Arena();
  readonly #folds: FunctionFold[];
  /** Set where the last group goes on in the next range. Its folds have met all its rows. */
  readonly #lastGroup?: { from: Address; folds: FunctionFold[] };
  readonly #boundaries: Boundaries;
  readonly #arguments: RowUnpacker;
  readonly #tape: RowTape;
  readonly #reader: TapeReader;
  readonly #packer: RowPacker;
  readonly #unpacker: RowUnpacker;
  readonly #oneRow: Batch;
  readonly #gatherer = new Gatherer();
  readonly #list = newRowList();
  #seen = 0;
  #hasGiven = false;

  constructor(config: WindowConfig, workspace: Workspace, range: WindowRange<Summary>, roomBytes: number) {
    const { rows, earlier, lastGroup } = range;
    this.#folds = foldsFor(config, this.#arena, isWhole, earlier);
    this.#lastGroup = lastGroup && {
      from: rowOfMark(lastGroup.from),
      folds: foldsFor(config, this.#arena, isWhole, lastGroup.pieces),
    };
    this.#boundaries = new Boundaries(config.groupParts, rowOfMark(earlier && rows.from));
    this.#arguments = new RowUnpacker(argumentShape(config));
    this.#tape = new RowTape(workspace, roomBytes);
    this.#reader = this.#tape.reader();
    const schema = this.#folds.map(({ column }) => config.shape.schema[column]);
    const shape = { schema, columns: [...schema.keys()] };
    this.#packer = new RowPacker(shape);
    this.#unpacker = new RowUnpacker(shape);
    this.#oneRow = { ...newBatch(schema.length), count: 1 };
  }

  add(addresses: Address, count: number): void {
    if (this.known === Infinity) return;
    const [marks, batch] = [
      this.#boundaries.mark(addresses, count),
      this.#arguments.unpack(addresses, count),
    ];
    this.#arena.reset();
    if (this.#seen > 0 && u8[marks] === NEW_GROUP) this.#keepLatest(this.#folds, this.#seen);
    const columns = this.#folds.map(({ column, fold }) => fold.run(batch.columns[column], count, marks));
    const lastRows = this.#list >> 2;
    let ended = 0;
    for (let row = 1; row < count; row++)
      if (u8[marks + row] === NEW_GROUP) i32[lastRows + ended++] = row - 1;
    if (ended > 0)
      this.#keep(
        this.#gatherer.gather({ ...batch, columns }, this.#list, ended),
        this.#seen + i32[lastRows + ended - 1] + 1,
      );
    this.#seen += count;
    const last = this.#lastGroup;
    if (last && (!last.from || countBelow(last.from, addresses, count) < count))
      this.#keepLatest(last.folds, Infinity);
  }

  end(): void {
    if (this.known < this.#seen) this.#keepLatest(this.#folds, this.#seen);
  }

  /** Gives the next rows their results, at their functions' numbers. */
  give(marks: Address, count: number, results: Column[]): void {
    if (this.#hasGiven && u8[marks] !== NEW_GROUP) this.#reader.stepBack();
    this.#hasGiven = true;
    const list = this.#list >> 2;
    let group = 0;
    i32[list] = 0;
    for (let row = 1; row < count; row++) i32[list + row] = u8[marks + row] === NEW_GROUP ? ++group : group;
    const groups = this.#unpacker.unpack(this.#reader.take(group + 1), group + 1);
    const { columns } = this.#gatherer.gather(groups, this.#list, count);
    this.#folds.forEach(({ index }, at) => (results[index] = columns[at]));
  }

  release(): void {
    this.#tape.release();
  }

  #keepLatest(folds: FunctionFold[], known: number): void {
    folds.forEach(({ fold }, at) => fold.write(this.#oneRow.columns[at], 0));
    this.#keep(this.#oneRow, known);
  }

  #keep(groups: Batch, known: number): void {
    this.#tape.append(this.#packer.pack(groups, EMPTIES), groups.count);
    this.known = known;
  }
}
