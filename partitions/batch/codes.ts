// Work that depends on one column alone need be done only once for each entry of its dictionary.
import { type Address, i32 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { NOT_ASKED } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import type { Schema } from '../../config/schema.ts';
import { type Batch, type Codes, type Column, Gatherer, newRowList } from './batch.ts';
import { type Key, KeyEncoder } from './key-encoder.ts';

/** Remembers a number for each code of the latest dictionary. */
export class CodeMemo {
  readonly #memo = new Region();
  readonly #answers = newRowList();
  readonly #unasked = newRowList();
  #dictionary?: Codes['dictionary'];

  /** Lists each row's answer, until the next call. `ask` lists those of some rows, which are in order. */
  answer(
    { dictionary, codes }: Codes,
    count: number,
    ask: (rows: Address, count: number) => Address,
  ): Address {
    const memo = this.#memo.reserve(4 * dictionary.size);
    if (dictionary !== this.#dictionary) i32.fill(NOT_ASKED, memo >> 2, (memo >> 2) + dictionary.size);
    this.#dictionary = dictionary;
    const [answers, rows] = [this.#answers, this.#unasked];
    const unasked = kernels.recallAnswers(memo, codes, count, answers, rows);
    if (unasked > 0) kernels.keepAnswers(ask(rows, unasked), rows, unasked, codes, memo, answers);
    return answers;
  }

  forget(): void {
    this.#dictionary = undefined;
  }
}

/** Finds the numbers of a batch's keys in one table. */
export class KeyFinder {
  readonly #columns: number[];
  readonly #encoder: KeyEncoder;
  readonly #find: (keys: Column, count: number) => Address;
  readonly #memo = new CodeMemo();
  readonly #gatherer = new Gatherer();

  constructor(schema: Schema, key: Key, find: (keys: Column, count: number) => Address) {
    this.#columns = key.columns;
    this.#encoder = new KeyEncoder(schema, key);
    this.#find = find;
  }

  numbersOf(batch: Batch): Address {
    const find = (some: Batch): Address => this.#find(this.#encoder.encode(some), some.count);
    const coded = this.#columns.length === 1 && batch.coded?.get(batch.columns[this.#columns[0]]);
    if (!coded) return find(batch);
    return this.#memo.answer(coded, batch.count, (rows, count) =>
      find(this.#gatherer.select(batch, rows, count)),
    );
  }

  /** Call it when the table has been cleared. */
  forget(): void {
    this.#memo.forget();
  }
}
