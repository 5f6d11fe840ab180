// Stage variables run from top to bottom, so one that reads itself or a later one sees the row before.
import * as z from 'zod';
import {
  type DataType,
  INT64,
  isNumeric,
  parseColumnType,
  STRING,
  UNTYPED,
} from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import type { Path } from '../../../config/document.ts';
import { text } from '../../../config/options.ts';
import { indexOfColumn, repeatedName, type Schema } from '../../../config/schema.ts';
import { decimalWith } from '../../../partitions/values/cast.ts';
import type { Checker, Scope } from '../../expression/checker.ts';
import { cast } from '../../expression/coercion.ts';
import {
  columnOf,
  constant,
  type Expression,
  factOf,
  fieldOf,
  nodesOf,
  usesFact,
} from '../../expression/expression.ts';
import { checkDerivation, passedThrough, scopeOf, typedExpression } from '../../logical/derivations.ts';
import type { Planner } from '../../logical/planner.ts';
import type { Derived, Program } from '../../logical/transform/program.ts';

export const variablesOption = z.record(
  z.string(),
  z.union([text(), typedExpression.extend({ initial: text().optional() })], {
    error: 'expected an expression, or {expr, type, initial}',
  }),
);

export const loopOption = z.strictObject({ while: text(), vars: variablesOption.default({}) });

interface Declared {
  name: string;
  option: z.output<typeof variablesOption>[string];
  path: Path;
}

function declaredVariables(
  planner: Planner,
  options: z.output<typeof variablesOption>,
  path: Path,
): Declared[] {
  const twice = repeatedName(Object.keys(options));
  if (twice) throw jobError(`two variables are named ${twice}`, { at: planner.position(path) });
  return Object.entries(options).map(([name, option]) => ({ name, option, path: [...path, name] }));
}

/** What variables start from. */
interface Surroundings {
  schema: Schema;
  /** What names mean beside the variables' own. */
  values: Derived[];
  link: string;
  /** Set for a loop's variables, which start afresh with each row, so that their initial values may read it. */
  isLoop?: boolean;
}

/** A running value needs room to grow. */
function widened(type: DataType): DataType {
  if (type.kind === 'decimal') return decimalWith(38, type.scale);
  return type.kind === 'integer' ? INT64 : type.kind === 'text' ? STRING : type;
}

class Variables {
  readonly schema: Schema;
  readonly plain: Program['plain'] = [];
  readonly state: Program['state'] = [];
  /** What each variable's name means once all have run. */
  readonly values: Derived[] = [];
  readonly #planner: Planner;
  readonly #checker: Checker;
  readonly #around: Surroundings;
  readonly #declared: Declared[];
  /** The types of the variables that are read before they are set. */
  readonly #carried = new Map<number, DataType>();
  readonly #probing = new Set<number>();

  constructor(planner: Planner, checker: Checker, around: Surroundings, declared: Declared[]) {
    this.#planner = planner;
    this.#checker = checker;
    this.#around = around;
    this.#declared = declared;
    this.schema = [...around.schema];
    this.#declared.forEach((_, index) => this.#add(index));
  }

