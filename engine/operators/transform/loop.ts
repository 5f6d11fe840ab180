// A transform's loop: an operator that gives a row for each pass, with the variables as columns.
import {
  ALL_ROWS,
  BRANCH,
  branchOf,
  copyColumn,
  newBatch,
  NULLS,
  ORDINAL,
  ORIGIN,
  placeAt,
  setPlace,
} from '../../../partitions/batch/batch.ts';
import { copyCell } from '../../../partitions/batch/cells.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { f64 } from '../../../partitions/kernels/heap.ts';
import { defineOperator } from '../../contract/operator.ts';
import { newFrame } from '../../expression/derivation.ts';
import { columnsOf } from '../../expression/expression.ts';
import { type Passes, RowProgram } from '../../expression/row-program.ts';
import { space } from '../../expression/text-space.ts';
import { columnSet } from '../../logical/columns.ts';
import type { NodeKinds } from '../../logical/nodes.ts';
import { expressionsIn, type LoopConfig } from '../../logical/transform/program.ts';
import { rejectReads, Rejects } from '../rejects.ts';
import { carryingState, defineStep, type StepFor } from '../step.ts';
import { SavedRows } from './saved-rows.ts';

function columnsRead(config: LoopConfig, projection: number[]): number[] {
  const slots = [...config.state, ...config.loop.variables].map(({ slot }) => slot);
  return columnSet(projection, ...expressionsIn(config).map(columnsOf)).filter(
    (column) => !slots.includes(column),
  );
}

const loopOperator = defineOperator<LoopConfig>('loop', (config, task, [output, reject]) => {
  const { schema, state, loop } = config;
  const read = columnsRead(config, output.projection);
  const carried = read.filter((column) => output.projection.includes(column));
  const program = new RowProgram(task, schema, state, loop);
  const saved = new SavedRows(
    { schema, columns: read.filter((column) => column < config.width) },
    task.memoryBytes,
  );
  const [current, out] = [newBatch(schema.length, read), newBatch(schema.length, carried)];
  [...state, ...loop.variables].forEach(({ slot }, index) => (out.columns[slot] = program.results[index]));
  const [frame, rejects] = [newFrame(task), new Rejects(config.policy, task, reject)];
  const arenas = [new Arena(), new Arena()];
  const renewArena = (): void => {
    [space.arena] = arenas.reverse();
    space.arena.reset();
  };
  let looped = 0;
  const passes: Passes = {
    count: 0,
    save: (row) => saved.save(current, row),
    restore: (row) => saved.restore(current, row),
    add(row, iteration) {
      for (const index of carried) copyCell(current.columns[index], row, out.columns[index], passes.count);
      const at = placeAt(current.places, row);
      setPlace(
        out.places,
        passes.count,
        f64[at + ORDINAL],
        branchOf(f64[at + BRANCH], iteration - 1),
        f64[at + ORIGIN],
      );
      if (iteration === 1) looped++;
      if (++passes.count < task.batchRows) return false;
      flush();
      renewArena();
      return true;
    },
  };
  const flush = (): void => {
    output.push({ ...out, count: passes.count });
    passes.count = 0;
  };
  return {
    push(batch) {
      for (const index of read)
        copyColumn(batch.columns[index] ?? NULLS, current.columns[index], batch.count);
      Object.assign(current, { count: batch.count, places: batch.places });
      looped = 0;
      renewArena();
      program.run(
        current,
        ALL_ROWS,
        batch.count,
        frame,
        (row, name, bad) => rejects.add(row, name, bad),
        passes,
      );
      flush();
      task.count('filtered', Math.max(0, batch.count - looped - rejects.size));
      rejects.flush(batch);
      saved.endBatch();
      frame.inputRows += batch.count;
    },
    end: () => saved.requireEmpty(),
  };
});

export const loopStep: StepFor<NodeKinds['loop']> = ({ config, scope }, [input]) => {
  const state = carryingState(scope);
  return defineStep({
    ...state,
    role: 'operator',
    operator: loopOperator,
    label: 'loop',
    reads: ([projection = [], rejected]) => [
      columnSet(columnsRead(config, projection), rejectReads(config.policy, rejected)),
    ],
    // Nothing bounds a loop, so nothing downstream may count on its rows being few.
    gives: [{ ...state.gives, branched: true, bytes: () => 8 * input.bytes() }, { ...state.gives }],
    config: () => config,
  });
};
