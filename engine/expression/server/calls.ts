// How the server dialect passes values to functions. Only its own functions get an untyped value as it is.
import {
  type DataType,
  DFLOAT,
  INT32,
  isNumeric,
  scaleOf,
  showType,
  UNTYPED,
} from '../../../config/data-type.ts';
import { sameName } from '../../../config/schema.ts';
import { resolveCall } from '../calls.ts';
import { asText, cast, INTERMEDIATE } from '../coercion.ts';
import type { Expander, Passing } from '../definition.ts';
import { constant, type Expression, isNullConstant } from '../expression.ts';
import { overloadsOf, SERVER } from '../library.ts';
import { PLACES_KEPT, PRECISION } from './numbers.ts';

const COMPARISONS = ['=', '<>', '<', '>', '<=', '>='];

const integer = (value: number): Expression => constant(String(value), INT32);

export const isUntyped = ({ type }: Expression): boolean => type.name === UNTYPED.name;

export class ServerCalls {
  readonly #expander: Expander;

  constructor(expander: Expander) {
    this.#expander = expander;
  }

  call(name: string, given: Expression[], target?: DataType, module?: string): Expression {
    const special = module ? undefined : this.#special(name, given);
    if (special) return special;
    const home = module ?? (overloadsOf(name, SERVER).length > 0 ? SERVER : undefined);
    const params = overloadsOf(name, home).find((known) => known.params.length >= given.length)?.params;
    const args = given.map((arg, index) => {
      const passing = params?.[index].passing ?? 'any';
      return home === SERVER && passing === 'bytes' ? this.untyped(arg) : this.#passed(arg, passing);
    });
    const result = resolveCall(name, args, this.#expander, target, home);
    return result.type.kind === 'float' ? this.#resolve('.computed', result) : result;
  }

  untyped(value: Expression): Expression {
    return cast(value.type.kind === 'float' ? this.#resolve('.floatDigits', value) : asText(value), UNTYPED);
  }

  /** An untyped value as text. */
  printed(value: Expression): Expression {
    return isUntyped(value) ? this.#resolve('.print', value) : value;
  }

  /** The value, ready to be converted to a declared type. */
  readyFor(value: Expression, target?: DataType): Expression {
    if (!target || !isNumeric(target) || value.type.kind !== 'text' || value.kind === 'constant')
      return this.printed(value);
    const places = target.kind === 'float' ? PLACES_KEPT : Math.max(PRECISION, scaleOf(target));
    return this.#resolve('.plainNumber', value, integer(places));
  }

  test(value: Expression): Expression {
    return isNumeric(value.type) ? value : this.#resolve('.truth', this.untyped(value));
  }

  number(value: Expression, type = INTERMEDIATE): Expression {
    if (isNumeric(value.type)) return value;
    const places = type.kind === 'float' ? PLACES_KEPT : scaleOf(type);
    return cast(this.#resolve('.operand', value, integer(places)), type);
  }

  #resolve(name: string, ...args: Expression[]): Expression {
    return resolveCall(name, args, this.#expander, undefined, SERVER);
  }

  /** Comparisons, and the functions that choose between values. */
  #special(name: string, args: Expression[]): Expression | undefined {
    const expander = this.#expander;
    const is = (wanted: string, arity: number): boolean => args.length === arity && sameName(name, wanted);
    const [a, b, c] = args;
    if (COMPARISONS.includes(name)) {
      if (isNumeric(a.type) && isNumeric(b.type)) return expander.call(name, a, b);
      return expander.call(name, this.#resolve('.order', this.untyped(a), this.untyped(b)), integer(0));
    }
    if (is('If', 3)) return expander.call(name, this.test(a), ...this.#inOneType([b, c]));
    if (is('NullToValue', 2) || is('NullToZero', 1))
      return expander.call('NullToValue', ...this.#inOneType([a, b ?? integer(0)]));
    return undefined;
  }

  /** Choices keep their types only where neither would then print differently. */
  #inOneType(choices: Expression[]): Expression[] {
    const [a, b] = choices.map(({ type }) => type);
    const isKept =
      choices.some(isNullConstant) ||
      showType(a) === showType(b) ||
      (a.kind === b.kind && ['integer', 'text'].includes(a.kind) && !choices.some(isUntyped));
    return isKept ? choices : choices.map((choice) => this.untyped(choice));
  }

  #passed(arg: Expression, passing: Passing): Expression {
    switch (passing) {
      case 'int':
      case 'long':
        return arg.type.kind === 'integer' ? arg : this.#resolve('.whole', this.untyped(arg));
      case 'exact':
      case 'number':
        return this.number(arg);
      case 'float':
        return this.number(arg, DFLOAT);
      case 'test':
        return this.test(arg);
      default:
        return this.printed(arg);
    }
  }
}
