import { STRING } from '../../../config/data-type.ts';
import { runError } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import type { Schema } from '../../../config/schema.ts';
import { ALL_ROWS, type Batch, type Column, newRowList, originOf } from '../../../partitions/batch/batch.ts';
import { endAt, isNullAt, startAt } from '../../../partitions/batch/cells.ts';
import type { Refuse } from '../../../partitions/batch/column-text.ts';
import { KeyEncoder, requireValues } from '../../../partitions/batch/key-encoder.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { i32, u8 } from '../../../partitions/kernels/heap.ts';
import type { Task } from '../../contract/operator.ts';
import { derivation, type Derivation, type Frame, newFrame } from '../../expression/derivation.ts';
import { columnsOf, maskOf } from '../../expression/expression.ts';
import { space } from '../../expression/text-space.ts';
import type { KeyRequest } from '../../logical/rules.ts';

function isBlank(column: Column, row: number): boolean {
  for (let at = startAt(column, row); at < endAt(column, row); at++)
    if (u8[at] !== 32 && u8[at] !== 9) return false;
  return true;
}

/** Computes the parts of one natural key. */
export class NaturalKeys {
  /** The rows of the last batch that have a key: no part is null, and some part that varies is not blank. */
  readonly rows = newRowList();
  count = 0;
  readonly #schema: Schema;
  readonly #inputs: number[];
  readonly #derivations: Derivation[];
  readonly #varying: number[];
  readonly #encoder: KeyEncoder;
  readonly #frame: Frame;
  readonly #arena = new Arena();
  #parts?: Batch;

  constructor(task: Task, schema: Schema, { parts }: KeyRequest) {
    this.#schema = schema;
    this.#inputs = parts.filter(maskOf).flatMap(columnsOf);
    this.#derivations = parts.map((part) => derivation(task, schema, part));
    this.#varying = [...parts.keys()].filter((index) => columnsOf(parts[index]).length > 0);
    this.#encoder = new KeyEncoder(
      parts.map(() => ({ name: '', type: STRING, nullable: true })),
      { columns: [...parts.keys()] },
    );
    this.#frame = newFrame(task);
  }

  evaluate(batch: Batch, refuse: Refuse): void {
    requireValues(batch, this.#schema, this.#inputs);
    space.arena = this.#arena;
    this.#arena.reset();
    this.#parts = {
      ...batch,
      columns: this.#derivations.map((derive) => derive(batch, ALL_ROWS, batch.count, this.#frame, refuse)),
    };
  }

  /** The keys of the batch just evaluated. It also sets `rows`. */
  encode(): Column {
    const parts = this.#parts!;
    const keys = this.#encoder.encode(parts);
    const varying = this.#varying.map((index) => parts.columns[index]);
    this.count = 0;
    for (let row = 0; row < parts.count; row++) {
      if (isNullAt(keys, row)) continue;
      let blanks = 0;
      while (blanks < varying.length && isBlank(varying[blanks], row)) blanks++;
      if (blanks > 0 && blanks === varying.length) continue;
      if (endAt(keys, row) - startAt(keys, row) > limits.naturalKeyBytesMax) {
        throw runError(`a natural key may have at most ${limits.naturalKeyBytesMax} bytes`, {
          origins: [originOf(parts, row)],
        });
      }
      i32[(this.rows >> 2) + this.count++] = row;
    }
    return keys;
  }
}
