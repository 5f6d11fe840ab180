// The two sides of a look-up, with the hidden columns that its settings call for.
import { type DataType, INT8 } from '../../config/data-type.ts';
import type { Field } from '../../config/schema.ts';
import { cast } from '../expression/coercion.ts';
import { BOOLEAN, columnOf, constant, type Expression, fieldOf } from '../expression/expression.ts';
import { passedThrough } from './derivations.ts';
import { deriveOrReject } from './derive.ts';
import type { Link } from './link.ts';
import type { Planner } from './planner.ts';
import { NO_REJECTS } from './rejects.ts';
import type { RejectPolicy } from './rules.ts';
import type { Derived } from './transform/program.ts';

export const [ZERO, ONE] = [constant('0', INT8), constant('1', INT8)];

/** Null where the text is not a value of the type. */
function readAs(text: Expression, type: DataType): Expression {
  const value = cast(text, type, true);
  const isValid: Expression = { kind: 'isValid', args: [value], type: BOOLEAN, nullable: false };
  return { kind: 'if', args: [isValid, value, constant(null, type)], type, nullable: true };
}

/** A link whose columns can be changed and added to, at no cost if they are not. */
export class Side {
  readonly #link: Link;
  readonly #columns: Derived[];
  #isChanged = false;

  constructor(link: Link) {
    this.#link = link;
    this.#columns = passedThrough(link.schema);
  }

  field(index: number): Field {
    return fieldOf(this.#columns[index].name, this.#columns[index].expression);
  }

  /** Returns the new column. */
  add(name: string, expression: Expression): number {
    this.#isChanged = true;
    return this.#columns.push({ name, expression }) - 1;
  }

  change(index: number, change: (value: Expression) => Expression): void {
    const { name, expression } = this.#columns[index];
    this.#isChanged = true;
    this.#columns[index] = { name, expression: change(expression) };
  }

  /** The column by which one of its own meets a value of some type: text is read as a number, date or time. */
  meeting(index: number, type: DataType): number {
    const field = this.#link.schema[index];
    if (field.type.kind !== 'text' || type.kind === 'text' || type.kind === 'raw') return index;
    return this.add(field.name, readAs(columnOf(field, index), type));
  }

  plan(planner: Planner, policy: RejectPolicy = NO_REJECTS): { rows: Link; reject?: Link } {
    return this.#isChanged
      ? deriveOrReject(planner, this.#link, policy, this.#columns)
      : { rows: this.#link };
  }
}
