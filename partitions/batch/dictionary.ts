import { type Address, sharedInScope } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { NULL } from '../kernels/layout.ts';
import { type Column, newColumn, newRowList } from './batch.ts';
import { KeyTable } from './key-table.ts';

/** Gives each distinct text of a column a code, from 0 in the order in which they come. A null counts as empty text. */
export class DictionaryCoder {
  readonly #table = new KeyTable(0, sharedInScope('codes of texts', newRowList));
  readonly #texts = sharedInScope('texts to code', newColumn);
  readonly #news = sharedInScope('new texts', newColumn);

  get size(): number {
    return this.#table.size;
  }

  get bytes(): number {
    return this.#table.bytes;
  }

  /** Lists the rows' codes, until any coder's next call. `onNew` gets the texts that had none. */
  code(column: Column, count: number, onNew?: (texts: Column, count: number) => void): Address {
    const [known, hasNulls] = [this.size, kernels.flagsSeen(column, count) & NULL];
    if (hasNulls) kernels.emptyNulls(column, count, this.#texts);
    const texts = hasNulls ? this.#texts : column;
    const codes = this.#table.add(texts, count);
    if (onNew && this.size > known) {
      kernels.gatherNew(texts, codes, count, known, this.#news);
      onNew(this.#news, this.size - known);
    }
    return codes;
  }

  clear(): void {
    this.#table.clear();
  }
}

/** How many distinct values a column has, by a sample. Among `n` rows of `k` evenly spread values, about n² / 2k repeat one. */
export const likelyDistinct = (rows: number, distinct: number): number =>
  2 * distinct < rows ? distinct : Math.max(distinct, rows ** 2 / 2 / (rows - distinct));
