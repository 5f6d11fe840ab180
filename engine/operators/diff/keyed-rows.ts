// The rows of one piece of a compare, by key.
import { runError } from '../../../config/diagnostics.ts';
import type { Schema } from '../../../config/schema.ts';
import { newRowList, ORIGIN } from '../../../partitions/batch/batch.ts';
import { isNullAt } from '../../../partitions/batch/cells.ts';
import { KeyTable } from '../../../partitions/batch/key-table.ts';
import { showKey } from '../../../partitions/batch/show-key.ts';
import { WordList } from '../../../partitions/batch/word-list.ts';
import { placeOfRow, RowStore, type RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import type { RowInput } from '../../../partitions/exchange/pieces.ts';
import { i32, type WordIndex } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import type { DiffRules } from '../../logical/rules.ts';

export const [BEFORE, AFTER, MARKS] = [0, 1, 2];
export const SLOT_WORDS = 3;

/** Marks on a key. A row of each side was rejected, or the key is to go out whole. */
export const LOST = [1, 2];
export const REDO = 4;
const DOUBLED = [8, 16];
/** The key's earlier row is not from the earlier snapshot. */
export const STAND_IN = 32;

export interface KeyedRowsConfig {
  schema: Schema;
  key: number[];
  duplicates: DiffRules['duplicates'];
  unpacker: RowUnpacker;
  /** Takes packed rows that are bad for one reason. */
  reject(side: number, rows: number[], column: string, bad: BadValue): void;
}

/** Keeps at most one row of each side for a key, so that a key with a great many rows takes no more memory than another. */
export class KeyedRows {
  /** The numbers of each side's keys, in the order in which they came. */
  readonly arrivals = [new WordList(), new WordList()];
  /** How many rows of each side have given way to another with their key. */
  readonly dropped = [0, 0];
  readonly #config: KeyedRowsConfig;
  readonly #nullableKey: number[];
  readonly #table = new KeyTable();
  readonly #slots = new WordList();
  readonly #store = new RowStore();
  readonly #winners = newRowList();
  readonly #winningSlots = newRowList();

  constructor(config: KeyedRowsConfig) {
    this.#config = config;
    this.#nullableKey = config.key.filter((column) => config.schema[column].nullable);
  }

  /** The index in `i32` of a key's slot: its row on each side or 0, and its marks. */
  slotOf(number: number): WordIndex {
    return this.#slots.base + SLOT_WORDS * number;
  }

  clear(): void {
    this.#table.clear();
    this.#store.clear();
    this.dropped.fill(0);
    for (const list of [this.#slots, ...this.arrivals]) list.length = 0;
  }

  /** Lists the numbers of the packed rows' keys. */
  numbersOf(addresses: number, count: number): number {
    const numbers = this.#table.add(this.#config.unpacker.keysOf(addresses, count), count);
    this.#slots.growTo(SLOT_WORDS * this.#table.size);
    return numbers;
  }

  /** Takes a side's rows, and returns how many there are. If they all fit in memory, none is copied. */
  load(side: number, input: RowInput, fits: boolean): number {
    let rows = 0;
    input.read(
      (addresses, count) => {
        rows += count;
        this.#add(side, addresses, count, fits);
      },
      fits ? this.#store.arena : undefined,
    );
    return rows;
  }

  #add(side: number, addresses: number, count: number, areLasting: boolean): void {
    if (this.#nullableKey.length > 0) count = this.#rejectNullKeys(side, addresses, count);
    const numbers = this.numbersOf(addresses, count);
    const arrivals = this.arrivals[side];
    let arrived = arrivals.extend(count) >> 2;
    const doubled: number[] = [];
    for (let row = 0; row < count; row++) {
      const number = i32[(numbers >> 2) + row];
      const slot = this.slotOf(number);
      if (i32[slot + side] === 0 && !(i32[slot + MARKS] & DOUBLED[side])) {
        i32[slot + side] = i32[(addresses >> 2) + row];
        i32[arrived++] = number;
      } else this.#settleDuplicate(side, slot, i32[(addresses >> 2) + row], doubled);
    }
    arrivals.length = arrived - arrivals.base;
    if (doubled.length > 0) {
      const bad = new BadValue(
        `the key is more than once in the ${side === BEFORE ? 'earlier' : 'later'} snapshot`,
      );
      this.#config.reject(side, doubled, this.#config.schema[this.#config.key[0]].name, bad);
    }
    if (!areLasting) this.#keepWinners(side, addresses, numbers, count);
  }

  /** Takes rows for the earlier side, of the keys that it lacks. */
  addStandIns(addresses: number, count: number): void {
    const numbers = this.numbersOf(addresses, count);
    for (let row = 0; row < count; row++) {
      const slot = this.slotOf(i32[(numbers >> 2) + row]);
      if (i32[slot + BEFORE] !== 0) continue;
      i32[slot + BEFORE] = i32[(addresses >> 2) + row];
      i32[slot + MARKS] |= STAND_IN;
      this.arrivals[BEFORE].push(i32[(numbers >> 2) + row]);
    }
    this.#keepWinners(BEFORE, addresses, numbers, count);
  }

  /** Copies the rows that their slots point to out of the borrowed buffer. */
  #keepWinners(side: number, addresses: number, numbers: number, count: number): void {
    let winners = 0;
    for (let row = 0; row < count; row++) {
      const slot = this.slotOf(i32[(numbers >> 2) + row]) + side;
      if (i32[slot] !== i32[(addresses >> 2) + row]) continue;
      i32[(this.#winners >> 2) + winners] = i32[slot];
      i32[(this.#winningSlots >> 2) + winners++] = slot;
    }
    const copies = this.#store.keep(this.#winners, winners);
    for (let index = 0; index < winners; index++)
      i32[i32[(this.#winningSlots >> 2) + index]] = i32[(copies >> 2) + index];
  }

  #settleDuplicate(side: number, slot: number, row: number, doubled: number[]): void {
    const { duplicates, unpacker, schema, key } = this.#config;
    const other = i32[slot + side];
    if (duplicates === 'reject') {
      doubled.push(...(other ? [other, row] : [row]));
      i32[slot + side] = 0;
      i32[slot + MARKS] |= DOUBLED[side] | LOST[side];
      return;
    }
    const [first, last] = kernels.compareRows(other, row) <= 0 ? [other, row] : [row, other];
    i32[slot + side] = duplicates === 'first' ? first : last;
    this.dropped[side]++;
    if (duplicates !== 'fail') return;
    i32[this.#winners >> 2] = last;
    throw runError(`the key ${showKey(unpacker.unpack(this.#winners, 1), 0, schema, key)} is there twice`, {
      origins: [placeOfRow(last, ORIGIN), placeOfRow(first, ORIGIN)],
      hint: 'To choose one, set duplicates: first or duplicates: last',
    });
  }

  #rejectNullKeys(side: number, addresses: number, count: number): number {
    const batch = this.#config.unpacker.unpack(addresses, count);
    const rows = i32.subarray(addresses >> 2, (addresses >> 2) + count);
    const keyless = this.#nullableKey.map((column) => {
      const found: number[] = [];
      for (let row = 0; row < count; row++) {
        if (rows[row] === 0 || !isNullAt(batch.columns[column], row)) continue;
        found.push(rows[row]);
        rows[row] = 0;
      }
      return found;
    });
    if (keyless.every((found) => found.length === 0)) return count;
    keyless.forEach((found, at) =>
      this.#config.reject(side, found, this.#config.schema[this.#nullableKey[at]].name, NULL_KEY),
    );
    const kept = rows.filter((row) => row !== 0);
    rows.set(kept);
    return kept.length;
  }
}

export const NULL_KEY = new BadValue('the key is null');
