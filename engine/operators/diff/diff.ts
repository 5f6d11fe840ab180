// The exact compare: the rows of each key meet, and their values are compared by type.
import { holdsBytes } from '../../../config/data-type.ts';
import { allColumns } from '../../../config/schema.ts';
import {
  type Batch,
  clearFlags,
  type Column,
  Gatherer,
  newRowList,
  ORIGIN,
  originOf,
} from '../../../partitions/batch/batch.ts';
import { endAt, isNullAt, startAt } from '../../../partitions/batch/cells.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import { inBatches, placeOfRow, RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import type { RowInput } from '../../../partitions/exchange/pieces.ts';
import { i32, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, UNCHANGED } from '../../../partitions/kernels/layout.ts';
import type { BadValue } from '../../../partitions/values/bad-value.ts';
import { defineOperator, type Output, type Task } from '../../contract/operator.ts';
import { columnSet, showColumns } from '../../logical/columns.ts';
import type { Edge, NodeKinds } from '../../logical/nodes.ts';
import type { DiffRole, DiffRules } from '../../logical/rules.ts';
import { type Bucket, bucketReader, bucketsOf, type InputConfig } from '../buckets.ts';
import { shiftOrdinals } from '../project.ts';
import { rejectReads, Rejects } from '../rejects.ts';
import { defineStep, type Projections, SCATTERED, type StepFor } from '../step.ts';
import { bypassOf } from './bypass.ts';
import { guardDeletes, keylessError, type Tally } from './delete-guard.ts';
import { AFTER, BEFORE, KeyedRows, LOST, MARKS, NULL_KEY, REDO } from './keyed-rows.ts';
import { LineUp } from './line-up.ts';
import { digestedRows } from './match-digests.ts';

interface DiffConfig extends DiffRules {
  /** The first two are before and after. */
  inputs: InputConfig[];
  roles: DiffRole[];
  /** Before's rows come after all of after's. */
  beforeShift: number;
}

const MARK_OF: Partial<Record<DiffRole, number>> = {
  redo: REDO,
  'lost before': LOST[BEFORE],
  'lost after': LOST[AFTER],
};

class Comparer {
  readonly tally: Tally = { beforeRows: 0, beforeKeys: 0, afterRows: 0, gone: 0 };
  readonly #config: DiffConfig;
  readonly #task: Task;
  readonly #output: Output;
  /** Takes before's rows whose keys are not deleted only because their later rows were rejected. */
  readonly #spared: Output;
  readonly #rejects: Rejects;
  readonly #unpackers: RowUnpacker[];
  readonly #keyed: KeyedRows;
  readonly #gatherer = new Gatherer();
  readonly #lineUp = new LineUp();
  readonly #chosen = newRowList();