  #add(index: number): void {
    const { name, path } = this.#declared[index];
    const slot = this.#around.schema.length + index;
    const checked = this.#check(index);
    const isUntyped = this.#mayHoldAnything(index) && (this.#carried.has(index) || this.#initial(index));
    const type = isUntyped ? UNTYPED : (this.#carried.get(index) ?? checked.type);
    const expression = this.#planner.at(path, () =>
      isUntyped ? this.#checker.server.untyped(checked) : cast(checked, type),
    );
    const isState =
      this.#around.isLoop ||
      this.#carried.has(index) ||
      usesFact(expression, 'save', 'restore') ||
      nodesOf(expression).some(({ kind }) => kind === 'variable');
    const field = isState ? { name, type, nullable: true } : fieldOf(name, expression);
    const isFixed = !isState && expression.kind === 'constant';
    this.schema.push(field);
    this.values.push({ name, expression: isFixed ? expression : columnOf(field, slot) });
    if (isState) {
      const initial = this.#planner.at(path, () => cast(this.#initial(index) ?? defaultOf(type), type));
      this.state.push({ name, slot, type, expression, initial });
    } else if (!isFixed) this.plain.push({ name, slot, expression });
  }

  #check(index: number): Expression {
    const { option, path } = this.#declared[index];
    const scope = this.#scopeAt(index);
    if (typeof option === 'string') return this.#checker.checkHeld(option, path, scope);
    if (option.type === undefined) return this.#checker.checkHeld(option.expr, [...path, 'expr'], scope);
    return checkDerivation(this.#planner, this.#checker, option, path, scope);
  }

  #mayHoldAnything(index: number): boolean {
    const { option } = this.#declared[index];
    return this.#planner.dialect === 'server' && (typeof option === 'string' || option.type === undefined);
  }

  #initial(index: number): Expression | undefined {
    const { option, path } = this.#declared[index];
    const { isLoop, values, link } = this.#around;
    if (typeof option === 'string' || option.initial === undefined) return undefined;
    if (option.initial === '') return constant('');
    const known = isLoop ? values.filter(({ name }) => name !== '@ITERATION') : [];
    return this.#checker.check(option.initial, [...path, 'initial'], scopeOf(known, link));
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
      (index) => index < current || indexOfColumn(this.#around.schema, this.#declared[index].name) < 0,
    );
    return scopeOf([...visible.map(lazily), ...this.#around.values], this.#around.link);
  }

  #read(index: number): Expression {
    const slot = this.#around.schema.length + index;
    const known = this.values[index]?.expression;
    if (known && !this.state.some((variable) => variable.slot === slot)) return known;
    if (this.#probing.has(index)) return this.#initial(index) ?? constant(null);
    const type = known?.type ?? this.#carried.get(index) ?? this.#probe(index);
    if (!known && this.#probing.size === 0) this.#carried.set(index, type);
    return { kind: 'variable', slot, type, nullable: true };
  }

  /** The type of a variable that has not been checked yet. Inside its own expression it stands for its initial value. */
  #probe(index: number): DataType {
    const { option, path } = this.#declared[index];
    const spelling = typeof option === 'string' ? undefined : option.type;
    if (spelling) return this.#planner.at([...path, 'type'], () => parseColumnType(spelling).type);
    if (this.#mayHoldAnything(index)) return UNTYPED;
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

/** The stage's variables and its loop's. `values` says what their names mean afterwards. */
export function planVariables(
  planner: Planner,
  checker: Checker,
  input: Schema,
  options: { from: string; vars?: z.output<typeof variablesOption>; loop?: z.output<typeof loopOption> },
): Pick<Program, 'schema' | 'plain' | 'state' | 'loop'> & { values: Derived[] } {
  const [link, columns] = [options.from, passedThrough(input)];
  const declared = declaredVariables(planner, options.vars ?? {}, ['vars']);
  const given = { schema: input, values: columns, link };
  const { schema, plain, state, values } = new Variables(planner, checker, given, declared);
  if (!options.loop) return { schema, plain, state, values };

  const outer = [{ name: '@ITERATION', expression: factOf('iteration', INT64) }, ...values];
  // The condition is checked as the loop's first variable, so that it sees the others as the last pass left them.
  const condition = { name: 'while', option: options.loop.while, path: ['loop', 'while'] };
  const inner = new Variables(
    planner,
    checker,
    { schema, values: [...outer, ...columns], link, isLoop: true },
    [condition, ...declaredVariables(planner, options.loop.vars, ['loop', 'vars'])],
  );
  const test = planner.at(condition.path, () => checker.asTest(inner.values[0].expression));
  return {
    ...{ schema: inner.schema, plain, state },
    loop: { test, variables: inner.state },
    values: [...inner.values.slice(1), ...outer],
  };
}
