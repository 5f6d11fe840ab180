// One row of state for each key. The rows lie in pages that are batches, so that they go out as they are.
import type { Schema } from '../../../config/schema.ts';
import { type Batch, type Column, newBatch } from '../../../partitions/batch/batch.ts';
import { KeyTable } from '../../../partitions/batch/key-table.ts';
import { WordList } from '../../../partitions/batch/word-list.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { type Address, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import {
  BATCH_ROWS,
  CELL_BYTES,
  COLUMN_BYTES,
  FLAGS_AT,
  NULL,
  PLACE_BYTES,
} from '../../../partitions/kernels/layout.ts';
import type { Combination } from '../../logical/rules.ts';
import { type Combiner, combinerFor } from './combiners.ts';

export interface GroupsConfig {
  schema: Schema;
  combinations: Combination[];
  /** All that the combinations use. */
  columns: number[];
  /** Whether a group's first row to come is its earliest. */
  isOrdered: boolean;
}

export class Groups {
  readonly #config: GroupsConfig;
  readonly #table: KeyTable;
  readonly #arena = new Arena();
  readonly #pages: Batch[] = [];
  readonly #places = new WordList();
  readonly #combiners: Combiner[];
  #pagesInUse = 0;
  /** The groups that have had rows. */
  #known = 0;

  constructor(config: GroupsConfig) {
    this.#config = config;
    const summed = config.combinations.flatMap((own) => (own.kind === 'sum' ? own.column : []));
    this.#table = new KeyTable(summed.length);
    const state = { pages: this.#pages, arena: this.#arena, table: this.#table, summed };
    this.#combiners = config.combinations.map((combination) =>
      combinerFor(combination, config.schema, state),
    );
  }

  get size(): number {
    return this.#table.size;
  }

  get bytes(): number {
    const rowBytes = PLACE_BYTES + (CELL_BYTES + 1) * this.#config.columns.length;
    const apart = this.#combiners.reduce((sum, { bytesPerGroup = 0 }) => sum + bytesPerGroup, 0);
    return this.#table.bytes + this.#arena.bytes + (rowBytes + apart) * this.size;
  }

  /** Lists the number of each key's group. A batch's keys must be numbered just before it is added. */
  number(keys: Column, count: number): Address {
    return this.#table.add(keys, count);
  }

  add(batch: Batch, list: Address): void {
    const [known, numbers] = [this.#known, list >> 2];
    this.#known = this.size;
    while (this.#pagesInUse * BATCH_ROWS < this.size) this.#turnPage();
    const { isOrdered } = this.#config;
    if (this.size > known || !isOrdered)
      kernels.placeGroups(batch.places, 4 * numbers, batch.count, known, isOrdered, this.#places.address);
    for (const combiner of this.#combiners)
      if (!combiner.isForNewGroups || this.size > known) combiner.add(batch, numbers, known);
  }

  /** Gives the groups in the order in which they came, each in the place of its first row, and forgets them. */
  drain(push: (batch: Batch) => void): void {
    for (let page = 0; page < this.#pagesInUse; page++) {
      const count = Math.min(BATCH_ROWS, this.size - page * BATCH_ROWS);
      for (const combiner of this.#combiners) combiner.seal?.(page, count);
      push({ ...this.#pages[page], count });
    }
    this.#table.clear();
    this.#arena.reset();
    this.#pagesInUse = this.#known = 0;
  }

  #turnPage(): void {
    const { schema, columns } = this.#config;
    const page = (this.#pages[this.#pagesInUse++] ??= newBatch(schema.length, columns));
    if (this.#places.length < this.#pages.length) this.#places.push(page.places);
    for (const index of columns) {
      u8.fill(0, page.columns[index], page.columns[index] + FLAGS_AT);
      u8.fill(NULL, page.columns[index] + FLAGS_AT, page.columns[index] + COLUMN_BYTES);
    }
  }
}
