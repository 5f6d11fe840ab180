// Plans a window: each row gets its functions' arguments, the window node adds their states, and the results follow.
import { INT64 } from '../../config/data-type.ts';
import type { Field } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { callerFor } from '../expression/checker.ts';
import { columnOf, type Expression, rewritten } from '../expression/expression.ts';
import { passedThrough } from './derivations.ts';
import { unmasked } from './derive.ts';
import { keptOnce } from './kept-once.ts';
import { type Link, widenedShape } from './link.ts';
import { sortKeysOf } from './order.ts';
import type { Planner } from './planner.ts';
import { unionAll } from './project.ts';
import type { Sifted } from './rejects.ts';
import type { Frame, Framed, Ranking, RejectPolicy, WindowFunction } from './rules.ts';
import { planProgram } from './transform/plan.ts';
import { type Derived, statelessProgram } from './transform/program.ts';

/** Until it is planned, a function's state is known by a column's number after the input's own. */
export class Windowing {
  /** The result that is being planned, which is blamed for a bad value. */
  owner = '';
  readonly #planner: Planner;
  readonly #input: Link;
  readonly #arguments: Derived[] = [];
  readonly #functions: WindowFunction[] = [];
  readonly #states: Field[] = [];

  constructor(planner: Planner, input: Link) {
    this.#planner = planner;
    this.#input = input;
  }

  ranking(kind: Ranking): Expression {
    return this.#state({ kind }, { type: INT64, nullable: false });
  }

  /** The value so many rows later in the group, or earlier if negative. It is null where there is no such row. */
  shifted(value: Expression, offset: number): Expression {
    return this.#state(
      { kind: 'shift', column: this.#argument(value), offset },
      { ...value, nullable: true },
    );
  }

  folded(kind: Framed['kind'], value: Expression, frame: Frame): Expression {
    return this.#state({ kind, column: this.#argument(value), frame }, { ...value, nullable: true });
  }

  /** The first `groupedBy` columns of the key make a group. `results` may read the input's columns and the states. */
  plan(key: Key, groupedBy: number, results: Derived[], policy: RejectPolicy): Sifted {
    const [planner, input] = [this.#planner, this.#input];
    const own = passedThrough(input.schema);
    // The arguments go first, so that they can be unpacked alone.
    const moved = (column: number): number => this.#arguments.length + column;
    const seeded = planProgram(
      planner,
      input,
      statelessProgram(input.schema, [...this.#arguments, ...own], policy),
    );
    const windowed = planner.add(
      {
        kind: 'window',
        key: { ...key, columns: key.columns.map(moved) },
        groupedBy,
        functions: this.#functions,
      },
      [seeded.outputs[0]],
      {
        ...widenedShape(seeded.outputs[0], this.#states),
        ...(key.columns.length > 0 && { sortedBy: sortKeysOf(input.schema, key) }),
      },
    );
    const columns = [...own, ...results].map(({ name, expression }) => ({
      name,
      expression: rewritten(expression, (node) =>
        node.kind === 'column' ? { ...node, column: moved(node.column) } : undefined,
      ),
    }));
    const program = statelessProgram(windowed.schema, columns, {
      ...policy,
      columns: policy.columns.map(moved),
    });
    const { outputs, reject } = planProgram(planner, windowed, program);
    return { rows: outputs[0], reject: unionAll(planner, [seeded.reject, reject]) };
  }

  /** What one row takes from another is never unchanged, and needs a value. */
  #argument(value: Expression): number {
    const expression = unmasked(value, callerFor(this.#planner));
    return keptOnce(this.#arguments, { name: this.owner, expression }, (own) => own.expression);
  }

  #state(own: WindowFunction, { type, nullable }: Pick<Field, 'type' | 'nullable'>): Expression {
    const index = keptOnce(this.#functions, own);
    this.#states[index] ??= { name: this.owner, type, nullable };
    return columnOf(this.#states[index], this.#input.schema.length + index);
  }
}
