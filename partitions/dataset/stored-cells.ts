import { type Batch, type Column, newColumn } from '../batch/batch.ts';
import { flagsAt } from '../batch/cells.ts';
import { type Address, currentScope, f64, inScope } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { FLAGS_AT, MISSING, UNCHANGED } from '../kernels/layout.ts';
import type { StoredColumn } from './arrow-layout.ts';

/** Gives what a file stores of a batch as columns of cells. Each is valid until the next of its name. */
export class StoredCells {
  /** False if the last was a part of the places, and has a fraction. */
  areWhole = true;
  readonly #columns = new Map<string, Column>();
  readonly #scope = currentScope();

  of({ role, index }: StoredColumn, { columns, places, count }: Batch): Column {
    this.areWhole = true;
    if (role === 'values') return columns[index];
    const out = this.#column(`${role} ${index}`);
    if (role === 'place') this.areWhole = kernels.packPlaces(places + 8 * index, count, out) === 1;
    else
      for (let row = 0; row < count; row++)
        f64[(out >> 3) + row] = flagsAt(columns[index], row) & (UNCHANGED | MISSING);
    return out;
  }

  /** A column's codes as numbers, with its nulls. */
  ofCodes({ index }: StoredColumn, { columns, count }: Batch, codes: Address): Column {
    const out = this.#column(`codes ${index}`);
    kernels.unpackIntegers(codes, 4, true, count, out, 0);
    kernels.copyBytes(out + FLAGS_AT, columns[index] + FLAGS_AT, count);
    return out;
  }

  #column(name: string): Column {
    if (!this.#columns.has(name)) this.#columns.set(name, inScope(this.#scope, newColumn));
    return this.#columns.get(name)!;
  }
}
