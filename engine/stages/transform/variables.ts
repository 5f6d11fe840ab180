// Stage variables run from top to bottom, so one that reads itself or a later one sees the row before.
import * as z from 'zod';
import { type DataType, INT64, isNumeric, parseColumnType, STRING } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { text } from '../../../config/options.ts';
import { indexOfColumn, repeatedName, type Schema } from '../../../config/schema.ts';
import { decimalWith } from '../../../partitions/values/cast.ts';
import type { Planner } from '../../contract/planner.ts';
import type { Checker, Scope } from '../../expression/checker.ts';
import { cast } from '../../expression/coercion.ts';
import { columnOf, constant, type Expression, fieldOf, nodesOf } from '../../expression/expression.ts';
import { checkDerivation, passedThrough, scopeOf, typedExpression } from './derivations.ts';
import type { Derived, Program } from './program.ts';

export const variablesOption = z.record(
  z.string(),
  z.union([text(), typedExpression.extend({ initial: text().optional() })], {
    error: 'expected an expression, or {expr, type, initial}',
  }),
);

type Declared = { name: string; option: z.output<typeof variablesOption>[string] };

/** A running value needs room to grow. */
function widened(type: DataType): DataType {
  if (type.kind === 'decimal') return decimalWith(38, type.scale);
  return type.kind === 'integer' ? INT64 : type.kind === 'text' ? STRING : type;
}

export class Variables {
  readonly schema: Schema;
  readonly plain: Program['plain'] = [];
  readonly state: Program['state'] = [];
  /** What each variable's name means once all have run. */
  readonly values: Derived[] = [];
  readonly #planner: Planner;
  readonly #checker: Checker;
  readonly #input: Schema;
  readonly #link: string;
  readonly #declared: Declared[];
  /** The types of the variables that are read before they are set. */
  readonly #carried = new Map<number, DataType>();
  readonly #probing = new Set<number>();

  constructor(
    planner: Planner,
    checker: Checker,
    input: Schema,
    link: string,
    options: z.output<typeof variablesOption>,
  ) {
    this.#planner = planner;
    this.#checker = checker;
    this.#input = input;
    this.#link = link;
    this.#declared = Object.entries(options).map(([name, option]) => ({ name, option }));
    this.schema = [...input];
    const twice = repeatedName(Object.keys(options));
    if (twice) throw jobError(`two variables are named ${twice}`, { at: planner.position(['vars']) });
    this.#declared.forEach((_, index) => this.#add(index));
  }

  #add(index: number): void {
    const { name } = this.#declared[index];
    const slot = this.#input.length + index;
    const checked = this.#check(index);
    const type = this.#carried.get(index) ?? checked.type;
    const expression = this.#planner.at(['vars', name], () => cast(checked, type));
    const isState = this.#carried.has(index) || nodesOf(expression).some(({ kind }) => kind === 'variable');
    const field = isState ? { name, type, nullable: true } : fieldOf(name, expression);
    const isFixed = !isState && expression.kind === 'constant';
    this.schema.push(field);
    this.values.push({ name, expression: isFixed ? expression : columnOf(field, slot) });
    if (isState)
      this.state.push({
        name,
        slot,
        type,
        expression,
        initial: this.#planner.at(['vars', name], () => cast(this.#initial(index) ?? defaultOf(type), type)),
      });
    else if (!isFixed) this.plain.push({ name, slot, expression });
  }

  #check(index: number): Expression {
    const { name, option } = this.#declared[index];
    return checkDerivation(this.#planner, this.#checker, option, ['vars', name], this.#scopeAt(index));
  }

  #initial(index: number): Expression | undefined {
    const { name, option } = this.#declared[index];
    if (typeof option === 'string' || option.initial === undefined) return undefined;
    return option.initial === ''
      ? constant('')
      : this.#checker.check(option.initial, ['vars', name, 'initial'], scopeOf([]));
  }

  /** Until a variable has been set, a column of the same name hides it. */
  #scopeAt(current: number): Scope {
    const lazily = (index: number): Derived => {
      const read = (): Expression => this.#read(index);
      return {
        name: this.#declared[index].name,
        get expression() {
          return read();
        },
      };
    };
    const visible = [...this.#declared.keys()].filter(
      (index) => index < current || indexOfColumn(this.#input, this.#declared[index].name) < 0,
    );
    return scopeOf([...visible.map(lazily), ...passedThrough(this.#input)], this.#link);
  }

  #read(index: number): Expression {
    const slot = this.#input.length + index;
    const known = this.values[index]?.expression;
    if (known && !this.state.some((variable) => variable.slot === slot)) return known;
    if (this.#probing.has(index)) return this.#initial(index) ?? constant(null);
    const type = known?.type ?? this.#carried.get(index) ?? this.#probe(index);
    if (!known && this.#probing.size === 0) this.#carried.set(index, type);
    return { kind: 'variable', slot, type, nullable: true };
  }

  /** The type of a variable that has not been checked yet. Inside its own expression it stands for its initial value. */
  #probe(index: number): DataType {
    const { name, option } = this.#declared[index];
    const spelling = typeof option === 'string' ? undefined : option.type;
    if (spelling) return this.#planner.at(['vars', name, 'type'], () => parseColumnType(spelling).type);
    this.#probing.add(index);
    try {
      return widened(this.#check(index).type);
    } finally {
      this.#probing.delete(index);
    }
  }
}

function defaultOf(type: DataType): Expression {
  return constant(type.kind === 'text' ? '' : isNumeric(type) ? '0' : null);
}
