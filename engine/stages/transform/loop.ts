// A transform's loop: an operator that gives a row for each pass, with the variables as columns.
import { INT64 } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import type { Schema } from '../../../config/schema.ts';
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
import { derivedShape, type Link } from '../../contract/link.ts';
import { definePart } from '../../contract/part.ts';
import type { Planner } from '../../contract/planner.ts';
import { newFrame } from '../../expression/derivation.ts';
import {
  columnOf,
  columnsOf,
  constant,
  type Expression,
  factOf,
  rewritten,
  usesFact,
} from '../../expression/expression.ts';
import { type Loop, type Passes, RowProgram, type StateVariable } from '../../expression/row-program.ts';
import { space } from '../../expression/text-space.ts';
import { union } from '../../flow/columns.ts';
import { type RejectPolicy, rejectReads, Rejects, rejectShape, withLoss } from '../../flow/rejects.ts';
import { carryingState } from './lower.ts';
import { type Program, resultsOf, withExpressions } from './program.ts';
import { SavedRows } from './saved-rows.ts';

interface LoopConfig {
  schema: Schema;
  /** The columns before this are those of the stage's input. */
  width: number;
  state: StateVariable[];
  loop: Loop;
  policy: RejectPolicy;
}

const expressionsIn = ({ state, loop }: Pick<LoopConfig, 'state' | 'loop'>): Expression[] => [
  loop.test,
  ...[...state, ...loop.variables].flatMap(({ initial, expression }) => [initial, expression]),
];

function readsOf(config: LoopConfig, wanted: number[]): number[] {
  const slots = [...config.state, ...config.loop.variables].map(({ slot }) => slot);
  return union(wanted, ...expressionsIn(config).map(columnsOf)).filter((column) => !slots.includes(column));
}

const loopOperator = definePart<LoopConfig>('loop', (config, task, [output, reject]) => {
  const { schema, state, loop } = config;
  const read = readsOf(config, output.wanted);
  const carried = read.filter((column) => output.wanted.includes(column));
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

/** The program's plain variables must be columns of the link. Returns the program whose results are left to compute. */
export function planLoop(
  planner: Planner,
  link: Link,
  given: Program & { loop: Loop },
  width: number,
  byPartition: boolean,
): { rows: Link; reject: Link; program: Program } {
  const schema = [...link.schema];
  const variables = [...given.loop.variables];
  let program: Program = given;
  for (const fact of ['iteration', 'inputRow'] as const) {
    if (!resultsOf(given).some((expression) => usesFact(expression, fact))) continue;
    const slot = schema.push({ name: '', type: INT64, nullable: false }) - 1;
    variables.push({
      name: '',
      slot,
      type: INT64,
      initial: constant(null, INT64),
      expression: factOf(fact, INT64),
    });
    program = withExpressions(program, (expression) =>
      rewritten(expression, (node) =>
        node.kind === 'fact' && node.fact === fact ? columnOf(schema[slot], slot) : undefined,
      ),
    );
  }
  const slots = [...given.state, ...variables].map(({ slot }) => slot);
  const running = (expression: Expression): Expression =>
    rewritten(expression, (node) =>
      node.kind === 'column' && slots.includes(node.column)
        ? { kind: 'variable', slot: node.column, type: node.type, nullable: true }
        : undefined,
    );
  const loop = {
    ...given.loop,
    test: running(given.loop.test),
    variables: variables.map((variable) => ({
      ...variable,
      initial: running(variable.initial),
      expression: running(variable.expression),
    })),
  };
  const config: LoopConfig = { schema, width, state: given.state, loop, policy: given.policy };
  const uses = (...facts: Parameters<typeof usesFact>[1][]): boolean =>
    expressionsIn(config).some((expression) => usesFact(expression, ...facts));
  if (uses('outputRow'))
    throw jobError("@OUTROWNUM is not known in a transform's variables when it has a loop");
  const knowsPartition = uses('partition', 'partitions');
  const { input, grouping, ordered } =
    given.state.length > 0 || uses('inputRow', 'save') || knowsPartition
      ? carryingState(planner, link, byPartition || knowsPartition)
      : { input: link, grouping: 'split' as const, ordered: link.ordered };
  const sources = schema.map((_, index) => (index < width && !uses('restore') ? index : undefined));
  const [rows, reject] = planner.operator({
    part: loopOperator,
    label: 'loop',
    input,
    grouping,
    outputs: [
      // Nothing bounds a loop, so nothing downstream may count on its rows being few.
      { ...derivedShape(input, schema, sources), branched: true, ordered, bytes: () => 8 * input.bytes() },
      { ...rejectShape(input, given.policy), ordered },
    ],
    reads: ([wanted, rejected]) => union(readsOf(config, wanted ?? []), rejectReads(given.policy, rejected)),
    config: () => config,
  }).links;
  return { rows: withLoss(rows, reject, given.policy, sources), reject, program };
}
