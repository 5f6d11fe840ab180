import { newColumn, newRowList } from '../../../partitions/batch/batch.ts';
import { setSpan } from '../../../partitions/batch/cells.ts';
import { allocate, allocateBytes, i32, u8 } from '../../../partitions/kernels/heap.ts';
import { BATCH_ROWS } from '../../../partitions/kernels/layout.ts';
import { AFTER, BEFORE, LOST, MARKS, REDO, SLOT_WORDS, STAND_IN } from './keyed-rows.ts';

const [INSERT, UPDATE, DELETE, COPY] = [0, 1, 2, 3];

/** A batch of keys with their rows side by side. Its methods take the first slot, and a list of keys' numbers. */
export class LineUp {
  readonly before = newRowList();
  readonly after = newRowList();
  /** A byte for each row, set where it is to go out. */
  readonly differs = allocate(BATCH_ROWS);
  /** At first the `pairs` rows whose values must be compared; in the end those that go out. */
  readonly chosen = newRowList();
  readonly flags = newColumn();
  pairs = 0;
  inserts = 0;
  /** Of the rows that are gone: those that only an earlier attempt had sent. */
  standIns = 0;
  readonly #letters = allocateBytes(Buffer.from('IUDC'));

  takeAfter(slots: number, numbers: number, candidates: number): number {
    let [count, pairs, inserts] = [0, 0, 0];
    for (let index = 0; index < candidates; index++) {
      const slot = slots + SLOT_WORDS * i32[(numbers >> 2) + index];
      const earlier = (i32[(this.before >> 2) + count] = i32[slot + BEFORE]);
      const isPair = +(earlier !== 0) & +((i32[slot + MARKS] & REDO) === 0);
      const isNew = +(earlier === 0) | +((i32[slot + MARKS] & STAND_IN) !== 0);
      const isInsert = isNew & +((i32[slot + MARKS] & LOST[BEFORE]) === 0);
      if ((i32[(this.after >> 2) + count] = i32[slot + AFTER]) === 0) continue;
      i32[(this.chosen >> 2) + pairs] = count;
      pairs += isPair;
      inserts += isInsert;
      u8[this.differs + count] = 1 - isPair;
      this.#setFlag(count++, isInsert ? INSERT : UPDATE);
    }
    this.pairs = pairs;
    this.inserts = inserts;
    return count;
  }

  chooseDiffering(count: number): number {
    let changed = 0;
    for (let row = 0; row < count; row++) {
      i32[(this.chosen >> 2) + changed] = row;
      changed += u8[this.differs + row];
    }
    return changed;
  }

  /** Chooses the other rows too, as copies. */
  chooseAll(count: number): number {
    for (let row = 0; row < count; row++) {
      i32[(this.chosen >> 2) + row] = row;
      if (!u8[this.differs + row]) this.#setFlag(row, COPY);
    }
    return count;
  }

  /** The rows with no later one, whose mark of a lost later row is `lost`. */
  takeGone(slots: number, numbers: number, candidates: number, lost: number): number {
    let [count, standIns] = [0, 0];
    for (let index = 0; index < candidates; index++) {
      const slot = slots + SLOT_WORDS * i32[(numbers >> 2) + index];
      const earlier = (i32[(this.before >> 2) + count] = i32[slot + BEFORE]);
      this.#setFlag(count, DELETE);
      const isGone =
        +(earlier !== 0) & +((i32[slot + AFTER] | ((i32[slot + MARKS] & LOST[AFTER]) ^ lost)) === 0);
      count += isGone;
      standIns += isGone & +((i32[slot + MARKS] & STAND_IN) !== 0);
    }
    this.standIns = standIns;
    return count;
  }

  #setFlag(row: number, change: number): void {
    setSpan(this.flags, row, this.#letters + change, this.#letters + change + 1);
  }
}
