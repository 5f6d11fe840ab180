// Where groups, and runs of equal keys, start among sorted rows.
import { newRowList } from '../../../partitions/batch/batch.ts';
import { keySizeAt } from '../../../partitions/exchange/packed-rows.ts';
import { type Address, allocate, allocateWords, i32 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, ROW_KEY_AT } from '../../../partitions/kernels/layout.ts';
import { Region } from '../../../partitions/kernels/region.ts';

export class Boundaries {
  readonly #parts: Address;
  readonly #width: number;
  readonly #marks = allocate(BATCH_ROWS);
  readonly #groupKeySizes = newRowList();
  readonly #kept = new Region();
  #previous: Address;

  /** Where the rows start inside a group, `first` is the first of them, which then starts nothing. */
  constructor(groupParts: boolean[], first: Address = 0) {
    this.#parts = allocateWords(groupParts.map(Number));
    this.#width = groupParts.length;
    this.#previous = first;
  }

  /** Gives a byte for each of the next rows: SAME_KEY, NEW_KEY or NEW_GROUP. */
  mark(addresses: Address, count: number): Address {
    const marks = this.#marks;
    kernels.markGroups(
      addresses,
      count,
      this.#previous,
      this.#parts,
      this.#width,
      marks,
      this.#groupKeySizes,
    );
    const last = i32[(addresses >> 2) + count - 1];
    const bytes = ROW_KEY_AT + keySizeAt(last);
    this.#previous = this.#kept.reserve(bytes);
    kernels.copyBytes(this.#previous, last, bytes);
    return marks;
  }

  /** `others` lists a row for each of those that were just marked. One of another group becomes 0. */
  dropStrangers(addresses: Address, others: Address, count: number): void {
    kernels.dropStrangers(addresses, this.#groupKeySizes, others, count);
  }
}