  constructor(config: DiffConfig, task: Task, [output, reject, spared]: Output[]) {
    const { schema, key } = config.alignment;
    this.#config = config;
    this.#task = task;
    this.#output = output;
    this.#spared = spared;
    this.#rejects = new Rejects(config.policy, task, reject);
    this.#unpackers = config.inputs.map(({ shape }) => new RowUnpacker(shape));
    this.#keyed = new KeyedRows({
      schema,
      key,
      duplicates: config.duplicates,
      unpacker: this.#unpackers[BEFORE],
      reject: this.#reject.bind(this),
    });
  }

  comparePiece(inputs: RowInput[]): void {
    const keyed = this.#keyed;
    keyed.clear();
    const fits = inputs[BEFORE].bytes + inputs[AFTER].bytes <= this.#task.memoryBytes / 2;
    for (const side of [BEFORE, AFTER])
      this.tally[side === BEFORE ? 'beforeRows' : 'afterRows'] += keyed.load(side, inputs[side], fits);
    this.tally.beforeKeys += keyed.arrivals[BEFORE].length;
    if (keyed.dropped[AFTER] > 0) this.#count('duplicates', keyed.dropped[AFTER]);
    for (let input = 2; input < inputs.length; input++) {
      const isDoubtful = this.#config.roles[input] === 'toResend';
      inputs[input].read((addresses, count) =>
        isDoubtful ? keyed.addStandIns(addresses, count) : this.#mark(input, addresses, count),
      );
    }
    const { batchRows } = this.#task;
    const [before, after] = [keyed.arrivals[BEFORE], keyed.arrivals[AFTER]];
    inBatches(after.address, after.length, (numbers, count) => this.#sendChanges(numbers, count), batchRows);
    inBatches(
      before.address,
      before.length,
      (numbers, count) => this.#sendDeletes(numbers, count),
      batchRows,
    );
  }

  #mark(input: number, addresses: number, count: number): void {
    const role = this.#config.roles[input];
    const [doubtColumn] = this.#config.inputs[input].shape.columns;
    const doubt =
      role === 'lost after' && doubtColumn !== undefined
        ? this.#unpackers[input].unpack(addresses, count).columns[doubtColumn]
        : 0;
    const numbers = this.#keyed.numbersOf(addresses, count);
    for (let row = 0; row < count; row++) {
      const slot = this.#keyed.slotOf(i32[(numbers >> 2) + row]);
      i32[slot + MARKS] |= MARK_OF[role]!;
      const wasThere = i32[slot + BEFORE] !== 0 || i32[slot + MARKS] & LOST[BEFORE];
      if (doubt && !isNullAt(doubt, row) && !(wasThere && i32[slot + AFTER] === 0)) {
        this.tally.unexplained ??= placeOfRow(i32[(addresses >> 2) + row], ORIGIN);
      }
    }
  }

  #reject(side: number, rows: number[], column: string, bad: BadValue): void {
    for (let first = 0; first < rows.length; first += BATCH_ROWS) {
      const some = rows.slice(first, first + BATCH_ROWS);
      i32.set(some, this.#chosen >> 2);
      const batch = this.#unpack(side, this.#chosen, some.length);
      const origin = originOf(batch, 0);
      some.forEach((_, row) => this.#rejects.add(row, column, bad));
      this.#rejects.flush(batch);
      if (bad === NULL_KEY && side === AFTER && this.#config.deletes) throw keylessError(origin);
    }
  }

  #unpack(side: number, addresses: number, count: number): Batch {
    const { schema } = this.#config.alignment;
    const batch = this.#unpackers[side].unpack(addresses, count);
    if (side === BEFORE) shiftOrdinals(batch.places, count, this.#config.beforeShift);
    requireValues(batch, schema, allColumns(schema));
    schema.forEach(({ mask }, index) => mask && clearFlags(batch.columns[index], count, UNCHANGED));
    return batch;
  }

  #sendChanges(numbers: number, candidates: number): void {
    const lineUp = this.#lineUp;
    const count = lineUp.takeAfter(this.#keyed.slotOf(0), numbers, candidates);
    const [old, batch] = [
      this.#unpack(BEFORE, lineUp.before, count),
      this.#unpack(AFTER, lineUp.after, count),
    ];
    const { schema, compared, output, added } = this.#config.alignment;
    for (const index of compared) {
      const [isText, mark] = [holdsBytes(schema[index].type), output[index].mask ? UNCHANGED : 0];
      kernels.markUnchanged(
        batch.columns[index],
        old.columns[index],
        isText,
        lineUp.chosen,
        lineUp.pairs,
        mark,
        lineUp.differs,
      );
    }
    for (const index of added)
      markValues(batch.columns[index], holdsBytes(schema[index].type), count, lineUp.differs);
    const changed = lineUp.chooseDiffering(count);
    this.#count('inserts', lineUp.inserts);
    this.#count('updates', changed - lineUp.inserts);
    const sent = this.#config.copies ? lineUp.chooseAll(count) : changed;
    this.#output.push(this.#gatherer.select(this.#withFlags(batch, old), lineUp.chosen, sent));
  }

  #sendDeletes(numbers: number, candidates: number): void {
    if (this.#spared.isRead) {
      const spared = this.#lineUp.takeGone(this.#keyed.slotOf(0), numbers, candidates, LOST[AFTER]);
      this.#spared.push(this.#unpack(BEFORE, this.#lineUp.before, spared));
    }
    const count = this.#lineUp.takeGone(this.#keyed.slotOf(0), numbers, candidates, 0);
    this.tally.gone += count - this.#lineUp.standIns;
    if (!this.#config.deletes || count === 0) return;
    this.#count('deletes', count);
    const batch = this.#unpack(BEFORE, this.#lineUp.before, count);
    this.#output.push(this.#withFlags(batch, batch));
  }

  #count(counter: string, amount: number): void {
    if (this.#config.isCounted) this.#task.count(counter, amount);
  }

  #withFlags(batch: Batch, old: Batch): Batch {
    const previous = this.#config.alignment.previous.map((index) => old.columns[index]);
    return { ...batch, columns: [...batch.columns, ...previous, this.#lineUp.flags] };
  }
}

/** Sets the byte in `differs` of each row that has something in this column. */
function markValues(column: Column, isText: boolean, count: number, differs: number): void {
  for (let row = 0; row < count; row++) {
    if (!isNullAt(column, row) && !(isText && startAt(column, row) === endAt(column, row)))
      u8[differs + row] = 1;
  }
}

const diffSource = defineOperator<DiffConfig, Bucket, Tally>('compare', (config, task, outputs) => {
  const comparer = new Comparer(config, task, outputs);
  for (const counter of ['inserts', 'updates', 'deletes']) task.count(counter, 0);
  return {
    read: bucketReader(
      task,
      config.inputs,
      { inputs: [...config.inputs.keys()], hasKeyTable: true },
      (piece) => comparer.comparePiece(piece),
    ),
    end: () => comparer.tally,
  };
});

/** The columns that a diff needs of each input. */
export function diffReads(
  { keyed, rules }: NodeKinds['diff'],
  [changes = [], rejected, spared]: Projections,
  compared = rules.alignment.compared,
): number[][] {
  const { schema, key, added, previous } = rules.alignment;
  const sent = changes.filter((index) => index < schema.length);
  // A cell with no value stops the run, whether or not anything reads it.
  const doubtful = allColumns(schema).filter((index) => schema[index].mask);
  const needed = columnSet(
    key,
    compared,
    added,
    previous,
    sent,
    spared,
    doubtful,
    rejectReads(rules.policy, rejected),
  );
  return keyed.map(({ role, columns }) => (role === 'before' || role === 'after' ? needed : columns));
}

/** `filter` comes from the match of digests that has dropped most of the rows. */
export const diffStep: StepFor<NodeKinds['diff'] & { filter?: Edge }> = (node, all, run) => {
  const { keyed, filter, rules } = node;
  const inputs = all.slice(0, keyed.length);
  const [[before, after], roles] = [inputs, keyed.map(({ role }) => role)];
  const keys = keyed.map(({ key }) => key);
  const buckets = bucketsOf(run, inputs, keys);
  const unfiltered = () =>
    filter && !bypassOf(run, node.id).isTaken
      ? [0, 1].map((side) => digestedRows(run.streamOf(filter), side))
      : undefined;
  return defineStep({
    role: 'source',
    operator: diffSource,
    label: `compare by ${showColumns(rules.alignment.schema, rules.alignment.key)}`,
    needs: keyed.map(({ key }) => ({ byKey: key })),
    reads: (projections) => diffReads(node, projections),
    gives: {
      ...SCATTERED,
      branched: before.branched || after.branched,
      span: after.span + Math.max(before.span, inputs[roles.indexOf('toResend')]?.span ?? 0),
      bytes: () => after.bytes() + before.bytes(),
    },
    config: () => ({ ...rules, inputs: buckets.inputs(), roles, beforeShift: after.span }),
    splits: buckets.splits,
    finish: (tallies) => guardDeletes(run.job.night, rules, tallies, unfiltered()),
  });
};
