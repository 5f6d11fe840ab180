import { type DataType, holdsBytes } from '../../config/data-type.ts';
import type { Column } from '../batch/batch.ts';
import { clearBounds, openTextBounds, widenBounds } from '../batch/bounds.ts';
import { type Address, u8 } from '../kernels/heap.ts';
import { BOUND_BYTES } from '../kernels/layout.ts';

/** So many blocks in a row may overlap the first before a column's bounds are taken to be useless. */
const OVERLAPS_MAX = 2;
const PAUSE_BLOCKS_MAX = 16;

/**
 * The bounds of a column in the block that is being written. Those of text are costly, and skip nothing while each block
 * has values from all over. They are then left open, and tried again after more and more blocks.
 */
export class BlockBounds {
  readonly address: Address;
  readonly #type: DataType;
  #first?: Uint8Array[];
  #overlaps = 0;
  #pause = 0;

  constructor(type: DataType, address: Address) {
    this.#type = type;
    this.address = address;
    clearBounds(type, address);
  }

  widen(column: Column, count: number): void {
    if (this.#pause === 0) widenBounds(this.#type, column, count, this.address);
  }

  nextBlock(): void {
    if (this.#pause > 0) this.#pause--;
    else if (holdsBytes(this.#type)) {
      const own = [0, BOUND_BYTES].map((at) => u8.slice(this.address + at, this.address + at + BOUND_BYTES));
      const first = (this.#first ??= own);
      const overlaps = Buffer.compare(own[0], first[1]) < 0 && Buffer.compare(first[0], own[1]) < 0;
      this.#overlaps = overlaps ? this.#overlaps + 1 : 0;
      if (this.#overlaps > OVERLAPS_MAX)
        this.#pause = Math.min(PAUSE_BLOCKS_MAX, 2 ** (this.#overlaps - OVERLAPS_MAX));
    }
    if (this.#pause > 0) openTextBounds(this.address);
    else clearBounds(this.#type, this.address);
  }
}
